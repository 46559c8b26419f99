"""The live leaderboard, and the decision that it is for."""

import json

import pytest

from support.battles import deploy_all, fight, open_battle, vote
from support.server import HELLO, corral, eventually
from support.stand_ins import replies_with

RATING_FIELDS = (
    "rating_lower",
    "rating_upper",
    "rank_best",
    "rank_worst",
    "num_battles",
    "num_voters",
)


def lead(server, field="celo_rating"):
    board = server.get("/leaderboard")
    return board["good_v1"][field] - board["poor_v1"][field]


def assert_the_export_gives_the_live_numbers(server, tmp_path):
    live = server.get("/leaderboard")
    for flags in ([], ["--json"]):
        exported = server.corral("export", "votes", *flags).stdout
        assert "person-" not in exported
        (tmp_path / "votes").write_text(exported)
        offline = json.loads(corral("rate", tmp_path / "votes", "--json").stdout)["models"]
        assert len(offline) == len(live)
        for model in offline:
            record = live[model["model"]]
            expected = [record[field] for field in ("celo_rating", *RATING_FIELDS)]
            assert [model[field] for field in ("rating", *RATING_FIELDS)] == pytest.approx(
                expected, abs=0.01
            )


def test_one_loud_voter_is_capped_and_can_be_excluded(server, endpoint, tmp_path):
    deploy_all(server, endpoint, "good", "poor")
    fight(server, ["good"], 50)
    fight(server, ["poor"], 50)
    fight(server, ["good"], 50, user="fan")
    assert 5 < lead(server) <= 20
    assert_the_export_gives_the_live_numbers(server, tmp_path)

    loudest = json.loads(server.corral("voters", "--json").stdout)[0]
    assert loudest["votes"] == 50
    server.corral("voters", "exclude", loudest["voter"])
    assert lead(server) == pytest.approx(0, abs=0.01)
    assert len(server.get("/votes")["votes"]) == 150
    assert_the_export_gives_the_live_numbers(server, tmp_path)
    server.corral("voters", "include", loudest["voter"])
    assert lead(server) > 5


def test_the_operators_anchor_sets_the_scale(serve, endpoint, tmp_path):
    server = deploy_all(serve({"arena.anchor": "poor_v1=1200"}), endpoint, "good", "fair", "poor")
    fight(server, ["good", "fair", "poor"], 40)
    assert server.get("/models/poor_v1")["celo_rating"] == pytest.approx(1200)
    assert_the_export_gives_the_live_numbers(server, tmp_path)


def test_a_reply_that_names_its_model_keeps_its_vote_unrated(server, endpoint):
    deploy_all(server, endpoint, "good", "poor")
    boast = {"choices": [{"message": {"content": "This is good_v1 speaking."}}]}
    endpoint.models["good"] = lambda exchange: exchange.reply(200, boast)
    fight(server, ["good"])
    assert [one["count"] for one in server.get("/votes")["votes"]] == [0]
    assert server.get("/models/good_v1")["num_battles"] == 0


def test_length_and_position_are_controlled_for(server, endpoint):
    deploy_all(server, endpoint, "good", "poor")

    for turn in range(120):
        longer = "good" if turn % 5 else "poor"
        for name in ("good", "poor"):
            endpoint.models[name] = replies_with(name + " word" * (30 if name == longer else 2))
        fight(server, [longer])
    assert lead(server) > 200
    assert abs(lead(server, "controlled_rating")) < lead(server) / 2
    assert server.get("/latest_leaderboard")["length_advantage"]["value"] > 0

    endpoint.models.clear()
    for turn in range(60):
        vote(server, open_battle(server, user=f"lazy-{turn}"), "a")
    assert server.get("/latest_leaderboard")["first_shown_advantage"]["lower"] > 0


def test_compare_is_undecided_until_the_votes_decide(server, endpoint):
    deploy_all(server, endpoint, "good", "poor")
    assert "no chain of votes" in server.corral("compare", "good_v1", "poor_v1").stdout
    fight(server, ["good"], 12)
    fight(server, ["poor"], 8)
    early = server.get("/compare?a=good_v1&b=poor_v1")
    assert early["verdict"] == "undecided" and 100 < early["votes_needed"] < 400
    assert early["win_chance"]["lower"] < 0.5 < early["win_chance"]["value"] < 0.61

    fight(server, ["good"], 40)
    text = server.corral("compare", "poor_v1").stdout
    assert "poor_v1 is worse" in text and "Family-friendly score" in text
    assert server.get("/compare?a=champion&b=poor_v1")["verdict"] == "better"
    poor = server.get("/models/poor_v1")
    for label, *fields in (
        ("Rating (95% interval)", "celo_rating", "rating_lower", "rating_upper"),
        ("Controlled for style", "controlled_rating", "controlled_lower", "controlled_upper"),
    ):
        figures = "{:.0f} ({:.0f} to {:.0f})".format(*(poor[field] for field in fields))
        assert f"{label} {figures}" in " ".join(text.split())


