"""`corral import`: another arena's votes."""

import json
import signal
import subprocess

import pytest

from support.battles import deploy_all, fight, past_votes
from support.paths import CORRAL
from support.server import HELLO, corral, eventually


@pytest.fixture
def saved(tmp_path):
    def save(contents, name="votes.json"):
        (tmp_path / name).write_text(
            contents if isinstance(contents, str) else json.dumps(contents)
        )
        return tmp_path / name

    return save


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def arena(request, serve):
    if request.param == "sqlite":
        return serve()
    return serve(
        {"database.url": request.getfixturevalue("postgres").new_database(), "database.lease_s": 3}
    )


def imported(server, file, *flags):
    return json.loads(server.corral("import", "votes", file, "--json", *flags).stdout)


def board(server, field="num_battles", query=""):
    rows = server.get("/latest_leaderboard" + query)["leaderboard_rows"]
    return {row["submission_id"]: row[field] for row in rows}


def ratings_of(file):
    models = json.loads(corral("rate", file, "--json").stdout)["models"]
    return [model["rating"] for model in models]


def test_a_history_is_rated_as_its_file_is_and_no_vote_is_added_twice(arena, saved):
    history = past_votes("heron", "finch", 150, language="English")
    file = saved(history + past_votes("finch", "heron", 9, anony=False))
    tried = arena.corral("import", "votes", file, "--dry-run").stdout
    assert "Votes to add: 150" in tried and "(a new row)" in tried and "not anonymous" in tried
    assert board(arena) == {} and arena.get("/imports")["imports"] == []

    assert imported(arena, file)["voters"] == 150
    assert list(board(arena, "celo_rating").values()) == pytest.approx(ratings_of(file))
    assert (
        board(arena, query="?start_date=2024-05-01T09:00:00&end_date=2024-05-01")["heron_v1"] == 90
    )
    first = arena.get("/votes")["votes"][0]
    assert (first["timestamp"], first["tags"]) == (
        "2024-05-01T08:00:00+00:00",
        {"language": "English"},
    )
    assert arena.sql("SELECT COUNT(*) FROM imported_votes WHERE voter LIKE '%user%'") == "0"
    assert not list(arena.data.glob("uploads/*"))

    # FastChat gives its voters other names in each export.
    later = [
        vote | {"judge": "new" + vote["judge"]} for vote in past_votes("heron", "finch", 60, 100)
    ]
    for again, added in (file, 0), (saved(later, "later.json"), 10):
        assert imported(arena, again)["votes_added"] == added
    # Another server's log, with other votes in the same seconds.
    beside = [vote | {"tstamp": vote["tstamp"] + 0.5} for vote in history[:5]]
    assert imported(arena, saved(beside))["votes_added"] == 5
    arena.restart()
    assert board(arena) == {"heron_v1": 165, "finch_v1": 165}


def test_the_arenas_own_export_holds_both_kinds_of_vote_and_adds_nothing(
    arena, serve, endpoint, saved
):
    deploy_all(arena, endpoint, "ash", "birch")
    fight(arena, ["ash", "birch"], 2)
    imported(arena, saved("left,right,winner,count\nash,oak,a,60\nash,oak,b,20\nash,oak,b,0\n"))
    fight(arena, ["birch", "ash"], 1)
    votes = arena.get("/votes")["votes"]
    assert [(vote["sequence"], vote["count"]) for vote in votes] == [
        (1, 1),
        (2, 1),
        (3, 60),
        (4, 20),
        (5, 1),
    ]
    assert arena.get("/votes?after=3")["votes"] == votes[3:]
    export = saved(arena.corral("export", "votes").stdout, "export.csv")
    assert ratings_of(export) == pytest.approx(list(board(arena, "celo_rating").values()))
    report = imported(arena, export)
    assert (report["votes_added"], report["votes_already_here"], report["import_id"]) == (
        0,
        83,
        None,
    )
    other = serve()
    assert [imported(other, export)["votes_added"] for _ in range(2)] == [83, 0]


