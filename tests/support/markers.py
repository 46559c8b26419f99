"""A pytest plugin that marks tests by what they need, and fails those that hide a need."""

import os

import pytest

from support import real_model

MARKER_OF_FIXTURE = {
    "start": "real_weights",
    "worker": "real_weights",
    "gguf_folder": "real_weights",
    "browser": "browser",
    "postgres": "postgres",
    "s3": "s3",
    "cluster": "cluster",
}
if os.environ.get("CORRAL_TEST_POSTGRES"):
    MARKER_OF_FIXTURE["launch"] = "postgres"


def markers_for(fixtures):
    return {MARKER_OF_FIXTURE[name] for name in fixtures if name in MARKER_OF_FIXTURE}


def pytest_itemcollected(item):
    for marker in markers_for(item.fixturenames):
        item.add_marker(marker)
    # A test that has a case for PostgreSQL asks for that fixture only as it runs.
    cases = item.callspec.params.values() if hasattr(item, "callspec") else ()
    if any(isinstance(case, str) and case.startswith("postgres") for case in cases):
        item.add_marker("postgres")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    real_model.is_allowed = bool(item.get_closest_marker("real_weights"))


@pytest.fixture(autouse=True)
def needs_are_marked(request):
    yield
    missing = markers_for(request.fixturenames) - {one.name for one in request.node.iter_markers()}
    assert not missing, f"Mark this test with {', '.join(sorted(missing))}."
