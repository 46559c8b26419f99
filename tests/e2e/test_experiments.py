"""Experiments, signals and pairs from behaviour, on a live server."""

import itertools
import json
import re
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import httpx
import pytest

from support.battles import deploy_all, fight
from support.experiments import arms_of, arms_with, chat, mean, start_experiment
from support.paths import ROOT
from support.server import HELLO, eventually
from support.stand_ins import replies_with


@pytest.fixture
def arena(server, endpoint):
    deploy_all(server, endpoint, "ash", "elm").post("/models/ash_v1/promote")
    return server


def in_arm(arms, name):
    return {user for user, arm in arms.items() if arm == name}


def test_an_app_takes_a_model_to_promotion_and_a_guardrail_stops_another(arena, endpoint):
    endpoint.models["elm"] = replies_with("And how about you?")
    deploy_all(arena, endpoint, "oak")
    endpoint.models["oak"] = lambda exchange: exchange.reply(500, {"error": "Out of memory."})
    env = arena.client_env(arena.new_key("app", "app"))

    def visit(users):
        command = [sys.executable, ROOT / "examples/experiment_app.py", str(users)]
        said = subprocess.check_output(command, env=env, text=True, timeout=600)
        return {name: int(count) for count, name in re.findall(r"(\d+) users got (.*)", said)}

    def shown():
        return json.loads(arena.corral("experiments", "show", "--json").stdout)

    arena.corral("experiments", "start", "Warmer", "elm_v1=10", "oak_v1=10%")
    assert set(visit(400)) == {"ash_v1", "elm_v1", "an error"}
    eventually(lambda: "failure_rate" in (shown()["arms"][2]["stop_reason"] or ""))
    assert "was stopped" in arena.corral("experiments", "set", "oak_v1=5", code=2).stderr
    assert "was stopped" in arena.corral("promote", "oak_v1", code=2).stderr

    arena.corral("experiments", "set", "elm_v1=50")
    got = visit(300)
    assert set(got) == {"ash_v1", "elm_v1"} and 100 < got["elm_v1"] < 200
    assert (
        "elm_v1 is better than the control on turns" in arena.corral("experiments", "show").stdout
    )
    assert shown()["arms"][1]["metrics"]["finished_chat"]["verdict"] == "higher"
    events = "/events?type=experiment"
    eventually(lambda: any(one.get("verdict") == "higher" for one in arena.get(events)["events"]))
    [stop] = arena.get(f"{events}.guardrail_stop")["events"]
    assert stop["submission_id"] == "oak_v1" and shown()["arms"][2]["live"]["failures"] >= 10

    promotion = json.loads(arena.corral("promote", "elm_v1", "--json").stdout)
    assert promotion["evidence"]["experiment"]["verdict"] == "higher"
    assert shown()["status"] == "stopped" and visit(30) == {"elm_v1": 30}
    assert "was stopped" in arena.corral("promote", "oak_v1", code=2).stderr


def test_a_user_keeps_their_arm_and_a_raise_moves_nobody_out(arena):
    path = start_experiment(arena, champion=80, elm_v1=20)
    before = arms_of(arena, range(200))
    arena.restart()
    assert arms_of(arena, range(200)) == before and 15 < len(in_arm(before, "elm_v1")) < 70
    assert [arm["users"] for arm in arena.get(path)["arms"]] == [
        len(in_arm(before, name)) for name in ("ash_v1", "elm_v1")
    ]
    arena.call("PUT", path, {"arms": arms_with(elm_v1=70, champion=30)})
    after = arms_of(arena, range(200))
    assert in_arm(before, "elm_v1") < in_arm(after, "elm_v1") and len(in_arm(after, "elm_v1")) > 105
    assert arena.get(path)["arms"][1]["users"] == len(in_arm(after, "elm_v1"))
    assert {chat(arena, nobody, "Hi.").json()["model"] for nobody in (None, "", "x" * 300)} == {
        "ash_v1"
    }
    arena.post(f"{path}/stop")
    assert set(arms_of(arena, range(40)).values()) == {"ash_v1"}


