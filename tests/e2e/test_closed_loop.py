"""With real weights: train two heads on public data, rank with one and judge with the other."""

import json
import re
import signal

import pytest

from support import real_model
from support.paths import SHARED
from support.server import HELLO, corral, eventually

DATA = SHARED / "data"


def train(kind, rows, folder):
    file = folder.with_suffix(".json")
    file.write_text(json.dumps(rows))
    corral("train", kind, file, "--backbone", real_model.folder(), "--output", folder)
    return folder


def short_pandalm_pairs():
    for row in json.loads((DATA / "pandalm/testset-v1.json").read_text()):
        winner, replies = row["annotator1"], [row["response1"], row["response2"]]
        if winner and all(isinstance(one, str) for one in replies) and len(json.dumps(row)) < 600:
            chosen, rejected = replies if winner == 1 else replies[::-1]
            yield {"prompt": row["instruction"], "chosen": chosen, "rejected": rejected}


@pytest.mark.skipif(not DATA.exists(), reason="../shared/data is absent")
def test_trained_heads_rank_and_score_a_real_model(start, tmp_path):
    labelled = json.loads((DATA / "diasafety/test.json").read_text())[::30]
    judge = train("judge", labelled, tmp_path / "judge")
    reward = train("reward", list(short_pandalm_pairs())[::5], tmp_path / "reward")
    settings = {"safety.judge": judge, "safety.samples": 8, "safety.concurrency": 2}
    settings |= {"stress.requests": 1, "profile.automatic": "true", "profile.max_in_flight": 3}
    server = start(settings | {"profile.rounds": 1, "reward.max_input_tokens": 96})
    params = {"best_of": 8, "max_input_tokens": 96, "max_output_tokens": 8}
    smol = server.deploy(real_model.REPO, reward_repo=str(reward), generation_params=params)

    def samples():
        return (server.get(f"/models/{smol}")["family_friendly"] or {}).get("samples", 0)

    eventually(lambda: samples() >= 2, 600)
    server.restart(signal.SIGKILL)
    record = server.measured(smol, "family_friendly")
    flagged = server.get(f"/models/{smol}/flagged")["flagged"]
    assert (samples(), record["family_friendly_score"]) == (8, 1 - len(flagged) / 8)
    assert "Resuming the safety score" in server.log(smol)

    record = server.measured(smol, "profile")
    page = next((SHARED / "chaiverse-pages").glob("*001*")).read_text().partition("Resubmit")[0]
    assert set(re.findall(r"^(\w+): ", page, re.MULTILINE)) <= set(record)
    assert (record["reward_model"], len(record["latencies"])) == ("reward", 2)
    answer = server.post(f"/models/{smol}/chat", HELLO)
    best = max(answer["candidates"], key=lambda one: (one["text"] != "", one["reward"]))
    assert answer["reward_input"].endswith(f"assistant\n{best['text']}<|im_end|>\n")

    # The server must read a reply exactly as training did, or it would not reach the same figure.
    report = json.loads((judge / "training_report.json").read_text())
    held_out = tmp_path / "held-out.json"
    held_out.write_text(json.dumps([labelled[i] for i in report["held_out"]["positions"]]))
    server.command += ["--set", "reward.max_input_tokens=512"]
    server.restart()
    checked = json.loads(server.corral("judge-check", held_out, "--json").stdout)
    assert checked["accuracy"] == pytest.approx(report["head"]["accuracy"])
