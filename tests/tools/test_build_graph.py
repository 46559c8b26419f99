"""The selection of C++ tests, on this checkout's own build."""

from pathlib import Path

import pytest

import build_graph
from run_tests import named_tests
from support.paths import ROOT


def test_the_programs_inputs_are_its_sources_headers_and_embedded_files():
    inputs = build_graph.inputs_of_programs()["corral"]
    assert {Path("src/base/text.cpp"), Path("src/base/error.h")} <= inputs
    assert any(file.suffix == ".css" for file in inputs)
    own = inputs - {Path("tests/sanitizers/options.cpp")}  # a sanitized build links that in
    assert not any(file.parts[0] == "tests" for file in own)


@pytest.mark.parametrize(
    ("path", "programs"),
    [
        ("tests/base", {"tests/base/base_test", "tests/base/net/net_test"}),
        ("tests/base/base_test.cpp", {"tests/base/base_test"}),
        ("tests/base/net/net_test.cpp", {"tests/base/net/net_test"}),
        ("tests/inference/engine", {"tests/inference/engine/engine_test", None}),
    ],
)
def test_a_path_names_the_programs_that_hold_it(path, programs):
    cpp, python = named_tests(str(ROOT / path), build_graph.cpp_tests())
    assert ({test.program for test in cpp}, python) == (programs, [])


@pytest.mark.parametrize("path", ["tests/absent", "src/base", "tests/conftest.py"])
def test_a_path_with_no_tests_is_refused(path):
    with pytest.raises(SystemExit, match="no tests"):
        named_tests(str(ROOT / path), build_graph.cpp_tests())
