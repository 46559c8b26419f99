"""How the server's costs grow with an arena. docs/reliability.md has the figures."""

import argparse
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from arenas import Arena, add_past, conversation, serving, stand_in
from processes import peak_memory_bytes


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def make_arena(data: Path, url: str, submissions: int, votes: int) -> None:
    with serving(data) as arena:
        arena.deploy_stand_ins(url, 2)
        arena.get("/champion")
    add_past(data, submissions, votes)


def has_saved_standings(data: Path) -> bool:
    with closing(sqlite3.connect(data / "corral.db")) as database:
        return bool(database.execute("SELECT 1 FROM saved_standings").fetchone())


def start(folder: Path, url: str) -> None:
    for votes in (1_000_000, 10_000_000):
        data = folder / str(votes)
        make_arena(data, url, 5000, votes)
        for occasion in ("no saved standings", "saved standings"):
            began = time.perf_counter()
            with serving(data) as arena:
                arena.post("/models/champion/chat", conversation())
                reply_s = time.perf_counter() - began
                arena.http.get("/ui/leaderboard").raise_for_status()
                page_s = time.perf_counter() - began
                arena.get("/compare?a=old_v1&b=old_v2")
                fit_s = time.perf_counter() - began
                while not has_saved_standings(data):
                    time.sleep(0.2)
                memory_mb = peak_memory_bytes(arena.pid) / 1e6
            print(
                f"{votes} votes, {occasion}: the champion replies after {reply_s:.2f} s, the first"
                f" page comes after {page_s:.2f} s, the first fit after {fit_s:.1f} s;"
                f" {memory_mb:.0f} MB"
            )


def print_ratio(name: str, times: list[list[float]]) -> None:
    few, many = (1000 * statistics.median(column) for column in zip(*times, strict=True))
    ratio = statistics.median(large / small for small, large in times)
    print(f"{name}: {few:.1f} ms, then {many:.1f} ms; {ratio:.1f} times as long")


def seconds_to_rate_a_vote(arena: Arena) -> float:
    time.sleep(4)  # a large arena rests after a refit
    battle = arena.post("/battles", conversation() | {"user_id": str(time.time())})

    def vote_and_wait() -> None:
        arena.post(f"/battles/{battle['battle_id']}/vote", {"winner": "a"})
        arena.post("/auto_deactivate?dryrun=true", None)  # it waits for the refit

    return seconds_of(vote_and_wait)


def refit(folder: Path, url: str) -> None:
    with ExitStack() as stack:
        arenas = []
        for submissions in (500, 5000):
            make_arena(folder / str(submissions), url, submissions, 200 * submissions)
            arenas.append(stack.enter_context(serving(folder / str(submissions))))
        time.sleep(20)  # the first fit, and saving it
        refits = [[seconds_to_rate_a_vote(arena) for arena in arenas] for _ in range(7)]
        print_ratio("One vote's refit, from 500 to 5,000 past submissions", refits)

        def compare(arena: Arena, turn: int) -> float:
            return seconds_of(lambda: arena.get(f"/compare?a=old_v{turn}&b=old_v{turn + 300}"))

        print_ratio("A new comparison", [[compare(one, i) for one in arenas] for i in range(1, 22)])


def champion(folder: Path, url: str) -> None:
    with ExitStack() as stack:
        arenas = [stack.enter_context(serving(folder / str(count))) for count in (20, 640)]
        for arena, count in zip(arenas, (20, 640), strict=True):
            arena.deploy_stand_ins(url, count)

        def chats(arena: Arena) -> float:
            chat = conversation()
            post = arena.post
            return (
                seconds_of(lambda: [post("/models/champion/chat", chat) for _ in range(500)]) / 500
            )

        times = [[chats(arena) for arena in arenas] for _ in range(9)]
        print_ratio("A champion chat, from 20 to 640 deployed", times)


def segments(folder: Path, url: str) -> None:
    """Every vote is between the two, and is in three of 47 segments. It has a request's id too."""
    for votes in (20_000, 100_000, 1_000_000):
        data = folder / str(votes)
        make_arena(data, url, 2, votes)
        with closing(sqlite3.connect(data / "corral.db")) as database, database:
            database.execute(
                "UPDATE votes SET character_tag = 'c' || (sequence % 31),"
                " tags = printf(?, sequence / 12 % 4, sequence % 12, sequence)",
                ["\ndepth:%d\nlanguage:%d\nrequest:%d\n"],
            )
        with serving(data) as arena:
            arena.get("/votes")  # waits for the first fit
            compare = partial(arena.get, "/compare?a=old_v1&b=old_v2")
            first_s, again_s = seconds_of(compare), seconds_of(compare)
            count = len(compare()["segments"])
        print(f"{votes} votes, {count} segments: {first_s:.2f} s, then {again_s:.3f} s")


def main() -> None:
    parts = {part.__name__: part for part in (start, refit, champion, segments)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    part = parts[parser.parse_args().part]
    with tempfile.TemporaryDirectory() as folder, stand_in() as url:
        part(Path(folder), url)


if __name__ == "__main__":
    main()
