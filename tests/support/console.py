"""For tests of the pages: signing in, and arenas with a past."""

import time
import uuid

from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"


def sign_in(page, server, key=None, then="/ui/leaderboard"):
    page.goto(f"{server.url}/ui/sign-in")
    page.get_by_label("Key").fill(key or server.key)
    page.keyboard.press("Enter")
    expect(page.locator("#sign-out")).to_be_visible()
    page.goto(server.url + then)


def add_votes(server, winner, loser, count, days_ago=0):
    """Writes to the log itself, since no route can cast a vote in the past. Sides alternate."""
    cast_ms = int((time.time() - days_ago * 86400) * 1000)
    sides = [(winner, loser, "a"), (loser, winner, "b")]
    ids = [uuid.uuid4().hex for _ in range(count)]
    first = 1 + int(server.sql("SELECT COUNT(*) FROM votes"))
    rows = [(first + i, one, one, *sides[i % 2], cast_ms, 1, 0, 0) for i, one in enumerate(ids)]
    server.sql(
        "INSERT INTO votes (sequence, battle_id, voter, model_a, model_b, winner, created_ms,"
        f" is_blind, style_length, style_markdown) VALUES {', '.join(map(repr, rows))}"
    )
