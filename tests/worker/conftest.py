import pytest

from support import real_model
from worker.process import running


@pytest.fixture(scope="module")
def worker():
    """The real model as it is served by default, in 8 bits."""
    with running(real_model.folder()) as started:
        yield started
