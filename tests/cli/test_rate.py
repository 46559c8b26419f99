"""`corral rate`, as a user runs it, and against ratings that others published."""

import csv
import io
import json
import math
import subprocess

import pytest

from support.paths import CORRAL, SHARED

DATA = SHARED / "data"
needs_data = pytest.mark.skipif(not DATA.exists(), reason=f"{DATA} is absent")
HEADER = "model_a,model_b,winner,count\n"


def rate(votes, *flags):
    command = [CORRAL, "rate", *flags, "/dev/stdin"]
    return subprocess.run(command, input=votes, capture_output=True, text=True, timeout=60)


def models(votes, *flags):
    result = rate(votes, "--json", *flags)
    assert result.returncode == 0, result.stderr
    return {row["model"]: row for row in json.loads(result.stdout)["models"]}


def read_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def largest_difference(ours, theirs):
    assert ours.keys() == theirs.keys()
    shift = 1000 - sum(theirs.values()) / len(theirs)
    return max(abs(ours[name]["rating"] - theirs[name] - shift) for name in ours)


def arena_votes():
    counts = json.loads((DATA / "chatbot-arena/chatbotarena_20240814.json").read_text())
    names = counts["models"]
    return HEADER + "".join(
        f"{names[a]},{names[b]},{winner},{count}\n"
        for (a, b), outcomes in zip(counts["X"], counts["Y"], strict=True)
        for winner, count in zip(["a", "b", "tie", "both_bad"], outcomes, strict=True)
    )


@needs_data
def test_llmfao_matches_evalica():
    published = {
        row["item"]: 400 * math.log10(float(row["score"]))
        for row in read_rows(DATA / "llmfao/evalica-published-scores.csv")
        if row["algorithm"] == "bradley_terry"
    }
    ours = models((DATA / "llmfao/crowd-comparisons.csv").read_text(), "--no-prior")
    assert largest_difference(ours, published) <= 0.05


@needs_data
def test_chatbot_arena_matches_arena_rank():
    rows = read_rows(DATA / "chatbot-arena/arena-rank-output.csv")
    published = {row["competitors"]: float(row["ratings"]) for row in rows}
    ours = models(arena_votes(), "--no-prior")
    assert sum(row["num_battles"] for row in ours.values()) == 2 * 1_670_250
    assert largest_difference(ours, published) <= 0.5


@needs_data
def test_a_newcomer_among_many_votes_is_still_uncertain():
    new = models(arena_votes() + "new,claude-1,a,5\nnew,claude-1,b,5\n")["new"]
    assert new["rating_upper"] - new["rating"] == pytest.approx(200, abs=25)


def test_json_and_csv_agree_and_put_the_best_first():
    votes = HEADER + 'weak,"a=1, ""b""",b,600\nweak,"a=1, ""b""",a,400\n'
    flags = ["--no-prior", "--anchor", 'a=1, "b"=-50']
    best, worst = models(votes, *flags).values()
    assert (best["model"], best["rating"], best["rank_worst"]) == ('a=1, "b"', -50, 1)
    assert worst["rating"] == pytest.approx(-50 - 400 * math.log10(1.5))
    first = next(csv.DictReader(io.StringIO(rate(votes, "--csv", *flags).stdout)))
    assert first.pop("model") == best.pop("model")
    assert {name: float(cell) for name, cell in first.items()} == pytest.approx(best, abs=0.001)


def test_the_table_says_that_groups_are_not_comparable():
    table = rate(HEADER + "A,B,model_a,3\nA,B,model_b,1\nC,D,model_a,3\nC,D,model_b,1\n").stdout
    heading, first, second = table.split("\n\n")
    assert "not comparable" in heading
    assert [line.split()[:2] for line in first.splitlines()[2:]] == [["1-2", "A"], ["1-2", "B"]]
    assert second.startswith("Group 2")


def test_an_export_takes_the_live_leaderboards_options():
    votes = "battle_id,timestamp,model_a,model_b,winner,voter\n" + "".join(
        f"{i},2025-07-08T12:26:19+00:00,x,y,{'ab'[i % 2]},v{i}\n" for i in range(100)
    )
    votes += "0,,x,y,model_a,fan\n" * 50 + "0,,z,y,model_a,other\n"
    rated = models(votes, "--voter-cap", "5", "--reference", "x", "--reference", "y")
    assert rated["x"]["rating"] == pytest.approx(1008.2, abs=0.1)
    assert rated["y"]["rating"] == pytest.approx(991.8, abs=0.1)


def test_the_first_shown_advantage_is_reported():
    votes = HEADER + "x,y,a,600\nx,y,b,400\ny,x,a,600\ny,x,b,400\n"
    assert "shown first is worth 70.4 points" in rate(votes, "--first-shown").stdout
    advantage = json.loads(rate(votes, "--first-shown", "--json").stdout)["first_shown_advantage"]
    assert 50 < advantage["lower"] < advantage["points"] < advantage["upper"] < 90


def test_surprises_are_noted():
    notes = rate(HEADER + "x,X,a,1\nx,x,a,2\n").stderr
    assert "met itself: 2" in notes
    assert "differ only in letter case" in notes


@pytest.mark.parametrize(
    ("rows", "flags", "cause"),
    [
        ("x,y,a,1\nx,y,model_c,1\n", [], "line 3: the winner 'model_c' is not known"),
        ("", [], "has no votes"),
        ("x,y,a,1\n", ["--no-prior"], "y never beat or tied with x"),
        ("x,y,a,1\n", ["--anchor", "x"], "must be NAME=RATING"),
        ("x,y,a,1\n", ["--anchor", "x=nan"], "must be a number"),
        ("x,y,a,1\n", ["--anchor", "z=1"], "'z' has no votes"),
        ("x,y,a,1\n", ["--reference", "z"], "'z' has no votes"),
        ("x,y,a,1\n", ["--json", "--csv"], "not both"),
    ],
)
def test_a_refusal_exits_2_with_its_cause(rows, flags, cause):
    result = rate(HEADER + rows, *flags)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
