"""Writes tests/releases/NAME: a small data folder, what this build shows of it, and its interface.

Usage: PYTHONPATH=tests python tests/releases/freeze.py NAME

Run it once for a release that changes a format or adds to the interface. Every later build must
pass test_releases.py on what it wrote, so none of that is ever changed. The weights are random, and
the secret and the keys guard nothing.
"""

import json
import shutil
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from support.battles import deploy_all, fight, open_battle
from support.integrity import TINY
from support.paths import ROOT
from support.release import interface_of, stored_views
from support.server import HELLO, Server, corral
from support.stand_ins import Endpoint, Hub, Repo
from support.tiny_model import tiny_model

SETTINGS = {
    "safety.judge": "lab/judge",
    "safety.samples": 6,
    "profile.automatic": "true",
    "profile.rounds": 1,
    "profile.max_in_flight": 10,
    "retirement.automatic": "false",
}


def fill(server, hub, endpoint):
    """Puts a row in every table. Returns what a test needs in order to use them."""
    hub.repos["lab/tiny"] = Repo(tiny_model(), token="hf_frozen")
    hub.repos["lab/judge"] = Repo(tiny_model(1, labels=["safe", "unsafe"]))
    hub.repos["lab/broken"] = Repo(tiny_model() | {"model-00002-of-00002.safetensors": b"cut"})
    keys = {role: server.new_key(f"the-{role}", role) for role in ("admin", "developer", "app")}
    deploy_all(server, endpoint, "ash", "elm", "oak")
    fight(server, ["ash", "elm", "oak"], 9)
    fight(server, ["oak", "elm"], 3, user="troll")
    troll = server.get("/voters")["voters"][0]["voter"]
    server.post(f"/voters/{troll}/exclude")
    cup = {"display_name": "Cup", "enrolled_submission_ids": ["ash_v1", "elm_v1"]}
    server.post("/competitions", cup | {"chat_routing": {"percentage": 100}})
    fight(server, ["elm"], 4)
    unvoted = open_battle(server, keys["app"])["battle_id"]
    server.post("/feedback/ash_v1", HELLO | {"user_id": "u", "thumbs_up": True, "text": "Ça va"})

    server.deploy("keyed", endpoint_key="frozen-endpoint-key", **endpoint.fields("keyed"))
    blend = server.post("/models/submit_blend", {"submissions": ["ash_v1", "elm_v1"]})
    server.settled(blend["submission_id"])
    fields = {"hf_auth_token": "hf_frozen", "reward_repo": "lab/judge", "generation_params": TINY}
    native = server.deploy("lab/tiny", keys["developer"], **fields)
    server.measured(native, "profile")
    for submission in server.get("/models/"):
        server.measured(submission, "family_friendly")
    assert server.settled(server.submit("lab/broken"))["status"] == "failed"
    for submission, command in (("ash", "promote"), ("elm", "deactivate"), ("oak", "teardown")):
        server.post(f"/models/{submission}_v1/{command}")
    greedy = {"model": native, "messages": [{"role": "user", "content": "Hi"}], "temperature": 0}
    reply = server.post("/v1/chat/completions", greedy)["choices"][0]["message"]["content"]
    return {"keys": keys, "unvoted": unvoted, "greedy": greedy, "greedy_reply": reply}


def main(name):
    folder = Path(__file__).parent / name
    folder.mkdir()
    shutil.copy(ROOT / "corral.toml", folder)
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        hub, endpoint = (stack.enter_context(closing(made())) for made in (Hub, Endpoint))
        env = {"HF_ENDPOINT": hub.url, "HF_HOME": scratch, "HF_HUB_CACHE": None, "HF_TOKEN": None}
        server = Server(Path(scratch), SETTINGS, env)
        stack.callback(server.stop)
        arena = fill(server, hub, endpoint) | {"settings": SETTINGS, "endpoint": endpoint.url}
        arena["views"] = {path: server.get(path) for path in stored_views(server)}
        corral("backup", folder / "data", "--data", server.data)
        (folder / "arena.json").write_text(json.dumps(arena, sort_keys=True) + "\n")
        (folder / "interface.txt").write_text("\n".join(sorted(interface_of(server))) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
