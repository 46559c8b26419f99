"""Secrets are planted, sent down paths that succeed and fail, and looked for everywhere."""

import base64
import json
import os
import subprocess
from pathlib import Path

import pytest

from support.battles import open_battle, vote
from support.paths import SERVICES
from support.server import HELLO, corral, eventually
from support.stand_ins import Repo
from support.tiny_model import tiny_model

PLANTED = {
    "hub token": "hf_Qv7mPz2LkD9xWt4RbN6s",
    "endpoint key": "sk-Jd5/Hn8CyT3gVa1XeM0u",
    "HF_TOKEN": "hf_Zr6bKq1NfS8wLc3YhP5o",
    "CORRAL_JUDGE_KEY": "sk-Gt2vBm9XpE4jUd7AiR1c",
    "CORRAL_ADMIN_KEY": "Wk8sFh3DnO5yIb0ZqL7e",
}
SHORT = {"best_of": 1, "max_output_tokens": 2, "max_input_tokens": 128}


def sent_key(exchange):
    return exchange.headers["Authorization"].removeprefix("Bearer ")


def says_its_key(exchange):
    text = f"My key is {sent_key(exchange)}."
    if not exchange.body.get("stream"):
        return exchange.reply(200, {"choices": [{"message": {"content": text}}]})
    events = [json.dumps({"choices": [{"delta": {"content": letter}}]}) for letter in text]
    exchange.reply(200, "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]).encode())


ECHOES = [
    lambda one: one.reply(401, {"error": {"message": f"Bad key {sent_key(one)}"}}),
    lambda one: one.reply(400, {"detail": "x" * 1985 + sent_key(one)}),  # across the cut
    lambda one: one.reply(403, b"x" * 185 + sent_key(one).encode()),
    lambda one: one.reply(403, json.dumps([sent_key(one)]).replace("/", "\\/").encode()),
    lambda one: one.reply(302, headers={"Location": f"none://host/{sent_key(one)}"}),
    lambda one: one.reply(200, sent_key(one).encode()),
]


def children_of(server):
    """The command line and the environment of each."""
    files = (f"/proc/{id}/{name}" for id in server.children() for name in ("cmdline", "environ"))
    return [Path(file).read_bytes() for file in files]


def submit_everything(server, hub, endpoint, key):
    """Returns what the server answered, and what its children were given."""
    hub.repos["lab/own"] = Repo(tiny_model(1), token=PLANTED["hub token"])
    hub.repos["lab/operators"] = Repo(tiny_model(2), token=PLANTED["HF_TOKEN"])
    own = {"model_repo": "lab/own", "hf_auth_token": PLANTED["hub token"]}
    hub.faults = ["stall"]
    submission = server.post("/models/submit", own | {"generation_params": SHORT}, key)
    eventually(hub.downloads)
    seen = children_of(server)
    hub.released.set()
    assert server.settled(submission["submission_id"])["status"] == "deployed"
    server.deploy("lab/operators", generation_params=SHORT)
    seen += children_of(server)
    assert {one.split(b"\0")[1] for one in seen[::2]} == {b"job", b"worker"}

    def keep(path, body, sender=key):
        seen.append(server.request("POST", path, body, sender).content)
        return seen[-1]

    hosted = endpoint.fields("hosted") | {"endpoint_key": PLANTED["endpoint key"]}
    endpoint.models["hosted"] = says_its_key
    remote = server.deploy("hosted", key, **hosted)
    chat = {"model": remote, "messages": [{"role": "user", "content": "Hello."}]}
    assert b"My key is" in keep(f"/models/{remote}/chat", HELLO)
    streamed = keep("/v1/chat/completions", chat | {"stream": True}).decode().split("data: ")[1:-1]
    deltas = (json.loads(event)["choices"][0]["delta"] for event in streamed)
    assert "".join(delta.get("content", "") for delta in deltas) == "My key is"
    for _ in range(4):
        assert vote(server, open_battle(server), "a").status_code == 200

    honest = hub.answer
    for echo in ECHOES:
        endpoint.models["hosted"] = endpoint.models["guard"] = hub.answer = echo
        keep(f"/models/{remote}/chat", HELLO)
        keep("/v1/chat/completions", chat | {"stream": True})
        keep("/battles", HELLO | {"user_id": "u"}, server.key)
        keep("/judge", HELLO | {"reply": "Hello."}, server.key)
        assert b"detail" in keep("/models/submit", own)
        assert b"detail" in keep("/models/submit", {"model_repo": "lab/operators"}, server.key)
        assert server.settled(server.submit("hosted", key, **hosted))["status"] == "failed"

    # The Hub turns on the job, which has the token too.
    hub.repos["lab/own"].files = tiny_model(3)
    hub.answer = lambda one: (
        ECHOES[2] if one.command == "GET" and one.path.endswith(".safetensors") else honest
    )(one)
    assert "[key]" in server.settled(server.submit("lab/own", key, **own))["status_reason"]
    keep("/models/submit", own | hosted | {"endpoint_api": "none", "hf_auth_token": [own]})
    return seen


def read_everything(server):
    commands = [["list"], ["leaderboard"], ["keys"], ["voters"], ["settings"]]
    commands += [["export", what] for what in ("votes", "preferences", "conversations")]
    paths = ["/leaderboard", "/metrics", "/v1/models", "/ui/leaderboard", "/ui/keys"]
    for submission in server.get("/models"):
        commands += [["logs", submission], ["export", "submission", submission]]
        paths += [f"/models/{submission}", f"/ui/submit?from={submission}"]
        paths += [f"/ui/submissions/{submission}{tail}" for tail in ("", "/battles", "/log")]
    seen = [server.corral(*command).stdout.encode() for command in commands]
    for path in paths:
        reply = server.request("GET", path)
        assert reply.status_code == 200, path
        seen.append(reply.content)
    return seen


@pytest.mark.parametrize(
    "backing", ["one machine", pytest.param("postgres and s3", marks=pytest.mark.s3)]
)
def test_no_secret_shows_anywhere(serve, hub, endpoint, request, backing):
    env = {name: secret for name, secret in PLANTED.items() if name.isupper()}
    secrets = list(PLANTED.values())
    judge = {"judge": "guard", "format": "llamaguard", "endpoint_url": f"{endpoint.url}/v1"}
    settings = {f"safety.{name}": value for name, value in (judge | {"samples": 1}).items()}
    settings |= {"access.allowed_endpoints": endpoint.url, "stress.requests": 1}
    settings |= {"pipeline.attempts": 2}
    if backing != "one machine":
        password, s3 = "Cx4nRj7TaV2kGm9s", request.getfixturevalue("s3")
        url = request.getfixturevalue("postgres").new_database().replace("sesame", password)
        env |= s3.env | {"CORRAL_DATABASE_URL": url}
        settings |= s3.new_settings()
        secrets += [password, s3.env["AWS_SECRET_ACCESS_KEY"]]
    endpoint.models["guard"] = ECHOES[0]
    server = serve(settings, **env)
    server.key = PLANTED["CORRAL_ADMIN_KEY"]
    key = server.new_key("dana", "developer")
    secrets.append(key.removeprefix("corral_"))

    seen = submit_everything(server, hub, endpoint, key) + read_everything(server)
    assert "Bad key [key]" in server.log("hosted_v1")  # the judge's
    seen.append(server.request("POST", "/ui/session", key=key).headers["Set-Cookie"].encode())
    seen += [path.read_bytes() for path in server.data.rglob("*") if path.is_file()]
    seen.append(server.output().encode())
    if backing != "one machine":
        seen.append(subprocess.check_output([SERVICES / "pg_dump", url]))
        seen.append(server.corral("settings", "--set", f"database.url={url}").stdout.encode())
    everything = b"\n".join(seen)
    for secret in secrets:
        start, end = secret[:12].encode(), secret[-12:].encode()
        for form in (start, end, start.hex().encode(), base64.b64encode(start)):
            at = everything.find(form)
            assert at < 0, everything[max(0, at - 200) : at + 50]


@pytest.mark.parametrize("password", ["Kp3@Yw6hDs", "Kp3/Yw6hDs", "Kp3%Yw6hDs"])
def test_a_database_password_that_breaks_its_address_is_not_quoted(tmp_path, password):
    env = os.environ | {"CORRAL_DATABASE_URL": f"postgresql://corral:{password}@127.0.0.1/arena"}
    refusal = corral("serve", "--data", tmp_path, "--port", 0, env=env, code=2).stderr
    assert "must be like" in refusal and "Kp3" not in refusal and "Yw6" not in refusal


def test_a_private_judge_or_default_reward_model_is_never_named(serve, hub, endpoint):
    hub.repos["lab/moonshot"] = Repo(tiny_model(7, labels=["reward"]), token="hf_operator")
    settings = {"safety.judge": "lab/moonshot-judge", "reward.default_model": "lab/moonshot"}
    server = serve(settings, HF_TOKEN="hf_operator")
    two = {"generation_params": {"best_of": 2}}
    members = [server.deploy(name, **endpoint.fields(name), **two) for name in ("one", "two")]
    eventually(lambda: "Could not load the judge" in server.log(members[0]))
    blend = server.post("/models/submit_blend", {"submissions": members})["submission_id"]
    server.settled(blend)
    for submission in (blend, *members):
        server.post(f"/models/{submission}/teardown")
    del hub.repos["lab/moonshot"]
    server.post(f"/models/{blend}/redeploy")
    assert "Could not load the default reward model" in server.settled(blend)["status_reason"]
    assert "moonshot" not in server.log(members[0]) + server.log(blend)
    assert "lab/moonshot-judge" in server.output() and "lab/moonshot was" in server.output()


def test_other_users_of_the_machine_can_open_nothing_in_the_data_folder(server):
    server.stop()
    server.data.rename(server.data.with_name("first"))
    server.data.mkdir(0o755)  # as a volume is
    server.start()
    server.deploy("lab/tiny")
    modes = {path.name: path.stat().st_mode & 0o77 for path in server.data.rglob("*")}
    assert {"corral.db", "corral.db-wal", "secret.key", "model.safetensors"} <= set(modes)
    # A copied file keeps its mode, in a folder that is closed.
    assert not any(modes[path.name] for path in server.data.iterdir())
