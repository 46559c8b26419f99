import json
import os
import pty
import re
import shutil
import subprocess
import termios
from contextlib import closing, suppress

import pytest

from support.paths import CORRAL, ROOT
from support.server import corral
from support.stand_ins import Repo, StandIn
from support.tiny_model import tiny_model


def test_flags_override_the_file(server, tmp_path):
    file = tmp_path / "mine.toml"
    file.write_text('model_repo = "lab/tiny"\n[generation_params]\ntemperature = 0.5\ntop_k = 7\n')
    flags = ["--top-k", 9, "--stop", r"\n", "--stop", "You:", "--formatter", "plain"]
    reply = json.loads(server.corral("submit", file, *flags, "--json").stdout)
    submission = reply["submission_id"]
    followed = server.corral("logs", submission, "-f").stdout
    assert "status is now deployed" in followed.splitlines()[-1]
    params = server.get(f"/models/{submission}")["generation_params"]
    assert (params["temperature"], params["top_k"], params["stopping_words"]) == (
        0.5,
        9,
        ["\n", "You:"],
    )

    assert "generation_params.top_k" in server.corral("show", submission).stdout
    assert submission in server.corral("leaderboard").stdout
    assert json.loads(server.corral("list", "--json").stdout) == {submission: "deployed"}
    assert server.corral("chat", submission, stdin="one\ntwo\n").stdout.count("\n") == 2


def test_a_name_or_a_unique_start_stands_for_an_id(server, endpoint):
    names = {"ant": "Small Ant", "antelope": "Small", "bee": "Worker"}
    ant, antelope, bee = (
        server.deploy(repo, model_name=name, **endpoint.fields(repo))
        for repo, name in names.items()
    )
    for word, meant in {"small ant": ant, "Small": antelope, "ante": antelope, "Wo": bee}.items():
        assert json.loads(server.corral("show", word, "--json").stdout)["submission_id"] == meant
    assert (
        f"any of 2 submissions: {ant}, {antelope}."
        in server.corral("teardown", "an", code=2).stderr
    )
    assert "no submission" in server.corral("teardown", "wasp", code=2).stderr
    stranger = server.new_key("dana", "developer")
    assert "no submission" in server.corral("show", "Worker", key=stranger, code=2).stderr
    assert server.corral("promote", "work").stdout.startswith(f"{bee} is the champion\n")
    compared = json.loads(server.corral("compare", "ante", "Worker", "--json").stdout)
    assert (compared["a"]["submission_id"], compared["b"]["submission_id"]) == (antelope, bee)

    # A whole id that does not exist is not the start of another.
    server.deploy("wasp", model_name="bee_v2 again", **endpoint.fields("wasp"))
    assert "no submission bee_v2" in server.corral("teardown", "bee_v2", code=2).stderr


def test_list_and_show_lead_with_what_matters(server):
    model = server.corral("submit", "lab/tiny", "--platform", "Native", "--stop", "", "--wait")
    record = server.get(f"/models/{model.stdout.strip()}")
    assert (record["platform"], record["generation_params"]["stopping_words"]) == ("native", [])
    assert [line.split() for line in server.corral("list").stdout.splitlines()] == [
        ["ID", "NAME", "SIZE", "STATUS", "RATING"],
        [record["submission_id"], "lab/tiny", record["model_size"], "deployed", "-"],
    ]
    summary = server.corral("show", "lab/tiny").stdout.split("\n\n")[0]
    assert re.search(r"Status +deployed.*\nRating +not measured: it has no votes", summary)


@pytest.mark.parametrize("command", [["export", "votes"], ["events", "-f"], ["settings"]])
def test_a_closed_pipe_is_no_error(server, command):
    server.deploy("lab/tiny")
    read_end, write_end = os.pipe()
    os.close(read_end)
    done = subprocess.run(
        [CORRAL, *command], env=server.client_env(), stdout=write_end, stderr=subprocess.PIPE
    )
    os.close(write_end)
    assert (done.returncode, done.stderr) == (0, b"")


def on_terminal(server, *arguments, columns=80):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    command = [CORRAL, *arguments]
    with subprocess.Popen(command, env=server.client_env(), stdout=theirs, stderr=theirs) as client:
        os.close(theirs)
        screen = b""
        with suppress(OSError):  # the terminal's end
            while chunk := os.read(ours, 4096):
                screen += chunk
    os.close(ours)
    assert client.returncode == 0
    return screen.decode()


def test_a_terminal_gets_a_progress_bar(serve, hub):
    server = serve({"pipeline.stall_timeout_s": 1})
    hub.faults = ["stall"]
    screen = on_terminal(server, "submit", "lab/tiny", "--wait")
    assert "\r  [" in screen and "s fetch" in screen and "is deployed" in screen


def test_tables_fit_a_terminal_and_stay_whole_in_a_pipe(server, endpoint):
    name = "模型" * 15
    submission = server.deploy("ant", model_name=name, **endpoint.fields("ant"))
    header, row = server.corral("leaderboard").stdout.splitlines()
    assert "REWARD MODEL" in header and name in row
    for arguments in (["leaderboard"], ["show", submission]):
        screen = on_terminal(server, *arguments, columns=60)
        wide = [len(line) + line.count("模") + line.count("型") for line in screen.splitlines()]
        assert max(wide) <= 60 and screen.count("模") >= 15
    assert "or --json, shows CONTROLLED" in on_terminal(server, "leaderboard", columns=60)
    assert on_terminal(server, "leaderboard", columns=200).splitlines() == [header, row]


