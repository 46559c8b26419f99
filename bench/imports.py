"""Imports a million votes twice, and undoes that. docs/vote-files.md has the figures."""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

from arenas import ADMIN_KEY, SETTINGS, Arena, conversation, serving, stand_in
from processes import CORRAL, peak_memory_bytes


def write_history(path: Path) -> None:
    draw = random.Random(1)
    with path.open("w") as file:
        for i in range(1_000_000):
            a, b = draw.sample(range(129), 2)
            vote = {
                "model_a": f"model-{a}",
                "model_b": f"model-{b}",
                "winner": draw.choice(["model_a", "model_b", "tie"]),
                "judge": f"arena_user_{draw.randrange(200_000)}",
                "anony": True,
                "language": draw.choice(["English", "Spanish"]),
                "tstamp": 1714550400.25 + 7 * i,
            }
            print(json.dumps(vote), file=file)


def time_among_battles(arena: Arena, *words: str) -> None:
    env = os.environ | {"CORRAL_URL": str(arena.http.base_url), "CORRAL_KEY": ADMIN_KEY}
    start, slowest_s = time.perf_counter(), 0.0
    with subprocess.Popen(
        [str(CORRAL), "import", *words], env=env, stdout=subprocess.DEVNULL
    ) as command:
        while command.poll() is None:
            opened = time.perf_counter()
            battle = arena.post("/battles", conversation() | {"user_id": str(opened)})
            arena.post(f"/battles/{battle['battle_id']}/vote", {"winner": "a"})
            slowest_s = max(slowest_s, time.perf_counter() - opened)
            time.sleep(0.1)
    if command.returncode != 0:
        raise SystemExit("The command failed.")
    print(
        f"import {words[0]}: {time.perf_counter() - start:.1f} s; slowest battle and vote"
        f" {slowest_s:.2f} s; the server's peak so far {peak_memory_bytes(arena.pid) / 1e6:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", default="", help="an empty PostgreSQL database's URL")
    settings = SETTINGS | {"database.url": parser.parse_args().database}
    with tempfile.TemporaryDirectory() as folder, stand_in() as url:
        history = Path(folder, "battles.jsonl")
        write_history(history)
        with serving(Path(folder, "data"), settings) as arena:
            arena.deploy_stand_ins(url, 2)
            for words in ("votes", str(history)), ("votes", str(history)), ("undo", "1"):
                time_among_battles(arena, *words)


if __name__ == "__main__":
    main()
