"""Chai's own client, unchanged but for its three addresses."""

import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from support import chai_client, pypi
from support.battles import deploy_all
from support.paths import BUILD
from support.server import HELLO

SUBMIT_AND_CHAT = """
import io, sys
from chai_guanaco.formatters import VicunaFormatter

sys.stdin = io.StringIO(KEY + "\\naccept\\nWho are you?\\nAnd then?\\nexit\\n")
chai.developer_login()
params = dict(temperature=0.9, top_k=20, stopping_words=["\\n"], max_output_tokens=4, best_of=2)
body = dict(model_repo="lab/tiny", model_name="Tiny", generation_params=params)
submission = chai.ModelSubmitter(verbose=True).submit(body | dict(formatter=VicunaFormatter()))
assert chai.get_my_submissions() == {submission: "deployed"}
chai.SubmissionChatbot(submission).chat("leo", show_model_input=True)
try:
    chai.submit.submit_model(body | dict(function="def reply(state): ..."))
except AssertionError as refusal:
    print(refusal)
"""

READ_AND_RETIRE = """
import json

feedback = chai.get_feedback("lab-tiny_v1")
feedback.sample()
chai.display_leaderboard(developer_key=KEY, max_workers=1)
board = chai.get_leaderboard(max_workers=1).set_index("submission_id")
assert sorted(chai.get_leaderboard(developer_key=None, max_workers=1).thumbs_up) == [0, 1, 100]
chai.deactivate_model("lab-tiny_v1")
assert chai.get_my_submissions() == {"lab-tiny_v1": "inactive"}
chai.submit.teardown_model("lab-tiny_v1")
print(json.dumps([feedback.df.to_dict("records"), json.loads(board.to_json(orient="index"))]))
"""


@pytest.fixture(scope="module")
def packages():
    return pypi.install(BUILD / "chai-client", chai_client.PACKAGES)


def timed_chat(chance):
    """Sam types five characters a second, after thinking for a few."""
    time = datetime(2026, 1, 1, tzinfo=UTC)
    history = []
    for sender in ("Ada", "Sam", "Ada", "Sam"):
        message = "word!" * chance.randrange(1, 40)
        time += timedelta(seconds=len(message) // 5 + 3)
        history.append({"sender": sender, "message": message, "sent_date": time.isoformat()})
    return HELLO | {"chat_history": history}


def test_its_process_can_reach_only_the_server(packages, server, endpoint, tmp_path):
    code = f"chai.utils.BASE_URL = {endpoint.url!r}; chai.get_my_submissions('key')"
    with pytest.raises(AssertionError, match="tried to reach"):
        chai_client.run(packages, server, tmp_path, code)
    assert endpoint.requests == []


def test_it_submits_chats_reads_the_results_and_deactivates(packages, server, endpoint, tmp_path):
    deploy_all(server, endpoint, "rival")
    key = server.new_key("dana", "developer")

    def run(code):
        return chai_client.run(packages, server, tmp_path, f"KEY = {key!r}\n{code}")

    printed = run(SUBMIT_AND_CHAT)
    assert "Model successfully deployed!" in printed
    assert ":INFO:lab-tiny_v1 status is now deployed" in printed
    assert "### Instruction:" in printed and "You: And then?\n### Response:" in printed
    assert "runs no submitted code" in printed

    chance = random.Random(0)
    for number in range(150):  # the fewest with which the client shows a row
        thumb = {"user_id": number, "thumbs_up": number % 3 > 0, "text": f"Comment {number}"}
        server.post("/feedback/lab-tiny_v1", timed_chat(chance) | thumb)
    server.post("/feedback/rival_v1", HELLO | {"user_id": 1, "thumbs_up": True})
    server.corral("import", "votes", "/dev/stdin", stdin="left,right,winner\noak,rival_v1,a\n")
    printed = run(READ_AND_RETIRE)
    assert "### Conversation ###" in printed and "Tiny" in printed.split("Leaderboard:")[1]
    rows, board = json.loads(printed.splitlines()[-1])
    assert (
        len({row["user_id"] for row in rows}) == 150 and len({row["bot_id"] for row in rows}) == 1
    )
    assert rows[0]["conversation"].startswith("Ada: word!")
    assert board["lab-tiny_v1"]["thumbs_up_ratio"] == pytest.approx(2 / 3)
    assert board["lab-tiny_v1"]["user_writing_speed"] == pytest.approx(5)
    assert (board["rival_v1"]["thumbs_up"], board["rival_v1"]["total_feedback_count"]) == (1, None)
    assert server.get("/models/lab-tiny_v1")["status"] == "torndown"
