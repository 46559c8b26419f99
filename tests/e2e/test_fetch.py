"""Fetching from a Hub that misbehaves, or keeps secrets."""

import hashlib
import json
import signal

import pytest

from support.server import eventually
from support.stand_ins import COMMIT, Repo
from support.tiny_model import tiny_model

FIRST_SHARD = "model-00001-of-00002.safetensors"


def ranges(hub):
    return [request.headers["Range"] for request in hub.downloads() if FIRST_SHARD in request.path]


def a_third(hub):
    return len(hub.repos["lab/tiny"].files[FIRST_SHARD]) // 3


def test_only_needed_files_are_fetched_and_at_one_commit(server, hub):
    extras = {"consolidated.safetensors": b"x", "pytorch_model.bin": b"x", "model.onnx": b"x"}
    hub.repos["lab/tiny"].files |= extras
    submission = server.deploy("lab/tiny@main")
    assert submission == "lab-tiny_v1"
    assert server.get(f"/models/{submission}")["model_revision"] == COMMIT
    paths = [request.path for request in hub.requests]
    assert not any(name in path for name in extras for path in paths)
    assert sum("main" in path for path in paths) == 1


@pytest.mark.parametrize("fault", ["cut", "stall"])
def test_a_download_resumes(serve, hub, fault):
    hub.faults = [fault]
    server = serve({"pipeline.stall_timeout_s": 1})
    assert "Trying again" in server.log(server.deploy("lab/tiny"))
    assert ranges(hub) == [None, f"bytes={a_third(hub)}-"]


@pytest.mark.parametrize("faults", [["cut", "ignore range"], ["damage"], ["busy"]])
def test_a_fault_that_may_pass_is_tried_again(server, hub, faults):
    hub.faults = list(faults)
    server.deploy("lab/tiny")
    assert len(ranges(hub)) == 2


def test_a_file_that_always_arrives_damaged_fails_with_the_cause(server, hub):
    hub.faults = ["damage"] * 4
    record = server.settled(server.submit("lab/tiny"))
    assert record["status"] == "failed"
    assert f"{FIRST_SHARD} arrived damaged" in record["status_reason"]
    assert server.model_files() == []
    server.corral("redeploy", record["submission_id"], "--wait")


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_restart_resumes_the_download(server, hub, how):
    hub.faults = ["stall"]
    submission = server.submit("lab/tiny")
    parts = f"work/*/source/{FIRST_SHARD}.part"
    eventually(lambda: [part.stat().st_size for part in server.data.glob(parts)] == [a_third(hub)])
    server.restart(how)
    assert server.settled(submission)["status"] == "deployed"
    assert ranges(hub) == [None, f"bytes={a_third(hub)}-"]
    assert len(server.model_files()) == 1


def test_teardown_during_a_download_leaves_nothing(server, hub):
    hub.faults = ["stall"]
    submission = server.submit("lab/tiny")
    eventually(hub.downloads)
    server.post(f"/models/{submission}/teardown")
    assert server.children() == server.model_files() == []
    assert server.get(f"/models/{submission}")["status"] == "torndown"


def test_the_hub_cache_is_used_only_when_its_hash_is_right(server, hub, tmp_path):
    blobs = tmp_path / "hf/hub/models--lab--tiny/blobs"
    blobs.mkdir(parents=True)
    for name, data in hub.repos["lab/tiny"].files.items():
        kept = data if name == FIRST_SHARD else bytes(len(data))
        (blobs / hashlib.sha256(data).hexdigest()).write_bytes(kept)
    cached = set(blobs.iterdir())
    server.post(f"/models/{server.deploy('lab/tiny')}/teardown")
    assert [FIRST_SHARD in request.path for request in hub.downloads()] == [False]
    assert set(blobs.iterdir()) == cached


@pytest.mark.parametrize("gated", [False, True])
def test_closed_weights_need_the_submitters_own_token(serve, hub, gated):
    hub.repos["lab/closed"] = Repo(tiny_model(seed=2), token="hf_operator", gated=gated)
    server = serve(HF_TOKEN="hf_operator")
    developer = server.new_key("dana", "developer")
    server.deploy("lab/closed")
    refused = server.corral("submit", "lab/closed", key=developer, code=2)
    assert "hf_auth_token" in refused.stderr

    own = server.deploy("lab/closed", developer, hf_auth_token="hf_operator")
    assert "Reusing artifact" in server.log(own)
    assert not any(request.headers["Authorization"] for request in hub.storage.requests)
    assert "hf_operator" not in json.dumps(server.get(f"/models/{own}")) + server.output()
    assert not any(b"hf_operator" in path.read_bytes() for path in server.data.glob("corral.db*"))


def test_a_private_repos_name_is_not_public(serve, hub):
    hub.repos["lab/moonshot"] = Repo(tiny_model(), token="hf_dana")
    server = serve({"access.public_logs": "true"})
    dana, eli = (server.new_key(name, "developer") for name in ("dana", "eli"))
    submission = server.deploy("lab/moonshot", dana, hf_auth_token="hf_dana")
    server.deploy("lab/tiny")
    assert submission in server.get("/leaderboard", dana)

    (alias,) = set(server.get("/leaderboard", None)) - {"lab-tiny_v1"}
    for key in (None, eli):
        for path in ("/leaderboard", "/ui/leaderboard", f"/ui/submissions/{alias}"):
            response = server.request("GET", path, key=key)
            assert response.status_code == 200 and "moonshot" not in response.text
        assert server.request("GET", f"/ui/submissions/{alias}/log", key=key).status_code == 403
        assert server.request("GET", f"/ui/submissions/{submission}", key=key).status_code == 404

    server.request("GET", "/", key=None)
    battle = server.post("/battles", {"chat_history": [{"sender": "User", "message": "Hi"}]}, None)
    reveal = server.post(f"/battles/{battle['battle_id']}/vote", {"winner": "a"}, None)
    assert alias in reveal["models"].values() and "moonshot" not in json.dumps(reveal)
