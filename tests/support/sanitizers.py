import os

import pytest

# "address" or "thread" while `./run test long` runs the tests on such a build.
SANITIZER = os.environ.get("CORRAL_TEST_SANITIZER", "")


def not_sanitized(why):
    """A mark for tests that need the ordinary build."""
    return pytest.mark.skipif(bool(SANITIZER), reason=why)
