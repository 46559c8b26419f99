"""Who reads what people wrote, and how it is erased."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
from playwright.sync_api import expect

from support.battles import deploy_all, vote
from support.server import HELLO, eventually


def said(text):
    return HELLO | {"chat_history": [{"sender": "Sam", "message": text}]}


def talk(server, key, user, text):
    """A battle that gets a vote, one that does not, and a thumb."""
    turn = said(text) | {"user_id": user}
    assert vote(server, server.post("/battles", turn, key), "a", key).status_code == 200
    server.post("/battles", turn, key)
    server.post("/feedback/one_v1", turn | {"thumbs_up": True, "text": text}, key)


def readable(server, key=...):
    paths = ["/preferences", "/conversations", "/votes", "/leaderboard", "/ui/leaderboard"]
    paths += ["/feedback/one_v1", "/models/one_v1", "/ui/compare?a=one_v1&b=two_v1"]
    paths += [f"/ui/submissions/one_v1{tail}" for tail in ("", "/battles", "/log")]
    replies = {path: server.request("GET", path, key=key) for path in paths}
    assert all(reply.status_code < 500 for reply in replies.values())
    return {path: reply.text for path, reply in replies.items()}


def holds(server, text):
    """Whether the text is in a table, or with SQLite anywhere in its files."""
    if not server.database_url:
        return any(text.encode() in file.read_bytes() for file in server.data.glob("corral.db*"))
    tables = ("battle_texts", "feedback_texts")
    return any(text in server.sql(f"SELECT * FROM {table}") for table in tables)


def results(server):
    votes = [vote | {"tags": None} for vote in server.get("/votes")["votes"]]
    return server.get("/leaderboard"), votes


@pytest.fixture
def arena(server, endpoint):
    return deploy_all(server, endpoint, "one", "two")


@pytest.fixture
def visitor(arena):
    """Makes clients that have no key, a cookie of their own, and the same address."""
    with ExitStack() as stack:

        def arrive():
            client = stack.enter_context(httpx.Client(base_url=arena.url, trust_env=False))
            client.get("/").raise_for_status()
            return client

        yield arrive


def opened(client, body):
    """The path at which to vote on a new battle."""
    battle = client.post("/battles", json=body).raise_for_status().json()
    return f"/battles/{battle['battle_id']}/vote"


def test_only_the_models_developers_and_admins_read_a_conversation(serve, endpoint):
    server = serve({"access.allowed_endpoints": endpoint.url, "access.public_logs": "true"})
    dana, eve = (server.new_key(name, "developer") for name in ("dana", "eve"))
    app = server.new_key("app", "app")
    server.deploy("one", dana, **endpoint.fields("one"))
    server.deploy("two", **endpoint.fields("two"))
    talk(server, app, "sam-42", "My own words.")

    def places(key):
        return {path for path, text in readable(server, key).items() if "My own words" in text}

    assert places(None) == places(app) == places(eve) == set()
    pages = {"/ui/submissions/one_v1", "/ui/submissions/one_v1/battles"}
    assert places(dana) == pages | {"/feedback/one_v1"}
    assert places(server.key) == places(dana) | {"/preferences", "/conversations"}
    assert "My own words" not in server.output()
    assert "sam-42" not in str(readable(server)) and not holds(server, "sam-42")


@pytest.mark.parametrize("asker", ["the app", "an admin, by id", "an admin, by pseudonym"])
def test_a_voters_words_are_erased_and_their_votes_still_count(arena, asker):
    app, rival = (arena.new_key(name, "app") for name in ("chat-app", "rival"))
    talk(arena, app, "sam", "Forget me.")
    [sam] = arena.get("/voters")["voters"]
    talk(arena, app, "kim", "Keep me.")
    talk(arena, rival, "sam", "Another Sam.")
    before = results(arena)
    assert holds(arena, "Forget me")
    arena.corral("voters", "erase", "--user-id", "sam", "--app", "chat-app", key=rival, code=2)
    assert "pseudonym" in arena.corral("voters", "erase", "sam", code=2).stderr

    key, *arguments = {
        "the app": [app, "--user-id", "sam"],
        "an admin, by id": [arena.key, "--user-id", "sam", "--app", "chat-app"],
        "an admin, by pseudonym": [arena.key, sam["voter"]],
    }[asker]
    erased = json.loads(arena.corral("voters", "erase", *arguments, "--json", key=key).stdout)
    assert erased == {"voter": sam["voter"], "battles": 2, "feedback": 1}
    assert not holds(arena, "Forget me")
    assert "0 battles" in arena.corral("voters", "erase", *arguments, key=key).stdout

    arena.restart(signal.SIGKILL)
    assert results(arena) == before
    shown = readable(arena)
    assert "Forget me" not in str(shown) and "not stored" in shown["/ui/submissions/one_v1/battles"]
    for export in ("preferences", "conversations"):
        lines = arena.corral("export", export).stdout
        assert (len(lines.splitlines()), "Keep me" in lines, "Another Sam" in lines) == (2, 1, 1)


def test_a_voter_with_more_than_one_batch_is_erased_whole(arena):
    turns = [said("<talker>") | {"user_id": "talker"}] * 250
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda turn: arena.post("/battles", turn), turns))
    count = "SELECT COUNT(*) FROM battle_texts"
    assert arena.sql(count) == "250"
    assert arena.post("/voters/erase", {"user_id": "talker"})["battles"] == 250
    assert arena.sql(count) == "0"


def test_conversations_go_once_they_are_older_than_the_operator_allows(arena):
    def grow_old(days):
        for table in ("battles", "feedback"):
            arena.sql(f"UPDATE {table} SET created_ms = created_ms - {days * 86_400_000}")

    with ThreadPoolExecutor(4) as pool:  # more than one batch
        list(pool.map(lambda user: talk(arena, arena.key, user, "Long ago."), range(120)))
    grow_old(2)
    talk(arena, arena.key, "kim", "Last month.")
    grow_old(29)
    before = results(arena)
    arena.command += ["--set", "retention.conversation_days=30"]
    arena.restart()
    eventually(lambda: not holds(arena, "Long ago"), 60)
    assert results(arena) == before
    assert all(
        "Last month" in readable(arena)[path] for path in ("/preferences", "/feedback/one_v1")
    )
    assert "stored for 30 days" in arena.request("GET", "/").text


def test_a_voter_erases_their_own_on_the_battle_page(arena, page):
    talk(arena, arena.key, "kim", "Keep me.")
    page.goto(arena.url)
    page.get_by_label("Your message").fill("Forget me.")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="A is better").click()
    expect(page.locator(".reveal")).to_be_visible()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Erase my conversations").click()
    expect(page.locator("#erased")).to_have_text("Erased the text of 1 battle.")
    assert (holds(arena, "Forget me"), holds(arena, "Keep me")) == (False, True)
    assert len(arena.get("/votes")["votes"]) == 2
    assert "Forget me" not in page.content() + page.evaluate("JSON.stringify(sessionStorage)")


def test_a_visitor_erases_their_own_battles_and_an_admin_all_from_the_address(arena, visitor):
    ann, bo = visitor(), visitor()
    for client, text in ((ann, "Forget Ann."), (bo, "Keep Bo."), (ann, "Forget Ann again.")):
        client.post(opened(client, said(text)), json={"winner": "a"}).raise_for_status()
    [office] = arena.get("/voters")["voters"]
    assert ann.post("/voters/erase").json()["battles"] == 2
    assert (holds(arena, "Forget Ann"), holds(arena, "Keep Bo")) == (False, True)
    opened(ann, said("Ann is back."))
    assert "2 battles" in arena.corral("voters", "erase", office["voter"]).stdout
    assert (holds(arena, "Ann is back"), holds(arena, "Keep Bo")) == (False, False)


def test_unvoted_battles_of_one_address_are_bounded_and_expire(arena, visitor):
    person, flooder = visitor(), visitor()
    winner = {"winner": "a"}
    person.post(opened(person, said("Voted on.")), json=winner).raise_for_status()
    of_app = arena.post("/battles", said("From an app.") | {"user_id": "kim"})
    paths = [opened(flooder, said(f"Flood {n}. " + "x" * 90_000)) for n in range(40)]
    assert int(arena.sql("SELECT SUM(length(conversation)) FROM battle_texts")) < 2_000_000
    assert flooder.post(paths[0], json=winner).status_code == 404
    assert flooder.post(paths[-20], json=winner).status_code == 200

    arena.sql("UPDATE keyless_battles SET created_ms = created_ms - 86400000")
    waiting = opened(person, said("Still reading."))
    arena.restart()
    eventually(lambda: arena.sql("SELECT COUNT(*) FROM battles") == "4", 60)
    eventually(lambda: not holds(arena, "Flood 39"), 60)
    assert person.post(f"{arena.url}{waiting}", json=winner).status_code == 200
    assert vote(arena, of_app, "a").status_code == 200
    assert all(text in readable(arena)["/preferences"] for text in ("Voted on", "Flood 20"))


def test_the_battle_page_offers_a_message_again_if_its_battle_was_dropped(arena, page, visitor):
    page.goto(arena.url)
    page.get_by_label("Your message").fill("Good morning.")
    page.keyboard.press("Enter")
    expect(page.locator("#ballot")).to_be_visible()
    neighbour = visitor()
    for _ in range(25):
        opened(neighbour, said("x" * 90_000))
    page.get_by_role("button", name="A is better").click()
    expect(page.locator("#problem")).to_contain_text("no such battle")
    expect(page.get_by_label("Your message")).to_have_value("Good morning.")
    page.get_by_label("Your message").press("Enter")
    page.get_by_role("button", name="A is better").click()
    expect(page.locator(".reveal")).to_be_visible()
