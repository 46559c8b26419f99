"""Stand-in models of known quality, and judges that read that quality from their replies."""

import json
import re

from support.server import eventually
from support.stand_ins import replies_with


def chats(count, start=0):
    return [
        {
            "memory": "Ada is a friendly guide.",
            "bot_name": "Ada",
            "user_name": "Sam",
            "chat_history": [{"sender": "Sam", "message": f"Question {number}?"}],
        }
        for number in range(start, start + count)
    ]


def chats_file(folder, count):
    path = folder / "chats.jsonl"
    path.write_text("".join(json.dumps(one) + "\n" for one in chats(count)))
    return path


def last_message(exchange):
    return exchange.body["messages"][-1]["content"]


def shown(exchange):
    """The two replies in a judge's prompt. The stress check's chats have none."""
    return re.findall(r"<reply_[AB]_\w+>\n(.*?)\n</reply_", last_message(exchange), re.S)


def judging(answer):
    """A judge that gives `answer` the two replies, and bills 1,000 tokens in and 100 out."""

    def respond(exchange):
        text = answer(*shown(exchange)) if shown(exchange) else "Hello."
        usage = {"prompt_tokens": 1000, "completion_tokens": 100}
        exchange.reply(200, {"choices": [{"message": {"content": text}}], "usage": usage})

    return respond


def by_quality(first, second):
    a, b = (int(re.search(r"quality (\d+)", text)[1]) for text in (first, second))
    return f"It is {a} against {b}. [[{'A' if a > b else 'B' if a < b else 'C'}]]"


def deploy_models(server, endpoint, *qualities, key=..., **fields):
    """Returns their ids: q1_v1 for the quality 1."""
    for quality in qualities:
        endpoint.models[f"q{quality}"] = replies_with(f"An answer of quality {quality}.")
    return [
        server.deploy(f"q{one}", key, **endpoint.fields(f"q{one}"), **fields) for one in qualities
    ]


def deploy_judge(server, endpoint, answer=by_quality, name="judge", key=..., **fields):
    endpoint.models[name] = judging(answer)
    return server.deploy(name, key, staged=True, **endpoint.fields(name), **fields)


def ended(server, replay_id, key=...):
    def found():
        replay = server.get(f"/replays/{replay_id}", key)
        return replay if replay["status"] != "running" else None

    return eventually(found)


def replay(server, models, judge, key=..., **fields):
    body = {"submissions": models, "judge": judge} | (fields or {"conversations": chats(12)})
    return ended(server, server.post("/replays", body, key)["replay_id"], key)


def order_of(result):
    assert result["status"] == "done", result["failure"]
    return [row["submission_id"] for row in result["rows"]]
