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

from support.battles import deploy_all, fight, fight_tagged, open_battle, past_votes, vote
from support.experiments import arms_of, chat, start_experiment
from support.integrity import TINY
from support.paths import ROOT
from support.release import interface_of, stored_views
from support.replays import chats, deploy_judge, replay
from support.server import HELLO, Server, corral, eventually
from support.stand_ins import Endpoint, Hub, Repo, replies_with
from support.tiny_model import adapter, tiny_model
from support.webhooks import Receiver

SETTINGS = {
    "safety.judge": "lab/judge",
    "safety.samples": 6,
    "profile.automatic": "true",
    "profile.rounds": 1,
    "profile.max_in_flight": 10,
    "retirement.automatic": "false",
    "retention.behaviour_pairs": "true",
}


def chat_in_battles(server):
    """Its later turns are stored as deltas."""
    body = HELLO | {"memory": "Ada is a guide. " * 20, "user_id": "talker"}
    for turn in range(4):
        battle = server.post("/battles", body)
        assert vote(server, battle, "a").is_success
        said = {body["bot_name"]: battle["replies"]["a"], "Sam": f"And then, {turn}?"}
        body["chat_history"] = body["chat_history"] + [
            {"sender": sender, "message": message} for sender, message in said.items()
        ]


def import_votes(server):
    file = server.data.parent / "votes.json"
    file.write_text(json.dumps(past_votes("ash_v1", "heron", 10, language="English")))
    server.corral("import", "votes", file)


def pause_a_webhook(server):
    """It has pending events, and a later server sends it none."""
    with closing(Receiver()) as receiver:
        receiver.respond = lambda _: 410
        receiver.add_to(server)
        server.post(f"/webhooks/{receiver.id}/retry?after=0")
        eventually(lambda: receiver.state(server)["status"] == "disabled")


def run_experiments(server, endpoint, app_key):
    """Stops one, and leaves one running. Returns its users' arms."""
    path = start_experiment(server, ash_v1=50, keyed_v1=50)
    arms_of(server, range(24))
    server.post("/signals", [{"user_id": str(user), "name": "paid"} for user in range(5)])
    for reply in ("First try.", "Second try."):
        endpoint.models |= dict.fromkeys(("ash", "keyed"), replies_with(reply))
        chat(server, "ann", "Hi")
    chat(server, "ann", "Hi", "Second try.", "Thanks")
    eventually(lambda: sum(arm["users"] for arm in server.get(path)["arms"]) == 25)
    server.post(f"{path}/stop")
    start_experiment(server, ash_v1=50, keyed_v1=50)
    return arms_of(server, map(str, range(24)), key=app_key)


def greedy_chat(server, model):
    request = {"model": model, "messages": [{"role": "user", "content": "Hi"}], "temperature": 0}
    reply = server.post("/v1/chat/completions", request)["choices"][0]["message"]["content"]
    return request, reply


def fill(server, hub, endpoint):
    """Stores one of everything. Returns what a test needs in order to use it."""
    hub.repos["lab/tiny"] = Repo(tiny_model(), token="hf_frozen")
    hub.repos["lab/judge"] = Repo(tiny_model(1, labels=["safe", "unsafe"]))
    hub.repos["lab/base"] = Repo(tiny_model(2))
    hub.repos["lab/lora"] = Repo(adapter("lab/base"))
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
    fight_tagged(server, {"language": "es"}, 2, 1, name="ash")
    chat_in_battles(server)
    unvoted = open_battle(server, keys["app"])["battle_id"]
    server.post("/feedback/ash_v1", HELLO | {"user_id": "u", "thumbs_up": True, "text": "Ça va"})

    judge = deploy_judge(server, endpoint, lambda a, _: "[[A]]" if "ash" in a else "[[B]]")
    replay(server, ["ash_v1", "elm_v1"], judge, conversations=chats(3))
    fields = {"endpoint_key": "frozen-endpoint-key", "price": {"input": 1, "output": 2}}
    fields["generation_params"] = {"stopping_words": ["\n"], "max_output_tokens": 64}
    fields["generation_params"] |= {"temperature": 1, "frequency_penalty": 0}
    server.deploy("keyed", **fields, **endpoint.fields("keyed"))
    blend = server.post("/models/submit_blend", {"submissions": ["ash_v1", "elm_v1"]})
    server.settled(blend["submission_id"])
    fields = {"hf_auth_token": "hf_frozen", "reward_repo": "lab/judge", "generation_params": TINY}
    native = server.deploy("lab/tiny", keys["developer"], **fields)
    tuned = server.deploy("lab/lora", quantization="none", generation_params=TINY)
    for submission in (native, tuned):
        server.measured(submission, "profile")
    for submission in server.get("/models/"):
        server.measured(submission, "family_friendly")
    assert server.settled(server.submit("lab/broken"))["status"] == "failed"
    for submission, command in (("ash", "promote"), ("elm", "deactivate"), ("oak", "teardown")):
        server.post(f"/models/{submission}_v1/{command}")
    import_votes(server)
    arena = {"keys": keys, "unvoted": unvoted}
    arena["arms"] = run_experiments(server, endpoint, keys["app"])
    answer = {"model": "keyed-2026-01", "choices": [{"message": {"content": "Hello."}}]}
    endpoint.models["keyed"] = lambda exchange: exchange.reply(200, answer)
    server.post("/models/keyed_v1/chat", HELLO)
    arena["greedy"], arena["greedy_reply"] = greedy_chat(server, native)
    arena["adapter"], arena["adapter_reply"] = greedy_chat(server, tuned)
    pause_a_webhook(server)
    server.restart()  # stores the counts of live traffic
    return arena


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
        arena["events"] = server.get("/events")["events"]
        corral("backup", folder / "data", "--data", server.data)
        (folder / "arena.json").write_text(json.dumps(arena, sort_keys=True) + "\n")
        (folder / "interface.txt").write_text("\n".join(sorted(interface_of(server))) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