def test_an_imported_model_has_a_rank_and_nothing_else(serve, endpoint, saved):
    server = deploy_all(serve({"arena.required_output_tokens": 64}), endpoint, "ash")
    imported(server, saved(past_votes("oak", "ash", 100)))
    oak = server.get("/leaderboard", None)["oak_v1"]
    assert (oak["platform"], oak["rank_best"], oak["model_num_parameters"], oak["thumbs_up"]) == (
        "imported",
        1,
        None,
        0,
    )
    assert server.get("/champion")["submission_id"] == "ash_v1"
    server.post("/competitions", {"competition_id": "cup"})
    refused = [
        (f"/models/oak_v1/{name}", None) for name in ("redeploy", "protect", "promote", "evaluate")
    ]
    refused += [
        ("/models/submit_blend", {"submissions": ["oak_v1", "ash_v1"]}),
        ("/models/oak_v1/chat", HELLO),
        (
            "/replays",
            {"submissions": ["oak_v1", "ash_v1"], "judge": "ash_v1", "conversations": [HELLO]},
        ),
        ("/competitions/cup/enrolled_submission_ids/oak_v1", None),
        ("/feedback/oak_v1", {"user_id": "u", "thumbs_up": True}),
    ]
    for path, body in refused:
        assert server.request("POST", path, body).status_code == 409, path
    assert "imported" in server.corral("export", "submission", "oak_v1", code=2).stderr
    assert "imported" in server.corral("show", "oak_v1").stdout
    assert server.get("/compare?a=oak_v1&b=ash_v1")["verdict"] == "better"


def test_old_votes_neither_retire_a_model_nor_move_the_title_alone(serve, endpoint, saved):
    server = deploy_all(serve({"retirement.keep_best": 1}), endpoint, "ash")
    assert server.get("/champion")["submission_id"] == "ash_v1"
    deploy_all(server, endpoint, "birch")
    imported(server, saved(past_votes("ash", "birch", 2000)))
    assert server.post("/auto_deactivate")["deactivated"] == []
    server.corral("import", "undo", 1)

    imported(server, saved(past_votes("birch", "ash", 2000)))
    assert server.get("/champion")["submission_id"] == "ash_v1"
    fight(server, ["birch", "ash"], 4)
    fight(server, ["ash", "birch"], 6)
    assert server.get("/champion")["submission_id"] == "birch_v1"
    server.corral("import", "undo", 2)
    assert server.get("/champion")["submission_id"] == "ash_v1"


def test_excluding_imported_voters_gives_the_title_back(server, endpoint, saved):
    deploy_all(server, endpoint, "ash")
    assert server.get("/champion")["submission_id"] == "ash_v1"
    deploy_all(server, endpoint, "birch")
    votes = [vote | {"winner": "model_a"} for vote in past_votes("birch", "ash", 60)]
    imported(server, saved(votes))
    strangers = server.get("/voters")["voters"]
    fight(server, ["birch", "ash"], 4)
    fight(server, ["ash", "birch"], 6)
    assert server.get("/champion")["submission_id"] == "birch_v1"
    for one in strangers:
        server.post(f"/voters/{one['voter']}/exclude")
    assert server.get("/champion")["submission_id"] == "ash_v1"