def test_a_lone_tester_sees_their_own_result_and_a_colleague_does_not_undo_it(server, endpoint):
    deploy_all(server, endpoint, "poor", "good")
    fight(server, ["good"], 70, user="tester")
    fight(server, ["poor"], 30, user="tester")
    alone = server.get("/compare?a=good_v1&b=champion")
    assert (alone["verdict"], alone["num_voters"], alone["few_voters"]) == ("better", 1, True)
    assert "This is one person's result" in server.corral("compare", "good_v1").stdout
    fight(server, ["good"], user="colleague")
    joined = server.get("/compare?a=good_v1&b=champion")
    assert joined["win_chance"]["lower"] > alone["win_chance"]["lower"]
    assert "mostly one person's" in joined["notices"][0]
    assert (joined["a"]["num_battles"], joined["a"]["num_voters"]) == (101, 2)


def test_a_large_arena_starts_from_the_standings_that_it_saved(server, endpoint):
    deploy_all(server, endpoint, "good", "poor")
    fight(server, ["good"])
    server.stop()
    server.sql(
        "WITH RECURSIVE numbers(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers"
        " WHERE n < 200001)"
        " INSERT INTO battles (id, opener, voter, model_a, model_b, created_ms, is_blind,"
        " style_length, style_markdown)"
        " SELECT 'old' || n, '', 'v' || (n % 1000), 'good_v1', 'poor_v1', n, 1, 0, 0 FROM numbers"
    )
    server.sql(
        "INSERT INTO votes (sequence, battle_id, voter, model_a, model_b, winner, created_ms,"
        " is_blind, style_length, style_markdown) SELECT created_ms, id, voter, model_a, model_b,"
        " CASE created_ms % 3 WHEN 0 THEN 'b' ELSE 'a' END, created_ms, 1, 0, 0"
        " FROM battles WHERE opener = ''"
    )
    server.start()
    eventually(lambda: server.sql("SELECT 1 FROM saved_standings"))
    fitted = server.get("/leaderboard")
    server.stop()
    server.sql("ALTER TABLE votes RENAME COLUMN style_length TO unreadable")
    server.start()
    assert server.get("/leaderboard") == fitted
    assert server.post("/models/champion/chat", HELLO)["model_name"] == "good_v1"
    assert server.request("GET", "/compare?a=good_v1&b=poor_v1").status_code == 503

    server.stop()
    server.sql("DELETE FROM saved_standings")
    server.start()
    assert "being counted" in server.request("GET", "/ui/leaderboard").text
    assert server.request("GET", "/leaderboard").status_code == 503


def test_promotion_protects_and_a_rollback_undoes_it(server, endpoint):
    deploy_all(server, endpoint, "poor", "good")
    fight(server, ["good"], 25)
    assert server.get("/champion")["submission_id"] == "good_v1"

    def champion():
        return server.post("/models/champion/chat", HELLO)["model_name"]

    assert champion() == "good_v1"
    server.corral("promote", "poor_v1", "--force")
    assert (champion(), server.get("/models/")["poor_v1"]) == ("poor_v1", "protected")
    assert "is the champion" in server.corral("teardown", "poor_v1", code=2).stderr
    server.corral("promote", "good_v1")
    server.corral("teardown", "poor_v1")
    server.restart()
    assert champion() == "good_v1"

    server.corral("promote", "--rollback")
    assert server.settled("poor_v1")["status"] == "protected"
    assert (champion(), server.get("/models/")["good_v1"]) == ("poor_v1", "deployed")
    server.corral("promote", "--rollback")
    assert (champion(), server.get("/models/")["poor_v1"]) == ("good_v1", "deployed")
    assert "no promotion" in server.corral("promote", "--rollback", code=2).stderr


def test_an_exported_submission_deploys_on_another_server(serve, tmp_path):
    here, there = serve(), serve()
    submission = here.deploy("lab/tiny", formatter="vicuna", generation_params={"temperature": 0})
    file = tmp_path / "export.json"
    file.write_text(here.corral("export", "submission", submission).stdout)
    assert "lab/tiny@c0ffee" in file.read_text()
    there.corral("submit", file, "--wait")
    ours, theirs = (one.post(f"/models/{submission}/chat", HELLO) for one in (here, there))
    assert ours["model_input"] == theirs["model_input"]
    assert ours["model_output"] == theirs["model_output"]
