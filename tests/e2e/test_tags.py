"""What a battle's tags are, and when they go."""

import pytest

from support.battles import deploy_all, vote
from support.server import HELLO, eventually

AUTOMATIC = {"character": "Ada", "depth": "1"}


@pytest.fixture
def arena(server, endpoint):
    return deploy_all(server, endpoint, "new", "old")


def tagged_vote(server, tags, user="u1", **fields):
    vote(server, server.post("/battles", HELLO | {"user_id": user, "tags": tags} | fields), "a")


def stored_tags(server):
    return [one["tags"] for one in server.get("/votes")["votes"]]


def test_a_battle_has_its_apps_tags_and_corrals(arena):
    history = [{"sender": "Sam", "message": "Hi"}, {"sender": "Ada", "message": "Hello"}]
    tagged_vote(arena, {"language": " es ", "paid": True, "age": 30, "none": None})
    tagged_vote(arena, None, chat_history=history * 6)
    assert stored_tags(arena) == [
        AUTOMATIC | {"language": "es", "paid": "true", "age": "30"},
        {"character": "Ada", "depth": "6-20"},
    ]
    refused = arena.request("POST", "/battles", HELLO | {"user_id": 1, "tags": {"a": "x" * 129}})
    assert refused.status_code == 422 and "128 bytes" in refused.text
    for key in (None, arena.new_key("dana", "developer")):
        arena.http.get("/ui/battle")
        assert (
            arena.request("POST", "/battles", HELLO | {"tags": {"a": "b"}}, key).status_code == 403
        )


def test_metadata_that_cannot_be_a_tag_does_not_fail_a_chat(arena):
    metadata = {"bot_name": "Ada", "prompt": "Hi", "language": "es", "a:b": "c"}
    metadata |= {"trace": {"id": 1}, "notes": "x" * 500, "lines": "a\nb"}
    messages = [{"role": "user", "content": "Hola"}]
    chat = {"model": "arena", "n": 2, "user": "u1", "messages": messages, "metadata": metadata}
    vote(arena, {"battle_id": arena.post("/v1/chat/completions", chat)["id"]}, "a")
    assert stored_tags(arena) == [AUTOMATIC | {"language": "es"}]


def test_an_erased_user_leaves_no_tag(arena):
    tagged_vote(arena, {"email": "sam@example.com"}, "sam", bot_name="Sam's secret friend")
    arena.post("/battles", HELLO | {"user_id": "sam", "tags": {"email": "sam@example.com"}})
    tagged_vote(arena, {"language": "es"}, "kim")
    arena.post("/voters/erase", {"user_id": "sam"})
    assert stored_tags(arena) == [{}, AUTOMATIC | {"language": "es"}]
    assert arena.sql("SELECT COUNT(*) FROM battles WHERE tags <> '' OR character_tag <> ''") == "1"


def test_the_character_expires_with_its_conversation(serve, endpoint):
    arena = deploy_all(serve({"retention.conversation_days": 1}), endpoint, "new", "old")
    tagged_vote(arena, {"language": "es"}, "sam")
    arena.sql("UPDATE battles SET created_ms = 5")
    tagged_vote(arena, {}, "kim")
    arena.restart()
    eventually(lambda: "character" not in stored_tags(arena)[0])
    assert stored_tags(arena) == [{"language": "es", "depth": "1"}, AUTOMATIC]
    assert arena.sql("SELECT COUNT(*) FROM battles WHERE character_tag <> ''") == "1"
    arena.post("/voters/erase", {"user_id": "sam"})
    assert stored_tags(arena) == [{}, AUTOMATIC]
