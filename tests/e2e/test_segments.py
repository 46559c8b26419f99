"""Filters by tag, who may use them, and the segments of a comparison."""

import json

import pytest

from support.battles import better_except_in_spanish, deploy_all, fight_tagged, past_votes

COMPARE = "/compare?a=new_v1&b=old_v1"


@pytest.fixture
def arena(serve, endpoint):
    server = serve({"retirement.automatic": "false", "access.allowed_endpoints": endpoint.url})
    server.dana = server.new_key("dana", "developer")
    server.deploy("new", server.dana, **endpoint.fields("new"))
    return deploy_all(server, endpoint, "old")


def test_a_model_that_is_better_overall_is_named_as_worse_in_spanish(arena):
    better_except_in_spanish(arena)
    compared = arena.get(COMPARE)
    assert compared["verdict"] == "better"
    assert {one["tag"]: one["verdict"] for one in compared["segments"]} == {
        "language:es": "worse",
        "language:en": "better",
        "character:Ada": "better",
        "depth:1": "better",
    }
    spanish = arena.get(COMPARE + "&tag=language:es")
    assert spanish["verdict"] == "worse" and spanish["a"]["num_battles"] == 82
    listed = compared["segments"][0]["win_chance"]
    assert listed["value"] == pytest.approx(spanish["win_chance"]["value"])
    assert listed["value"] == pytest.approx(0.22, abs=0.02)
    printed = arena.corral("compare", "new_v1", "old_v1", key=arena.dana).stdout
    assert "new_v1 is better overall.\nBut it is worse in language:es, where it wins 22." in printed


def test_leaderboards_and_exports_take_the_same_filter(arena):
    arena.post(
        "/competitions",
        {
            "competition_id": "cup",
            "enrolled_submission_ids": ["new_v1", "old_v1"],
            "chat_routing": {"percentage": 100},
        },
    )
    fight_tagged(arena, {"language": "es", "plan": "50%_off"}, 1, 2, memory="Es guía.")
    fight_tagged(arena, {"language": "es"}, 0, 4, bot_name="Ana María", memory="Es guía.")
    for near_miss in ({"language": "ES"}, {"language": "es-MX"}, {"ui_language": "es"}):
        fight_tagged(arena, near_miss | {"plan": "50 percent off"}, 1, 0)

    def battles(query):
        counts = {arena.get(f"/leaderboard?{query}")["new_v1"]["num_battles"]}
        for board in ("/latest_leaderboard", "/competitions/cup/leaderboard"):
            counts.add(arena.get(f"{board}?{query}")["leaderboard_rows"][0]["num_battles"])
        for name in ("votes", "preferences", "conversations"):
            counts.add(len(arena.get(f"/{name}?{query}")[name]))
        return counts

    assert battles("") == {10}
    assert battles("tag=language:es") == {7}
    assert battles("tag=plan:50%25_off") == battles("tag=language:es&tag=character:Ada") == {3}
    assert battles("tag=character:Ana+María") == {4}
    assert battles("tag=language:fr") == {0}

    def printed(*command):
        return json.loads(arena.corral(*command, "--tag", "language:es", "--json").stdout)

    assert [len(printed("export", name)) for name in ("votes", "preferences", "conversations")] == [
        7,
        7,
        2,
    ]
    assert [row["num_wins"] for row in printed("leaderboard")] == [6, 1]


def test_an_export_by_tag_rates_as_its_leaderboard_does(arena, tmp_path):
    fight_tagged(arena, {"language": "en"}, 9, 1)
    fight_tagged(arena, {"language": "es"}, 2, 6)
    live = arena.get("/leaderboard?tag=language:es")["new_v1"]["celo_rating"]
    tag = ("--tag", "language:es")
    for exported, rated in ((tag, ()), ((), tag)):
        (tmp_path / "votes.csv").write_text(arena.corral("export", "votes", *exported).stdout)
        assert f"{live:.1f}" in arena.corral("rate", tmp_path / "votes.csv", *rated).stdout


