import json
import os
import signal
import subprocess
import threading

import pytest

from support.battles import deploy_all, fight, open_battle, vote
from support.experiments import arms_of, mean, start_experiment
from support.paths import BUILD
from support.server import HELLO, corral, eventually

SECRET = "5e" * 32


@pytest.fixture
def join(serve, postgres):
    """Starts one more server of the same arena."""
    url = postgres.new_database()

    def start(**settings):
        server = serve(
            {"database.lease_s": 3} | settings, CORRAL_DATABASE_URL=url, CORRAL_SECRET=SECRET
        )
        server.wait_for_output("server leads")
        return server

    start.url = url
    return start


def test_the_stores_own_tests_pass_on_postgres(postgres):
    env = os.environ | {"CORRAL_TEST_DATABASE": postgres.new_database()}
    done = subprocess.run(
        [BUILD / "tests/store/store_test"], env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    assert postgres.query(env["CORRAL_TEST_DATABASE"], "SELECT COUNT(*) FROM migrations") == "2"


def test_a_battle_opened_on_one_server_takes_its_vote_on_another(join, endpoint):
    first, second = join(), join()
    deploy_all(second, endpoint, "ash", "elm")
    app = second.new_key("app", "app")
    battles = [open_battle(first, app, user=f"u{i}") for i in range(20)]

    def vote_on_all(server, winner):
        statuses[winner] = [vote(server, battle, winner, app).status_code for battle in battles]

    statuses = {}
    racing = [
        threading.Thread(target=vote_on_all, args=one) for one in ((first, "a"), (second, "b"))
    ]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in racing:
            step(thread)
    assert all(sorted(pair) == [200, 409] for pair in zip(*statuses.values(), strict=True))
    records = [server.get("/models/ash_v1") for server in (first, second)]
    assert records[0]["num_battles"] == 20
    assert records[0]["celo_rating"] == pytest.approx(records[1]["celo_rating"])
    assert not (first.data / "corral.db").exists()


def test_two_servers_give_a_user_one_arm_and_count_them_once(join, endpoint):
    first, second = join(), join()
    path = start_experiment(deploy_all(first, endpoint, "ash", "elm"), ash_v1=50, elm_v1=50)
    assert arms_of(first, range(40)) == arms_of(second, range(40), "Again.")
    second.post("/signals", [{"user_id": user, "name": "paid"} for user in range(40)])
    first.get(path)
    arms = second.get(path)["arms"]
    assert sum(arm["users"] for arm in arms) == 40
    assert [(mean(arm, "turns"), mean(arm, "paid")) for arm in arms] == [(2, 1), (2, 1)]


def test_one_server_retires(join, endpoint):
    servers = [join(**{"retirement.keep_best": 1}) for _ in range(2)]
    deploy_all(servers[1], endpoint, "ash", "elm")
    while servers[1].get("/models/elm_v1")["status"] == "deployed":
        battle = servers[1].request("POST", "/battles", HELLO | {"user_id": os.urandom(4).hex()})
        if battle.is_success:
            vote(servers[0], battle.json(), "a" if "ash" in battle.json()["replies"]["a"] else "b")
    eventually(lambda: "clean_up completed" in servers[0].log("elm_v1"))
    assert servers[0].log("elm_v1").count("status is now inactive") == 1
    assert servers[0].log("elm_v1").count("clean_up completed") == 1


def test_a_paused_server_cannot_use_the_lease_that_it_lost(join, endpoint):
    paused, other = join(), join()
    asked = threading.Event()

    def refuse_late(exchange):
        del endpoint.models["ash"]
        asked.set()
        endpoint.released.wait()
        exchange.reply(401, {"error": "this would fail the submission"})

    endpoint.models["ash"] = refuse_late
    ash = other.submit("ash", **endpoint.fields("ash"))
    asked.wait()
    paused.process.send_signal(signal.SIGSTOP)
    try:
        endpoint.released.set()
        log = other.settled(ash)["logs"]
    finally:
        paused.process.send_signal(signal.SIGCONT)
    paused.wait_for_output("Another server leads")
    record = paused.get(f"/models/{ash}")
    assert (record["status"], record["logs"]) == ("deployed", log)


def test_a_crash_of_postgres_loses_no_vote_and_fails_no_submission(join, postgres, endpoint):
    server = join(**{"database.reconnect_s": 0.5})
    deploy_all(server, endpoint, "ash", "elm")
    fight(server, ["ash", "elm"], 5)
    battle = open_battle(server)
    crashed = threading.Event()

    def crash(exchange):
        del endpoint.models["oak"]
        postgres.crash()
        crashed.set()
        endpoint.answer(exchange)

    endpoint.models["oak"] = crash
    oak = server.submit("oak", **endpoint.fields("oak"))
    crashed.wait()
    try:
        assert vote(server, battle, "tie").status_code == 503
        assert server.get("/health")["status"] == "ok"
    finally:
        postgres.start()
    assert vote(server, battle, "tie").status_code == 200
    assert server.settled(oak)["status"] == "deployed"
    assert server.get("/models/ash_v1")["num_battles"] == 6


def test_a_database_that_is_set_to_commit_lazily_loses_no_vote(join, postgres, endpoint):
    name = join.url.rpartition("/")[2]
    postgres.query(join.url, f"ALTER DATABASE {name} SET synchronous_commit = off")
    server = deploy_all(join(), endpoint, "ash", "elm")
    fight(server, ["ash", "elm"], 20)
    postgres.crash()
    postgres.start()
    assert postgres.query(join.url, "SELECT COUNT(*) FROM votes") == "20"


def test_a_vote_that_is_rolled_back_leaves_no_gap_in_the_numbers(join, postgres, endpoint):
    server = deploy_all(join(), endpoint, "ash", "elm")
    fight(server, ["ash", "elm"], 2)
    battle = open_battle(server)
    # It fails after the row has its number, as when the server is killed before it commits.
    postgres.query(join.url, "ALTER TABLE votes ADD CONSTRAINT fault CHECK (false) NOT VALID")
    assert vote(server, battle, "a").status_code == 500
    postgres.query(join.url, "ALTER TABLE votes DROP CONSTRAINT fault")
    assert vote(server, battle, "a").status_code == 200
    assert [one["sequence"] for one in server.get("/votes")["votes"]] == [1, 2, 3]


def test_migrate_carries_a_whole_arena_over(serve, postgres, endpoint):
    old = serve()
    deploy_all(old, endpoint, "ash", "elm")
    old.deploy("keyed", endpoint_key="k-123", **endpoint.fields("keyed"))
    old.post("/models/keyed_v1/deactivate")
    old.post("/models/ash_v1/promote")
    developer = old.new_key("dev", "developer")
    fight(old, ["ash", "elm"], 3)
    pending = old.post("/battles", HELLO | {"user_id": "u", "memory": "a zero: \0, a one: \1z"})
    before = old.get("/leaderboard")
    env = old.env | {"CORRAL_DATABASE_URL": postgres.new_database()}
    assert "Another Corral" in corral("migrate", "--data", old.data, env=env, code=2).stderr
    old.stop()
    rows = json.loads(corral("migrate", "--data", old.data, "--json", env=env).stdout)["rows"]
    assert (rows["submissions"], rows["votes"], rows["battles"]) == (3, 3, 4)
    assert "has moved" in corral("serve", "--data", old.data, "--port", 0, code=2).stderr
    assert "already holds" in corral("migrate", "--data", old.data, env=env, code=2).stderr

    url, secret = env["CORRAL_DATABASE_URL"], (old.data / "secret.key").read_text()
    new = serve(CORRAL_DATABASE_URL=url, CORRAL_SECRET=secret)
    assert new.get("/leaderboard") == before
    assert new.get("/models/", developer) == {}
    assert vote(new, pending, "a").status_code == 200
    assert "a zero: \\u0000, a one: \\u0001z" in new.corral("export", "preferences").stdout
    new.post("/models/elm_v1/promote")
    new.corral("redeploy", "keyed_v1", "--wait")
    assert endpoint.requests[-1].headers["Authorization"] == "Bearer k-123"


def test_a_server_that_cannot_join_says_why_and_shows_no_password(join, postgres, tmp_path):
    join()
    for url, code, cause in [
        (join.url, 2, "another secret"),
        (f"{postgres.address}/absent", 1, 'database "absent" does not exist'),
        ("postgresql://me:sesame@[nowhere", 2, "must be like postgresql://"),
    ]:
        settings = [f"--set=database.url={url}", "--set=database.reconnect_s=0"]
        said = corral("serve", "--data", tmp_path, "--port", 0, *settings, code=code).stderr
        assert cause in said
        assert "sesame" not in said


def test_events_of_two_servers_have_one_order_and_a_new_leader_sends_what_is_owed(
    join, endpoint, receiver
):
    first, second = join(), join()
    receiver.add_to(second, types=["champion.promoted"]).respond = lambda _: 500
    deploy_all(first, endpoint, "ash", "elm")

    def promote(server, name):
        for _ in range(10):
            server.request("POST", f"/models/{name}/promote")
            server.request("POST", "/champion/rollback")

    threads = [
        threading.Thread(target=promote, args=one)
        for one in [(first, "ash_v1"), (second, "elm_v1")]
    ]
    for thread in threads:
        thread.start()
    read = []
    while any(thread.is_alive() for thread in threads):
        read += second.get(f"/events?after={read[-1]['sequence'] if read else 0}")["events"]
    eventually(lambda: receiver.tried)
    first.stop(signal.SIGKILL)
    receiver.respond = lambda _: 200

    stored = second.get("/events")["events"]
    assert [one["sequence"] for one in stored] == [*range(1, len(stored) + 1)]
    assert read == stored[: len(read)]
    promoted = {one["sequence"] for one in stored if one["type"] == "champion.promoted"}
    assert {one["sequence"] for one in receiver.events(len(promoted))} == promoted


def test_two_servers_add_up_their_live_figures(join, endpoint):
    servers = [join(), join()]
    deploy_all(servers[0], endpoint, "ash")
    for server in [*servers, *servers]:
        server.post("/models/ash_v1/chat", HELLO)
    eventually(lambda: servers[0].get("/models/ash_v1")["live"]["requests"] == 4)
