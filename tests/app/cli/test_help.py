"""Help, the reference page, completion and the settings file, against the program itself."""

import json
import re
import subprocess
import tomllib

import pytest

from support.paths import CORRAL, ROOT
from support.release import help_pages
from support.server import corral


@pytest.fixture(scope="module")
def pages():
    found = dict(help_pages())
    assert {"corral submit", "corral train judge"} < set(found)
    return found


def test_every_command_has_examples_that_use_its_own_flags(pages):
    for command, page in pages.items():
        examples = page.partition("Examples:")[2].strip().splitlines()
        assert any(command in example for example in examples), f"{command} needs an example"
        for example in examples:
            shown = max((name for name in pages if f"{name} " in f"{example} "), key=len)
            options = pages[shown].partition("Examples:")[0]
            for flag in re.findall(r" (--[\w-]+)", example):
                assert re.search(rf"{flag}\s", options), example


def test_the_reference_names_every_command(pages):
    reference = (ROOT / "docs/commands.md").read_text()
    for command in pages:
        parent, _, word = command.rpartition(" ")
        assert f"`{command}" in reference or re.search(rf"`{parent}` with .*`{word}`", reference)


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("le", ["leaderboard"]),
        ("compl", ["completion"]),
        ("train ''", ["judge", "reward"]),
        ("submit a/b --top", ["--top-k", "--top-p"]),
        ("submit --formatter p", ["plain", "pygmalion"]),
        ("keys create --role = a", ["admin", "app"]),
        ("submit --model-name train ''", []),
        ("rate ''", []),
    ],
)
def test_bash_completes(words, offered):
    script = f"""
        source <("$0" completion bash)
        read -r _ _ _ _ function _ < <(complete -p corral)
        COMP_WORDS=("$0" {words})
        COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        "$function" "$0"
        echo "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(["bash", "-c", script, CORRAL], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (offered, "")


def test_corral_toml_has_every_setting_at_its_default():
    documented = tomllib.loads((ROOT / "corral.toml").read_text())
    assert json.loads(corral("settings", "--json").stdout) == documented
    changed = corral("settings", "--config", ROOT / "corral.toml", "--set", "limits.best_of=3")
    assert re.search(r"^limits.best_of +3$", changed.stdout, re.MULTILINE)