def test_traffic_thumbs_and_signals_make_a_users_figures_and_store_no_text(arena):
    path = start_experiment(arena, ash_v1=0, elm_v1=100)
    early = {"user_id": "ann", "name": "paid", "value": 100}
    arena.post("/signals", early)
    for texts in (["Zebra?"], ["Zebra?"], ["Zebra?", "words of elm", "More zebras."]):
        chat(arena, "ann", *texts)
    chat(arena, "bob", "Zebra?")
    for is_up in (False, True):
        thumb = {"user_id": "ann", "thumbs_up": is_up, "conversation_id": "c"}
        assert arena.post("/feedback/champion", thumb)["submission_id"] == "elm_v1"
    assert arena.post("/feedback/champion", thumb | {"user_id": "cy"})["submission_id"] == "ash_v1"
    arena.post("/feedback/ash_v1", {"user_id": "bob", "thumbs_up": False})
    paid = [early | {"value": 2.5, "completion_id": one} for one in "ab"]
    paid += [early | {"timestamp": "2020-01-01T00:00:00Z"}, early | {"user_id": "never chatted"}]
    assert arena.post("/signals", {"signals": paid})["stored"] == 4
    assert arena.post("/signals", paid)["duplicates"] == 4
    refusal = arena.request("POST", "/signals", [early | {"value": 7}, early | {"value": "lots"}])
    assert refusal.status_code == 422 and "signals[1]" in refusal.text

    def means():
        arm = arena.get(path)["arms"][1]
        names = ("turns", "regenerations", "thumbs_up", "thumbs_down", "paid", "next_day_return")
        return [mean(arm, name) for name in names]

    assert means() == [1.5, 0.5, 0.5, 0, 2.5, None]
    assert not any(b"Zebra" in file.read_bytes() for file in arena.data.glob("corral.db*"))
    assert not arena.get("/behaviour_pairs")["behaviour_pairs"]
    arena.post("/voters/erase", {"user_id": "ann"})
    assert means() == [1, 0, 0, 0, 0, None] and arena.sql("SELECT COUNT(*) FROM signals") == "1"


def test_choosing_the_control_ends_it_and_a_tenth_of_a_percent_is_kept(arena):
    started = json.loads(
        arena.corral("experiments", "start", "Trial", "elm_v1=99.9", "--json").stdout
    )
    assert [arm["percentage"] for arm in started["arms"]] == [0.1, 99.9]
    arena.corral("promote", "ash_v1")
    assert set(arms_of(arena, range(10)).values()) == {"ash_v1"}


def test_a_reply_in_flight_does_not_bring_an_erased_user_back(serve, endpoint):
    server = deploy_all(serve({"retention.behaviour_pairs": "true"}), endpoint, "ash", "elm")
    path = start_experiment(server, ash_v1=100, elm_v1=0)
    endpoint.models["ash"] = lambda one: endpoint.released.wait() and replies_with("Hi.")(one)
    endpoint.requests.clear()
    chatting = threading.Thread(target=chat, args=(server, "ann", "Hello."))
    chatting.start()
    eventually(lambda: endpoint.requests)
    server.post("/voters/erase", {"user_id": "ann"})
    endpoint.released.set()
    chatting.join()
    chat(server, "bob", "Hello.")
    assert server.get(path)["arms"][0]["users"] == 1
    assert server.sql("SELECT COUNT(*) FROM offered_replies") == "1"


def test_a_day_of_return_is_closed_by_the_clock(arena):
    path = start_experiment(arena, ash_v1=100, elm_v1=0)
    arms_of(arena, ["ann"])
    arena.get(path)
    record = arena.sql("SELECT record FROM experiment_users")
    entered_ms = json.loads(record)[7]
    earlier = record.replace(str(entered_ms), str(entered_ms - 3 * 86_400_000))
    arena.sql(f"UPDATE experiment_users SET due_ms = 1, record = '{earlier}'")
    eventually(lambda: mean(arena.get(path)["arms"][0], "next_day_return") == 0)
    assert mean(arena.get(path)["arms"][0], "week_return") is None


def test_no_kill_loses_an_acknowledged_signal_or_counts_one_twice(arena):
    path = start_experiment(arena, ash_v1=50, elm_v1=50)
    numbers, sent, acknowledged = itertools.count(), [], []

    def send():
        with suppress(httpx.TransportError, RuntimeError):  # the latter once the client is closed
            for user in numbers:
                arms_of(arena, [user])
                sent.append({"user_id": user, "name": "paid"})
                arena.post("/signals", {"user_id": user, "name": "paid"})
                acknowledged.append({"user_id": user, "name": "paid"})

    def paid():
        return round(
            sum(arm["users"] * (mean(arm, "paid") or 0) for arm in arena.get(path)["arms"])
        )

    for goal in (10, 25, 60):
        senders = [threading.Thread(target=send) for _ in range(4)]
        for sender in senders:
            sender.start()
        eventually(lambda goal=goal: len(acknowledged) >= goal)
        arena.process.send_signal(signal.SIGKILL)
        for sender in senders:
            sender.join()
        arena.process.wait()
        arena.start()
        assert len(acknowledged) <= paid() <= len(sent)
    before = paid()
    assert arena.post("/signals", acknowledged)["stored"] == 0 and paid() == before