def test_a_filter_that_is_not_known_is_refused(arena):
    fight_tagged(arena, {"language": "es"}, 1, 0)
    arena.post("/competitions", {"competition_id": "cup"})
    paths = ["leaderboard", "competitions", "compare", "submissions", "competitions/cup"]
    paths = [
        f"/ui/{path}" for path in (*paths, "submissions/new_v1/battles", "compare/report.html")
    ]
    paths += [
        "/leaderboard",
        "/latest_leaderboard",
        "/compare",
        "/votes",
        "/preferences",
        "/models/",
    ]
    paths += [
        "/conversations",
        "/competitions",
        "/competitions/cup/leaderboard",
        "/feedback/new_v1",
    ]
    for path in paths:
        refusal = arena.request("GET", f"{path}?language=es")
        assert refusal.status_code == 422 and "has no parameter" in refusal.text, path
    for path, cause in {
        "/leaderboard?language=es": "send tag=language:es",
        "/leaderboard?tags=language:es": "did you mean tag?",
        "/leaderboard?tag=langauge:es": "No battle has a tag named 'langauge'",
        "/leaderboard?tag=es": "NAME:VALUE",
        "/leaderboard?tag=language:es&tag=language:en": "one at a time",
        "/leaderboard?end_date=2020-01-01&end_date=2030-01-01": "given twice",
        COMPARE + "&start_date=2020-01-01": "has no parameter",
        "/ui/leaderboard?eligible=false": "eligible must be 1",
        "/ui/submissions/new_v1/battles?outcome=loss": "outcome must be",
    }.items():
        refusal = arena.request("GET", path)
        assert refusal.status_code == 422 and cause in refusal.text, path
    assert arena.request("POST", "/models/new_v1/deactivate?dryrun=True").status_code == 422
    for path in ("/health?probe=1", "/v1/models?api-version=1", "/ui/leaderboard?utm_source=mail"):
        assert arena.request("GET", path).status_code == 200, path


def test_only_those_who_can_read_a_battle_learn_of_its_tags(arena, endpoint):
    fight_tagged(arena, {"client": "acme"}, 2, 1)
    strangers = [None, arena.new_key("app", "app"), arena.new_key("eve", "developer")]
    for key in strangers:
        assert arena.get(COMPARE, key)["segments_withheld"]
        for path in (COMPARE, "/ui" + COMPARE, "/ui/compare/report.html?a=new_v1&b=old_v1"):
            assert "acme" not in arena.request("GET", path, key=key).text
        for path in ("/leaderboard?", COMPARE + "&"):
            replies = [
                arena.request("GET", f"{path}tag={tag}", key=key)
                for tag in ("client:acme", "client:other", "other:acme")
            ]
            assert len({one.text for one in replies}) == 1 and replies[0].status_code in (401, 403)
        assert arena.request("GET", "/ui/leaderboard?tag=client:acme", key=key).status_code in (
            401,
            403,
        )
    assert "client:acme" in {one["tag"] for one in arena.get(COMPARE, arena.dana)["segments"]}
    assert arena.get("/leaderboard?tag=client:acme", arena.dana)["old_v1"]["num_battles"] == 3

    arena.post("/models/new_v1/deactivate")
    deploy_all(arena, endpoint, "third")
    fight_tagged(arena, {"client": "globex"}, 2, 1, name="old")
    assert "globex" not in arena.request("GET", COMPARE, key=arena.dana).text
    assert arena.request("GET", "/leaderboard?tag=client:globex", key=arena.dana).status_code == 403


def test_a_developer_may_filter_by_the_tags_of_their_own_imported_votes(arena, tmp_path):
    votes = past_votes("old_v1", "new_v1", 5, tags={"client": "acme"})
    votes += past_votes("old_v1", "gone", 5, tags={"client": "globex"})
    (tmp_path / "votes.json").write_text(json.dumps(votes))
    arena.corral("import", "votes", tmp_path / "votes.json")
    assert arena.get(COMPARE + "&tag=client:acme", arena.dana)["a"]["num_battles"] == 5
    assert arena.request("GET", COMPARE + "&tag=client:globex", key=arena.dana).status_code == 403


def test_an_erased_character_leaves_the_answers_at_once(arena):
    fight_tagged(arena, {}, 2, 1, bot_name="Secret", user_id="sam")

    def seen():
        board = arena.get("/leaderboard?tag=character:Secret")
        return "Secret" in arena.request("GET", COMPARE).text, board["new_v1"]["num_battles"]

    assert seen() == (True, 3)
    arena.post("/voters/erase", {"user_id": "sam"})
    assert seen() == (False, 0)
