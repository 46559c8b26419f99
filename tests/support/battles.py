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


def past_votes(winner, loser, count, start=0, **more):
    """As FastChat writes them, each by another voter. Every fifth goes the other way."""
    return [
        {"model_a": winner, "model_b": loser, "winner": "model_b" if i % 5 == 4 else "model_a"}
        | {"judge": f"arena_user_{i}", "anony": True, "tstamp": 1714550400.25 + 60 * i}
        | more
        for i in range(start, start + count)
    ]


def fight_tagged(server, tags, wins, losses, name="new", **fields):
    """Between two models, with a new voter each time. `name` wins so many, and loses so many."""
    for is_win in [True] * wins + [False] * losses:
        battle = server.post("/battles", HELLO | {"user_id": next(PEOPLE), "tags": tags} | fields)
        side = side_of(battle, name)
        assert vote(server, battle, side if is_win else {"a": "b", "b": "a"}[side]).is_success


def better_except_in_spanish(server):
    """The model `new` wins 61% in English and 22% in Spanish, which is better overall."""
    fight_tagged(server, {"language": "en"}, 427, 273)
    fight_tagged(server, {"language": "es"}, 18, 64)