def test_a_stopped_arm_needs_force_however_many_experiments_follow(arena, endpoint):
    deploy_all(arena, endpoint, "oak")
    endpoint.models["oak"] = lambda exchange: exchange.reply(500, {"error": "Out of memory."})
    path = start_experiment(arena, ash_v1=50, oak_v1=50)
    arms_of(arena, range(80))
    eventually(lambda: arena.get(path)["arms"][1]["stop_reason"])
    for _ in range(60):
        arena.post(f"{path}/stop")
        path = start_experiment(arena, ash_v1=50, elm_v1=50)
    assert "was stopped" in arena.corral("promote", "oak_v1", code=2).stderr


def test_a_model_in_an_experiment_is_not_retired(serve, endpoint):
    server = deploy_all(serve({"retirement.keep_best": 1}), endpoint, "ash", "elm")
    path = start_experiment(server, ash_v1=90, elm_v1=10)
    fight(server, ["ash"], 120)
    server.post("/auto_deactivate")
    assert "in the running experiment" in server.request("POST", "/models/elm_v1/teardown").text
    assert server.get("/models/elm_v1")["status"] == "deployed"
    server.post(f"{path}/stop")
    eventually(lambda: "proved worse" in server.get("/models/elm_v1")["status_reason"])


def test_what_cannot_be_an_experiment_is_refused_with_its_cause(arena, endpoint):
    arena.deploy("new", staged=True, **endpoint.fields("new"))
    good = {"name": "Trial", "arms": arms_with(ash_v1=66.7, elm_v1=33.3)}
    for change, cause in [
        ({"arms": arms_with(ash_v1=100)}, "2 to 10"),
        ({"arms": arms_with(ash_v1=0.9, elm_v1=0.1)}, "sum to 1, not 100"),
        ({"arms": arms_with(ash_v1=50, new_v1=50)}, "new_v1 is staged"),
        ({"arms": arms_with(ash_v1=50, champion=50)}, "ash_v1 is in two arms"),
        ({"arms": arms_with(ash_v1=50, nobody=50)}, "no submission nobody"),
        ({"guardrails": [{"metric": "turns"}]}, "max_decrease"),
        ({"metrics": "turns"}, "did you mean metric?"),
    ]:
        assert cause in arena.request("POST", "/experiments", good | change).json()["detail"]
    assert arena.post("/signals", {"user_id": "u", "name": "paid"})["experiment_id"] is None
    assert [arm["percentage"] for arm in arena.post("/experiments", good)["arms"]] == [66.7, 33.3]
    assert "stop it first" in arena.request("POST", "/experiments", good).text


def test_regenerations_and_edits_become_pairs_that_move_no_rating(serve, endpoint):
    server = deploy_all(serve({"retention.behaviour_pairs": "true"}), endpoint, "ash", "elm")
    server.post("/models/ash_v1/promote")
    fight(server, ["ash"])
    replies = iter(["First try.", "Second try.", "Fine.", "Bye.", "Hello."])
    endpoint.models["ash"] = lambda exchange: replies_with(next(replies))(exchange)
    chat(server, "ann", "Hi")
    chat(server, "ann", "Hi")
    chat(server, "ann", "Hi", "Second try.", "How are you?")
    chat(server, "ann", "Hi", "Second try.", "How are you?", "Very well!", "Bye")
    chat(server, "bob", "Hi", "Not hers.", "Bye")

    def exported():
        pairs = json.loads(server.corral("export", "preferences", "--json").stdout)
        return [
            (
                one["source"],
                one["prompt"][-1]["content"],
                one["chosen"][0]["content"],
                one["rejected"][0]["content"],
            )
            for one in pairs
        ]

    eventually(lambda: len(exported()) == 3)
    assert exported() == [
        ("vote", HELLO["chat_history"][0]["message"], "words of ash", "words of elm"),
        ("regeneration", "Hi", "Second try.", "First try."),
        ("edit", "How are you?", "Very well!", "Fine."),
    ]
    assert server.get("/models/ash_v1")["num_battles"] == 1
    server.post("/voters/erase", {"user_id": "ann"})
    assert len(exported()) == 1 and server.sql("SELECT COUNT(*) FROM offered_replies") == "1"
