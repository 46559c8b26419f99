"""The feed of events: what is in it, and who reads it."""

import json
import signal
import subprocess

from support.battles import deploy_all, fight
from support.console import add_votes
from support.paths import CORRAL
from support.replays import deploy_judge, deploy_models, replay
from support.server import eventually
from support.stand_ins import Repo
from support.tiny_model import tiny_model


def events(server, kind="", key=..., after=0):
    return server.get(f"/events?type={kind}&after={after}", key)["events"]


def outline(found):
    return [(one["type"], one["submission_id"]) for one in found]


def test_a_submissions_life_is_in_the_feed_and_the_log_and_outlasts_a_kill(server, endpoint):
    endpoint.models["broken"] = lambda exchange: exchange.reply(401, {"error": "No credit."})
    good = server.deploy("good", **endpoint.fields("good"))
    broken = server.submit("broken", **endpoint.fields("broken"))
    reason = server.settled(broken)["status_reason"]
    for command in ("protect", "unprotect", "deactivate", "deactivate", "redeploy"):
        server.post(f"/models/{good}/{command}")
    server.settled(good)
    server.post(f"/models/{good}/teardown")
    server.restart(signal.SIGKILL)

    found = events(server, "submission")
    assert outline(found) == [
        ("submission.deployed", good),
        ("submission.failed", broken),
        ("submission.retired", good),
        ("submission.deployed", good),
        ("submission.torn_down", good),
    ]
    assert found[1]["reason"] == reason and found[2]["cause"] == "other"
    everything = events(server)
    assert [one["sequence"] for one in everything] == [*range(1, len(everything) + 1)]
    assert events(server, after=2) == everything[2:]
    assert "No credit" in reason
    everything[found[1]["sequence"] - 1]["summary"] = f"{broken} has failed; its log says why."
    lines = [f"Event {one['sequence']}, {one['type']}: {one['summary']}" for one in everything]
    eventually(lambda: all(line in server.output_file.read_text() for line in lines))
    assert "No credit" not in server.output_file.read_text()


def test_verdicts_the_title_and_promotions_are_each_announced_once(serve, endpoint):
    server = deploy_all(serve({"retirement.automatic": "false"}), endpoint, "old")
    assert server.get("/champion")["submission_id"] == "old_v1"
    deploy_all(server, endpoint, "new")
    fight(server, ["new", "old"], 60)
    assert server.get("/champion")["submission_id"] == "new_v1"
    deploy_all(server, endpoint, "poor")
    add_votes(server, "new_v1", "poor_v1", 60)
    eventually(lambda: events(server, "challenger.proved_worse"))
    server.restart()
    add_votes(server, "new_v1", "poor_v1", 5)
    deploy_all(server, endpoint, "awful")
    add_votes(server, "new_v1", "awful_v1", 60)
    eventually(lambda: len(events(server, "challenger.proved_worse")) > 1)
    server.post("/models/new_v1/promote")
    server.post("/champion/rollback")
    assert server.request("POST", "/champion/rollback").status_code == 409

    found = [one for one in events(server) if not one["type"].startswith("submission")]
    assert outline(found) == [
        ("champion.changed", "old_v1"),
        ("challenger.proved_better", "new_v1"),
        ("champion.changed", "new_v1"),
        ("challenger.proved_worse", "poor_v1"),
        ("challenger.proved_worse", "awful_v1"),
        ("champion.promoted", "new_v1"),
        ("champion.rolled_back", "new_v1"),
    ]
    assert [one["champion_id"] for one in found[:4]] == [None, "old_v1", "old_v1", "new_v1"]
    assert found[1]["win_chance"]["lower"] > 0.5 > found[3]["win_chance"]["upper"]


def test_one_voter_causes_no_verdict(serve, endpoint):
    server = serve({"retirement.automatic": "false", "arena.voter_cap": 0})
    deploy_all(server, endpoint, "good").post("/models/good_v1/promote")
    deploy_all(server, endpoint, "poor")
    fight(server, ["good", "poor"], 60, user="one")
    assert server.get("/compare?a=poor_v1&b=good_v1")["verdict"] == "worse"
    deploy_all(server, endpoint, "awful")
    add_votes(server, "good_v1", "awful_v1", 60)
    found = eventually(lambda: events(server, "challenger"))
    assert outline(found) == [("challenger.proved_worse", "awful_v1")]


def test_a_developer_reads_only_their_own_and_no_private_name(serve, hub, endpoint):
    server = serve({"access.allowed_endpoints": endpoint.url, "retirement.automatic": "false"})
    hub.repos["lab/secret"] = Repo(tiny_model(), token="hf_own")
    dana, eli = (server.new_key(name, "developer") for name in ("dana", "eli"))
    secret = server.deploy("lab/secret", eli, hf_auth_token="hf_own")
    server.post(f"/models/{secret}/promote")
    models = deploy_models(server, endpoint, 1, 2, key=dana)
    add_votes(server, secret, models[0], 60)
    eventually(lambda: events(server, "challenger"))
    done = replay(server, models, deploy_judge(server, endpoint, key=dana), dana)

    own = events(server, key=dana)
    alias = server.get("/champion", dana)["submission_id"]
    assert [one.get("champion_id") for one in own if "challenger" in one["type"]] == [alias]
    assert (own[-1]["type"], own[-1]["replay_id"]) == ("replay.finished", done["replay_id"])
    assert "secret" not in json.dumps(own)
    assert {one["submission_id"] for one in events(server, key=eli)} == {secret}
    everything = events(server)
    assert len(everything) == len(own) + len(events(server, key=eli))
    assert "Question" not in json.dumps(everything) and "quality" not in json.dumps(everything)


def test_the_command_prints_every_page_and_follows(server, endpoint):
    rows = [(number, 0, "replay.failed", "", '{"summary": "Old."}') for number in range(1, 1101)]
    server.sql(f"INSERT INTO events VALUES {', '.join(map(repr, rows))}")
    assert len(json.loads(server.corral("events", "--json").stdout)) == 1100
    last = server.corral("events", "--after", 1099).stdout
    assert last == "1100 1970-01-01T00:00:00+00:00 replay.failed: Old.\n"
    refusal = server.corral("events", "--type", "submission.faild", code=2).stderr
    assert "did you mean submission.failed" in refusal

    command = [CORRAL, "events", "--follow", "--json", "--type", "submission"]
    with subprocess.Popen(command, env=server.client_env(), stdout=subprocess.PIPE) as follower:
        try:
            for name in ("first", "second"):
                deploy_all(server, endpoint, name)
                assert json.loads(follower.stdout.readline())["submission_id"] == f"{name}_v1"
        finally:
            follower.kill()
