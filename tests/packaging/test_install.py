import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.paths import ROOT
from support.sanitizers import not_sanitized
from support.server import corral
from support.tiny_model import tiny_model, write_folder

pytestmark = not_sanitized("a sanitized program is never installed")


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    for _ in ("a first time", "over itself"):
        output_of(ROOT / "run", "install", "my apps", cwd=folder)
    yield folder / "my apps"
    shutil.rmtree(folder)


def test_the_installed_program_needs_neither_the_checkout_nor_its_environment(prefix, tmp_path):
    program = prefix / "bin/corral"
    model = write_folder(tmp_path / "tiny", tiny_model())
    loader_log = output_of(program, "quantize", model, tmp_path / "out", env={"LD_DEBUG": "libs"})
    tried = {Path(path).resolve() for path in re.findall(r"trying file=(.*)", loader_log)}
    assert prefix / "lib/corral/libcurl.so.4" in tried
    for folder in (ROOT, Path(os.environ.get("CORRAL_ENV_DIR", ROOT)).resolve()):
        assert [path for path in tried if path.is_relative_to(folder)] == []
    assert "BEGIN CERTIFICATE" in (prefix / "lib/corral/cacert.pem").read_text()
    script = prefix / "share/bash-completion/completions/corral"
    assert script.read_text() == corral("completion", "bash").stdout


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is absent")
def test_systemd_takes_the_installed_unit(prefix):
    assert "corral.service" not in output_of(
        "systemd-analyze", "verify", prefix / "share/corral/corral.service"
    )


def test_the_recipe_has_the_projects_versions():
    recipe = (ROOT / "packaging/recipe.yaml").read_text()
    assert f"version: {corral('--version').stdout}" in recipe
    pins = dict(re.findall(r"- (\S+)=(\S+)", (ROOT / "environment.yml").read_text()))
    pins["gxx_linux-64"] = pins.pop("gxx")
    del pins["ccache"], pins["gtest"]
    assert pins.items() <= dict(re.findall(r"- (\S+) =(\S+)", recipe)).items()
