import signal

import pytest

from support.server import HELLO


@pytest.fixture
def keys(serve, endpoint):
    """A server with one submission of Dana's, and keys by their holders."""
    server = serve({"access.allowed_endpoints": f"{endpoint.url}/v1"})
    roles = {"dana": "developer", "eve": "developer", "app": "app"}
    keys = {name: server.new_key(name, role) for name, role in roles.items()}
    server.deploy("good", keys["dana"], **endpoint.fields("good"))
    return server, keys


def send(server, key, **fields):
    body = HELLO | {"user_id": "sam-42", "thumbs_up": True} | fields
    return server.request("POST", "/feedback/good_v1", body, key)


def counts(found):
    return found["thumbs_up"], found["thumbs_down"]


def test_only_the_developer_and_admins_read_what_people_wrote(keys):
    server, key = keys
    send(server, key["app"], text="Charming.")
    openai_style = {
        "messages": [{"role": "assistant", "content": "Bah."}],
        "metadata": {"bot_name": "Ada"},
    }
    private = {"user_id": 7, "thumbs_up": False, "text": "Rude.", "public": False}
    server.post("/feedback/champion", openai_style | private, key["app"])
    server.restart(signal.SIGKILL)

    for stranger in (None, key["eve"], key["app"]):
        seen = server.get("/feedback/good_v1", stranger)
        assert (counts(seen), seen["feedback"]) == ((1, 1), {})
    [own] = server.get("/feedback/good_v1", key["dana"])["feedback"].values()
    assert (own["text"], own["messages"][0]["content"]) == ("Charming.", "Hello! Who are you?")
    assert "sam-42" not in str(own)
    everything = {one["text"]: one for one in server.get("/feedback/good_v1")["feedback"].values()}
    assert everything["Rude."]["messages"][0]["sender"]["name"] == "Ada"
    assert counts(server.get("/leaderboard")["good_v1"]) == (1, 1)


def test_a_second_thumb_for_a_named_conversation_replaces_the_first(keys):
    server, key = keys
    for thumb in (True, True, False):
        send(server, key["app"], conversation_id="chat-1", thumbs_up=thumb)
    send(server, key["app"], conversation_id="chat-1", user_id="someone-else")
    found = server.get("/feedback/good_v1")
    assert (counts(found), len(found["feedback"])) == ((1, 1), 2)


def test_bad_feedback_is_refused_and_much_of_it_comes_in_pages(keys):
    server, key = keys
    long_chat = [{"sender": "Sam", "message": "word " * 50_000}]
    for change, cause in [
        ({"thumbs_up": None}, "thumbs_up"),
        ({"thumbs_up": "yes"}, "thumbs_up"),
        ({"user_id": ""}, "user_id"),
        ({"text": "x" * 10_001}, "text"),
        ({"chat_history": long_chat}, "newest messages"),
        ({"chat_history": [{"sender": "Sam", "message": "", "sent_date": "noon"}]}, "sent_date"),
    ]:
        response = send(server, key["app"], **change)
        assert (response.status_code, cause in response.text) == (422, True), response.text
    assert send(server, key["dana"]).status_code == 403

    for number in range(501):
        send(server, key["app"], text=str(number), user_id=number)
    first = server.get("/feedback/good_v1")
    last = server.get(f"/feedback/good_v1?before={first['next_before']}")
    assert (len(first["feedback"]), counts(first), last["next_before"]) == (500, (501, 0), None)
    assert [one["text"] for one in last["feedback"].values()] == ["0"]


def test_a_page_of_long_conversations_ends_at_four_megabytes(keys):
    server, key = keys
    for _ in range(25):
        send(server, key["app"], chat_history=[{"sender": "Sam", "message": "x" * 190_000}])
    first = server.get("/feedback/good_v1")
    last = server.get(f"/feedback/good_v1?before={first['next_before']}")
    assert (len(first["feedback"]), len(last["feedback"]), last["next_before"]) == (21, 4, None)
