"""Battles between stand-in endpoints, whose replies tell a test which side is which."""

import itertools

from support.server import HELLO

PEOPLE = (f"person-{number}" for number in itertools.count())


def open_battle(server, key=..., user="u1"):
    return server.post("/battles", HELLO | {"user_id": user}, key)


def vote(server, battle, winner, key=...):
    return server.request("POST", f"/battles/{battle['battle_id']}/vote", {"winner": winner}, key)


def side_of(battle, name):
    return next(side for side, reply in battle["replies"].items() if name in reply)


def fight(server, order, count=1, user=None):
    """The first in `order` wins. Each battle has a new voter, unless one is named."""
    for _ in range(count):
        battle = open_battle(server, user=user or next(PEOPLE))
        present = [
            name for name in order if any(name in text for text in battle["replies"].values())
        ]
        assert vote(server, battle, side_of(battle, present[0])).status_code == 200


def deploy_all(server, endpoint, *names):
    for name in names:
        server.deploy(name, **endpoint.fields(name))
    return server