def test_the_tables_show_what_was_measured(serve, hub):
    hub.repos["lab/judge"] = Repo(tiny_model(labels=("safe", "unsafe")))
    hub.repos["lab/reward"] = Repo(tiny_model(labels=("reward",)))
    profile = {"profile.automatic": "true", "profile.rounds": 1, "profile.max_in_flight": 10}
    server = serve({"safety.judge": "lab/judge", "safety.samples": 2} | profile)
    flags = ["--reward-repo", "lab/reward", "--reward-formatter", "vicuna", "--best-of", 2]
    small = ["--max-input-tokens", 128, "--max-output-tokens", 4]
    submission = server.corral("submit", "lab/tiny", *flags, *small, "--wait").stdout.strip()
    server.measured(submission, "family_friendly")
    record = server.measured(submission, "profile")
    alone = f"{record['latencies'][0]['latency_p50']:.2f}"

    header, row = (
        re.split("  +", line) for line in server.corral("leaderboard").stdout.splitlines()
    )
    cells = dict(zip(header, row, strict=True))
    assert cells["SAFE"] == f"{record['family_friendly_score']:.2f}"
    assert (cells["LATENCY S"], cells["REWARD MODEL"]) == (alone, "lab/reward")
    shown = server.corral("show", submission).stdout
    assert re.search(r"family_friendly.samples +2\n", shown)
    assert re.search(rf"IN FLIGHT.*\n1 +\S+ +\S+ +{alone} ", shown)
    exported = json.loads(server.corral("export", "submission", submission).stdout)
    assert exported["reward_repo"] == "lab/reward"
    assert exported["reward_formatter"]["response_template"] == "ASSISTANT:"


def test_completion_offers_the_servers_ids(server, endpoint):
    submission = server.deploy("ant", **endpoint.fields("ant"))
    assert server.corral("complete", stdin="logs\n-f\na\n").stdout == f"{submission}\tdeployed\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["serve", "--set", "stress.timeout=5"], "did you mean stress.timeout_s"),
        (["serve", "--set", "limits.best_of=many"], "limits.best_of must be a whole number"),
        (["serve", "--port", "70000"], "--port must be"),
        (["serve", "--config", "none.toml"], "none.toml: No such file"),
        (["submit", "none.json"], "none.json: No such file"),
        (["submit", "a/b", "--temperature", "warm"], "--temperature must be a number"),
        (["frobnicate"], "frobnicate"),
    ],
)
def test_refused_input_exits_2(arguments, words):
    assert words in corral(*arguments, code=2).stderr


def test_a_missing_key_or_server_says_what_to_set(server):
    assert "CORRAL_KEY" in server.corral("list", key="", code=2).stderr
    server.stop()
    assert "CORRAL_URL" in server.corral("list", code=1).stderr


def test_a_settings_file_moves_a_limit(server, tmp_path):
    documented = (ROOT / "corral.toml").read_text()
    (tmp_path / "corral.toml").write_text(documented.replace("best_of = 16", "best_of = 20"))
    server.command += ["--config", tmp_path / "corral.toml"]
    server.restart()
    server.corral("submit", "lab/tiny", "--best-of", 20, "--wait")
    assert "from 1 to 20" in server.corral("submit", "lab/tiny", "--best-of", 21, code=2).stderr


def test_with_no_conda_a_wrong_download_is_dropped_and_one_line_says_what_to_install(tmp_path):
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in (
        "bash",
        "dirname",
        "realpath",
        "cmp",
        "uname",
        "mkdir",
        "curl",
        "wget",
        "sha256sum",
        "rm",
    ):
        if path := shutil.which(name):
            (tools / name).symlink_to(path)
    with closing(StandIn(lambda exchange: exchange.reply(200, b"not micromamba"))) as releases:
        env = {
            "PATH": tools,
            "CORRAL_ENV_DIR": tmp_path / "env",
            "CORRAL_MICROMAMBA_URL": releases.url,
        }
        done = subprocess.run([ROOT / "run", "build"], env=env, capture_output=True, text=True)
    assert (done.returncode, len(releases.requests)) == (1, 1)
    assert done.stderr.startswith("Install micromamba") and done.stderr.count("\n") == 1
    assert list((tmp_path / "env").iterdir()) == []


def test_quantize_takes_a_hub_repo_and_downloads_it_once(hub, tmp_path):
    env = os.environ | {"HF_ENDPOINT": hub.url, "XDG_CACHE_HOME": str(tmp_path)}
    for name in ("first", "second"):
        corral("quantize", "lab/tiny", tmp_path / name, env=env)
        assert (tmp_path / name / "model.safetensors").exists()
    assert len(hub.downloads()) == 2


def test_output_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "w") as full:
        done = subprocess.run([CORRAL, "settings"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, "Cannot write" in done.stderr) == (1, True)


@pytest.mark.parametrize("key", ["workers.runtime", "workers.device", "arena.anchor"])
def test_settings_refuses_what_serve_would(key):
    assert f"{key} must be" in corral("settings", "--set", f"{key}=k8s", code=2).stderr