def test_a_wrong_import_is_undone_and_done_again_with_the_right_match(arena, endpoint, saved):
    deploy_all(arena, endpoint, "ash")
    deploy_all(arena, endpoint, "ash")
    file = saved(past_votes("ash", "oak", 20))
    assert "ash_v1, ash_v2" in arena.corral("import", "votes", file).stdout
    imported(arena, saved(past_votes("oak", "elm", 5), "other.json"))
    assert board(arena) == {"ash_v3": 20, "oak_v1": 25, "elm_v1": 5, "ash_v1": 0, "ash_v2": 0}
    thumb = {"user_id": "u", "thumbs_up": True}
    assert "imported" in arena.request("POST", "/feedback/ash_v3", thumb).json()["detail"]
    arena.corral("import", "undo", 1)
    assert board(arena) == {"oak_v1": 5, "elm_v1": 5, "ash_v1": 0, "ash_v2": 0}
    assert arena.sql("SELECT COUNT(*) FROM imported_votes") == "5"
    imported(arena, file, "--match", "ash=ash_v2")
    assert board(arena)["ash_v2"] == 20
    assert arena.get("/votes")["votes"][-1]["sequence"] == 45
    assert "undone" in arena.corral("import", "list").stdout


def test_an_imported_voter_can_be_excluded_and_erased(arena, saved):
    votes = past_votes("oak", "elm", 3, judge="ann", language="es") + past_votes(
        "oak", "elm", 1, 3, language="en"
    )
    imported(arena, saved(votes))
    ann = arena.get("/voters")["voters"][0]
    assert ann["votes"] == 3
    arena.corral("voters", "erase", ann["voter"])
    assert [vote["tags"] for vote in arena.get("/votes")["votes"]] == [
        {},
        {},
        {},
        {"language": "en"},
    ]
    arena.corral("voters", "exclude", ann["voter"])
    assert board(arena)["oak_v1"] == 1


def test_a_model_judges_verdicts_are_rated_apart(server, endpoint, saved):
    deploy_all(server, endpoint, "ash")
    file = saved(
        [{"generator_1": "ash", "generator_2": "oak", "preference": 1.9, "annotator": "gpt4"}] * 30
    )
    report = imported(server, file)
    assert [model["name"] for model in report["judge_ratings"]] == ["oak", "ash"]
    assert board(server) == {"ash_v1": 0} and server.get("/votes")["votes"] == []
    assert imported(server, file)["import_id"] is None


def test_a_file_with_a_fault_or_two_readings_adds_nothing(server, saved, tmp_path):
    header = "left,right,winner,date\n"
    imported(server, saved(header + "x,y,a,\nx,y,b,\n"))
    for rows, cause in [
        ("x,z,a,\n" * 5000 + "x,z,won,\n", "votes.csv, line 5002"),
        ("x,z,a,03/04/2024\n", "is ambiguous"),
        ("x,y,b,\nx,y,b,\n", "--repeats"),
        ("", "has no votes"),
    ]:
        assert (
            cause
            in server.corral("import", "votes", saved(header + rows, "votes.csv"), code=2).stderr
        )
    assert "Cannot read" in server.corral("import", "votes", tmp_path, code=2).stderr
    assert server.request("POST", "/imports?dry_run=True", {"upload_id": "x"}).status_code == 422
    assert board(server) == {"x_v1": 2, "y_v1": 2} and not list(server.data.glob("uploads/*"))
    assert (
        imported(server, saved(header + "x,y,b,\nx,y,b,\n"), "--repeats", "add")["votes_added"] == 2
    )


def test_a_kill_leaves_all_of_an_import_or_none(arena, saved):
    total = 200_000
    file = saved(
        "left,right,winner,tstamp\n" + "".join(f"x,y,a,{1714550401 + i}\n" for i in range(total))
    )
    with subprocess.Popen(
        [CORRAL, "import", "votes", file], env=arena.client_env(), stderr=subprocess.DEVNULL
    ):
        eventually(
            lambda: arena.sql("SELECT MAX(position) FROM imported_votes") not in ("", "None")
        )
        arena.stop(signal.SIGKILL)
    arena.start()
    kept = board(arena).get("x_v1", 0)
    assert kept in (0, total)
    assert imported(arena, file)["votes_added"] == total - kept
    assert board(arena)["x_v1"] == int(arena.sql("SELECT COUNT(*) FROM imported_votes")) == total
