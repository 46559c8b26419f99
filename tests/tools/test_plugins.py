"""The suite's own plugins, seen from a pytest run of their own."""

import os
import re
import subprocess
from pathlib import Path

from support.paths import CORRAL, ROOT


def run_pytest(folder, source, *options):
    (folder / "corral").symlink_to(CORRAL)
    (folder / "test_it.py").write_text(source)
    env = os.environ | {"PYTHONPATH": str(ROOT / "tests"), "CORRAL_BUILD_DIR": str(folder)}
    command = ["pytest", "-q", "-p", "conftest", f"--basetemp={folder}/temp", *options]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True).stdout


def test_only_a_failing_test_keeps_its_log_and_it_holds_every_start(tmp_path):
    source = """
def test_passes(server): pass
def test_fails(server):
    server.restart()
    assert server.output().count("listening on") == 2
"""
    report = run_pytest(tmp_path, source)
    assert "1 failed, 1 passed" in report
    shown, kept = re.search(r"The log of server 1(.*)The whole log is (\S+)", report, re.S).groups()
    assert "listening on" in shown
    assert Path(kept).read_text().count("listening on") == 2
    assert list(tmp_path.glob("test-logs/*/*")) == [Path(kept)]


def test_needs_become_markers_and_a_hidden_need_fails(tmp_path):
    source = """
import pytest
from support import real_model

@pytest.fixture
def postgres(): pass
@pytest.fixture
def database(postgres): pass

def test_through_a_fixture(database): pass
def test_on_the_real_hub(start): pass
def test_with_a_bucket(s3): pass
def test_asks_late(request): request.getfixturevalue("postgres")
def test_reads_weights(): real_model.folder()
"""
    report = run_pytest(tmp_path, source, "-m", "not (postgres or real_weights or s3)")
    assert "3 deselected" in report
    assert "Mark this test with postgres." in report
    assert "FAILED test_it.py::test_reads_weights" in report
