"""Things that happen at the same time: commands, teardowns, battles and shutdowns."""

import random
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from support.battles import deploy_all, open_battle, vote
from support.integrity import TINY, assert_tidy, stored_votes
from support.server import HELLO, eventually

COMMANDS = ["deactivate", "redeploy", "teardown", "protect", "unprotect"]
NEXT = {
    "pending": {"deployed", "protected", "torndown"},
    "deployed": {"protected", "inactive", "torndown"},
    "protected": {"deployed", "inactive", "torndown"},
    "inactive": {"pending", "torndown"},
    "torndown": {"pending"},
}


def hold(endpoint, name):
    """Makes that model wait for the second event. The first is set when it is asked."""
    asked, released = threading.Event(), threading.Event()

    def answer(exchange):
        asked.set()
        released.wait()
        exchange.reply(200, {"choices": [{"message": {"content": "at last"}}]})

    endpoint.models[name] = answer
    return asked, released


def test_conflicting_commands_leave_one_legal_history(arena):
    server, chance = arena.server, random.Random(1)

    def send(command):
        return server.request("POST", f"/models/{arena.model}/{command}").status_code

    with arena.voters, ThreadPoolExecutor(3) as pool:
        for _ in range(30):
            assert set(pool.map(send, chance.sample(COMMANDS, 3))) <= {200, 409}
            if chance.random() < 0.3:
                server.settled(arena.model)
    status = server.settled(arena.model)["status"]
    history = re.findall(r"status is now (\w+):", server.log(arena.model))
    assert len(history) > 20 and history[-1] == status
    assert all(after in NEXT[before] for before, after in zip(history, history[1:], strict=False))
    is_serving = status in ("deployed", "protected")
    assert_tidy(server, artifacts=status != "torndown", workers=is_serving)
    server.corral("redeploy", arena.model, "--wait")
    arena.check()


def test_of_two_different_votes_at_once_one_stands(server, endpoint):
    deploy_all(server, endpoint, "ash", "elm")
    battles = [open_battle(server) for _ in range(20)]
    with ThreadPoolExecutor(4) as pool:
        sent = [
            (one, side, pool.submit(vote, server, one, side)) for one in battles for side in "ab"
        ]
    assert sorted(answer.result().status_code for *_, answer in sent) == [200] * 20 + [409] * 20
    accepted = [
        (one["battle_id"], side) for one, side, answer in sent if answer.result().is_success
    ]
    assert sorted(stored_votes(server)) == sorted(accepted)


def test_a_battle_outlives_the_teardown_of_its_models(server, endpoint):
    deploy_all(server, endpoint, "ash")
    native = server.deploy("lab/tiny", generation_params=TINY)
    asked, released = hold(endpoint, "ash")
    with ThreadPoolExecutor(1) as pool:
        battle = pool.submit(open_battle, server)
        asked.wait()
        server.post(f"/models/{native}/chat", HELLO)  # by now its side has the worker too
        for submission in (native, "ash_v1"):
            server.post(f"/models/{submission}/teardown")
        assert_tidy(server, artifacts=0, workers=0)
        released.set()
    assert set(vote(server, battle.result(), "a").json()["models"].values()) == {native, "ash_v1"}
    assert server.get("/leaderboard")[native]["num_battles"] == 1


def test_teardowns_among_battles_cost_no_vote(arena):
    with arena.voters as voters:
        for _ in range(3):
            voters.wait_for_more()
            arena.server.post(f"/models/{arena.model}/teardown")
            arena.server.corral("redeploy", arena.model, "--wait")
    arena.check()


def is_refused(server):
    try:
        httpx.get(server.url + "/health", trust_env=False)
    except httpx.TransportError:
        return True
    return False


def test_sigterm_lets_a_battle_finish_and_takes_no_more(server, endpoint):
    deploy_all(server, endpoint, "ash")
    server.deploy("lab/tiny", generation_params=TINY)
    asked, released = hold(endpoint, "ash")
    with ThreadPoolExecutor(1) as pool:
        battle = pool.submit(open_battle, server)
        asked.wait()
        server.process.send_signal(signal.SIGTERM)
        eventually(lambda: is_refused(server))
        assert server.process.poll() is None
        released.set()
    assert server.process.wait(60) == 0
    server.http.close()
    server.start()
    assert vote(server, battle.result(), "tie").status_code == 200


def test_a_drain_has_a_limit(serve, endpoint):
    server = deploy_all(serve({"server.drain_s": 0.2}), endpoint, "ash", "elm")
    asked, released = hold(endpoint, "ash")
    with ThreadPoolExecutor(1) as pool:
        battle = pool.submit(open_battle, server)
        asked.wait()
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(60) == 0
        with pytest.raises(httpx.TransportError):
            battle.result()
    released.set()
