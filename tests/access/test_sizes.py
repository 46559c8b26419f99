"""Requests at and past each limit, to a server with little memory and processor time to spare."""

import json
import os
import re
import resource
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.server import HELLO

TURN = HELLO | {"user_id": "u", "thumbs_up": True}
SPARE_BYTES = 200 << 20
SPARE_CPU_S = 60


@pytest.fixture
def capped(serve, endpoint):
    """Past either cap an allocation fails, or the server is killed."""
    server = serve(MALLOC_ARENA_MAX=1)
    server.deploy("one", **endpoint.fields("one"))
    server.deploy("lab/tiny", generation_params={"best_of": 1, "max_output_tokens": 2})
    process = Path(f"/proc/{server.process.pid}")
    size = int(re.search(r"VmSize:\s*(\d+)", (process / "status").read_text())[1]) << 10
    ticks = sum(map(int, (process / "stat").read_text().split()[13:15]))
    caps = {
        resource.RLIMIT_AS: size + SPARE_BYTES,
        resource.RLIMIT_CPU: ticks // os.sysconf("SC_CLK_TCK") + SPARE_CPU_S,
    }
    for kind, cap in caps.items():
        resource.prlimit(server.process.pid, kind, (cap, cap))
    return server


def history(count, text, sender="Sam"):
    return {"chat_history": [{"sender": sender, "message": text}] * count}


def as_openai(turn):
    messages = [{"role": "user", "content": one["message"]} for one in turn["chat_history"]]
    system = {"role": "system", "content": turn["memory"] + turn["prompt"]}
    names = {"bot_name": turn["bot_name"], "user_name": turn["chat_history"][0]["sender"]}
    return {"model": "one_v1", "messages": [system, *messages], "metadata": names}


def test_the_largest_conversations_are_answered(capped):
    for change in (history(10_000, "word " * 19), history(1, "é," * 333_000)):
        capped.post("/battles", TURN | change | {"memory": "m" * 200_000, "user_id": "u" * 256})


def test_every_route_refuses_a_conversation_past_a_limit(capped):
    for change, words in [
        (history(10_001, "Hi"), "10000 messages"),
        (history(2, "x" * 500_000), "1.0 MB"),
        ({"memory": "m" * 100_000, "prompt": "p" * 100_001}, "200 kB"),
        ({"bot_name": "n" * 101}, "100 bytes"),
        (history(1, "Hi", sender="n" * 101), "100 bytes"),
    ]:
        turn = TURN | change
        for path, body in [
            ("/battles", turn),
            ("/models/one_v1/chat", turn),
            ("/feedback/one_v1", turn),
            ("/judge", turn | {"reply": ""}),
            ("/ui/preview", {"conversation": turn}),
            ("/v1/chat/completions", as_openai(turn)),
        ]:
            reply = capped.request("POST", path, body)
            assert reply.status_code in (400, 422) and words in reply.text, (path, reply.text)
    assert "256 bytes" in capped.request("POST", "/battles", TURN | {"user_id": "u" * 257}).text
    capped.request("GET", "/", key=None)
    assert "100 kB" in capped.request("POST", "/battles", history(1, "x" * 100_000), None).text
    assert capped.get("/conversations")["conversations"] == []


def test_a_body_that_is_too_large_or_would_swell_is_refused(capped):
    def send(body):
        return capped.http.post(
            "/battles", content=body, headers={"Authorization": f"Bearer {capped.key}"}
        )

    swelling = json.dumps({"chat_history": [{}] * 1_300_000}, separators=(",", ":"))
    with ThreadPoolExecutor(8) as pool:
        for reply in pool.map(send, [swelling] * 16):
            assert (reply.status_code, "100000 values" in reply.text) == (422, True), reply.text
    reply = send(b" " * (5 << 20))
    assert (reply.status_code, "4.2 MB" in reply.text) == (413, True)
    capped.post("/battles", TURN)
