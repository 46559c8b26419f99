"""A long chat takes space in proportion to its text, and reads back whole wherever it is copied."""

import json
import random
import shutil
import sqlite3
import string
from contextlib import closing

import pytest

from support.battles import deploy_all, vote
from support.providers import send_message
from support.server import corral

WORDS = random.Random(1)


def words(length):
    return "".join(WORDS.choices(string.ascii_lowercase, k=length))


def chat(server, endpoint, turns):
    """Each turn is a battle with a vote. Returns the last history that was sent."""
    endpoint.answer = lambda exchange: send_message(exchange, {"content": words(300)})
    history = []
    for turn in range(turns):
        history.append({"sender": "Sam", "message": words(168)})
        body = {"user_id": "sam", "bot_name": "Ada", "user_name": "Sam", "chat_history": history}
        battle = server.post("/battles", body)
        side = "ab"[turn % 2]
        assert vote(server, battle, side).status_code == 200
        history.append({"sender": "Ada", "message": battle["replies"][side]})
    return history[:-1]


def database_bytes(server):
    if server.database_url:
        # Without its catalogue, which grows whenever it happens to gather statistics.
        return int(server.sql("SELECT SUM(pg_total_relation_size(relid)) FROM pg_stat_user_tables"))
    with closing(sqlite3.connect(server.data / "corral.db")) as database:
        size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return database.execute(size).fetchone()[0]


def histories(server):
    lines = server.corral("export", "conversations").stdout.splitlines()
    return sorted((json.loads(line)["chat_history"] for line in lines), key=len)


@pytest.fixture(params=["sqlite", "postgresql"])
def arena(serve, endpoint, request):
    url = ""
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
    return deploy_all(serve({"database.url": url}), endpoint, "one", "two")


def test_a_chat_of_600_turns_takes_under_five_times_its_text(arena, endpoint):
    arena.get("/champion")  # the first title's pages are no part of the chat
    before = database_bytes(arena)
    text_bytes = sum(len(one["message"]) for one in chat(arena, endpoint, 600))
    assert text_bytes > 280_000
    assert database_bytes(arena) - before < 5 * text_bytes
    assert arena.post("/voters/erase", {"user_id": "sam"})["battles"] == 600
    assert arena.sql("SELECT COUNT(*) FROM battle_texts") == "0"


def test_a_chat_is_whole_in_a_backup_and_after_a_move_to_postgresql(
    arena, endpoint, serve, postgres, tmp_path
):
    history = chat(arena, endpoint, 12)
    sent = [history[:length] for length in range(1, 24, 2)]
    assert arena.sql("SELECT COUNT(*) FROM battle_texts WHERE base = ''") == "1"
    backup = tmp_path / "backup"
    corral("backup", backup, "--data", arena.data, "--set", f"database.url={arena.database_url}")

    restored = serve({"database.url": ""})
    restored.stop()
    shutil.rmtree(restored.data)
    shutil.copytree(backup, restored.data)
    restored.start()
    assert histories(restored) == sent
    restored.stop()
    moved = ["--set", f"database.url={postgres.new_database()}"]
    corral("migrate", "--data", restored.data, *moved)
    restored.command += moved
    restored.start()
    assert histories(restored) == sent
