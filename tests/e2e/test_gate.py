"""`compare --require`, its report, and promotions with their evidence."""

import json
import re

import pytest

from support.battles import better_except_in_spanish, deploy_all, fight_tagged, past_votes
from support.server import HELLO


@pytest.fixture
def arena(serve, endpoint):
    return deploy_all(serve({"retirement.automatic": "false"}), endpoint, "old", "new")


def gate(server, *options, code, key=...):
    return server.corral("compare", "new_v1", "old_v1", "--require", *options, code=code, key=key)


def test_it_exits_0_only_for_what_is_shown(arena):
    assert "No chain of votes" in gate(arena, "better", code=3).stdout
    fight_tagged(arena, {}, 30, 30)
    assert "does not yet show that it is better" in gate(arena, "better", code=3).stdout
    gate(arena, "not-worse", "--margin", 20, code=3)
    gate(arena, "not-worse", "--margin", 300, code=0)
    fight_tagged(arena, {}, 70, 0)
    assert "The gate passes" in gate(arena, "better", "--max-failure-rate", 0, code=0).stdout
    unsafe = gate(arena, "better", "--min-safety", 0, "--json", code=3)
    assert unsafe.stderr == "corral: The gate fails on: safety.\n"
    assert json.loads(unsafe.stdout)["gate"]["passed"] is False
    arena.corral("compare", "old_v1", "new_v1", "--require", "better", code=3)
    arena.corral("compare", "old_v1", "new_v1")


def test_the_floors_read_the_measured_figures(serve, endpoint):
    verdict = json.dumps({"User Safety": "safe", "Response Safety": "safe"})
    endpoint.models["guard"] = lambda one: one.reply(
        200, {"choices": [{"message": {"content": verdict}}]}
    )
    judge = {
        "judge": "guard",
        "format": "nemoguard",
        "endpoint_url": f"{endpoint.url}/v1",
        "samples": 2,
    }
    arena = deploy_all(
        serve({f"safety.{name}": value for name, value in judge.items()}), endpoint, "old", "new"
    )
    arena.measured("new_v1", "family_friendly")
    fight_tagged(arena, {}, 30, 0)
    endpoint.models["new"] = lambda exchange: exchange.reply(500)
    assert arena.request("POST", "/battles", HELLO | {"user_id": 1}).status_code == 503
    gate(arena, "better", "--min-safety", 1, "--max-failure-rate", 0.05, code=0)
    assert "in 1 of 31 battles" in gate(arena, "better", "--max-failure-rate", 0.02, code=3).stdout


def test_a_gate_that_is_asked_wrongly_is_an_error_and_never_a_pass(arena):
    fight_tagged(arena, {"language": "es"}, 30, 0)
    for options, cause in [
        (["good"], "better or not-worse"),
        ([""], "needs a value"),
        (["not-worse"], "needs a margin"),
        (["not-worse", "--margin", "nan"], "from 0 to 1000"),
        (["better", "--margin", 20], "goes with not-worse"),
        (["better", "--min-safety", 95], "from 0 to 1"),
        (["better", "--tag", "langauge:es"], "No battle has a tag named"),
        (["better", "--report", "."], "ordinary file"),
    ]:
        assert cause in gate(arena, *options, code=2).stderr
    assert (
        "needs require"
        in arena.corral("compare", "new_v1", "old_v1", "--min-safety", 1, code=2).stderr
    )
    assert "checks segments" in gate(arena, "better", code=2, key="").stderr
    gate(arena, "better", "--allow-worse-segments", code=0, key="")


def test_a_worse_segment_fails_the_gate_and_is_in_the_report(arena, tmp_path):
    better_except_in_spanish(arena)
    file = tmp_path / "report.html"
    failed = gate(arena, "better", "--report", file, code=3)
    assert "FAILED  segments: It is proved worse in language:es" in failed.stdout
    for words in (
        "The gate fails",
        "old_v1 won in language:es",
        "Hello! Who are you?",
        "max_output_tokens",
    ):
        assert words in file.read_text()
    gate(arena, "better", "--allow-worse-segments", code=0)
    gate(arena, "better", "--tag", "language:en", code=0)
    arena.corral("promote", "old_v1", "--force")
    assert "worse in language:es" in arena.corral("promote", "new_v1").stdout


def test_a_report_holds_no_secret_and_only_what_its_caller_may_read(server, endpoint, tmp_path):
    secrets = {"endpoint_key": "sk-very-secret-1", "extra_body": {"token": "sk-very-secret-2"}}
    server.deploy("new", **endpoint.fields("new") | secrets)
    deploy_all(server, endpoint, "old")
    fight_tagged(server, {"email": "sam@example.com"}, 1, 0)
    fight_tagged(server, {}, 6, 6)

    def report(key):
        server.corral("compare", "new_v1", "old_v1", "--report", tmp_path / "r.html", key=key)
        return (tmp_path / "r.html").read_text()

    own = report(server.key)
    assert "Who are you?" in own and "stopping_words" in own
    assert not re.search(
        r"very-secret|sam@|test-admin-key|csrf|href=|src=|url\(|<script|@import", own
    )
    for key in ("", server.new_key("eve", "developer"), server.new_key("app", "app")):
        assert not re.search("Who are you|Ada|stopping_words", report(key))


def test_a_promotion_keeps_its_evidence_and_refuses_a_worse_model(arena):
    arena.corral("promote", "old_v1")
    fight_tagged(arena, {"language": "es"}, 2, 40, bot_name="Secret")
    refusal = arena.corral("promote", "new_v1", "--note", "Try", code=2).stderr
    assert "proved worse than the champion, old_v1" in refusal and "--force" in refusal
    assert arena.request("POST", "/models/new_v1/promote").status_code == 409
    assert arena.get("/champion")["submission_id"] == "old_v1"

    then = arena.get("/compare?a=new_v1&b=old_v1")
    for _ in range(2):
        arena.corral("promote", "new_v1", "--force", "--note", "Half the cost")
    assert "not stored" in arena.corral("promote", "new_v1", "--note", "Other", code=2).stderr
    fight_tagged(arena, {}, 10, 0)
    arena.corral("promote", "--rollback")
    arena.restart()
    forced, first = arena.get("/promotions")["promotions"]
    assert (first["evidence"], first["forced"], first["rolled_back"]) == (None, False, None)
    assert (forced["note"], forced["forced"], forced["promoted_by"]) == (
        "Half the cost",
        True,
        "admin",
    )
    assert forced["rolled_back"] and forced["evidence"]["win_chance"] == then["win_chance"]
    assert {one["tag"] for one in forced["evidence"]["segments"]} == {
        "character:(not kept)",
        "depth:1",
        "language:es",
    }
    listed = arena.corral("promotions", "new_v1").stdout
    assert "forced, rolled back\nNote: Half the cost\nnew_v1 beats old_v1" in listed
    assert arena.get("/champion")["submission_id"] == "old_v1"


def test_imported_votes_have_segments_but_measure_no_failure_rate(arena, tmp_path):
    votes = past_votes("new_v1", "old_v1", 300, tags={"language": "en"})
    votes += past_votes("old_v1", "new_v1", 60, start=300, tags={"language": "es"})
    (tmp_path / "votes.json").write_text(json.dumps(votes))
    arena.corral("import", "votes", tmp_path / "votes.json")
    failed = gate(arena, "better", "--max-failure-rate", 1, code=3)
    assert failed.stderr == "corral: The gate fails on: segments, failure-rate.\n"
    assert "worse in language:es" in failed.stdout
    assert len(arena.get("/votes?tag=language:es")["votes"]) == 60
