"""What a running experiment costs. docs/experiments.md has the figures."""

import argparse
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from arenas import Arena, conversation, report_of, serving, stand_in
from timings import Timings

CHAT = {
    "model": "champion",
    "messages": [
        {"role": "user" if one["sender"] == "Sam" else "assistant", "content": one["message"]}
        for one in conversation()["chat_history"]
    ],
}


def open_arena(stack: ExitStack, data: Path, url: str) -> Arena:
    arena = stack.enter_context(serving(data))
    arena.deploy_stand_ins(url, 2)
    arena.post("/models/live_v1/promote", {})
    return arena


def start_experiment(arena: Arena) -> str:
    arms = [{"submission_id": f"live_v{number}", "percentage": 50} for number in (1, 2)]
    return str(arena.post("/experiments", {"name": "Bench", "arms": arms})["experiment_id"])


def seconds_for_10_000_chats(arena: Arena, seconds: float, turns_per_user: int) -> float:
    plan = {"chat": CHAT, "visitors": 64, "seconds": seconds, "turns_per_user": turns_per_user}
    report = report_of(arena.send_visitors(**plan))
    if report["refused"]:
        raise SystemExit(f"Some chats were refused: {report}.")
    start = time.perf_counter()
    for experiment in arena.get("/experiments")["experiments"]:
        arena.get(f"/experiments/{experiment['experiment_id']}")  # it stores the last turns
    return 10_000 * (report["seconds"] + time.perf_counter() - start) / report["turns"]


def chats(folder: Path, url: str) -> None:
    with ExitStack() as stack:
        arenas = {name: open_arena(stack, folder / name, url) for name in ("without", "with")}
        start_experiment(arenas["with"])
        for turns_per_user in (10, 1):
            timings = Timings()
            # The machine's speed drifts by more than the effect, so the rounds are many and short.
            for order in [("without", "with"), ("with", "without")] * 30:
                for name in order:
                    timings.add(name, seconds_for_10_000_chats(arenas[name], 2, turns_per_user))
            print(f"10,000 chats, {turns_per_user} a user: {timings.ratio('with', 'without')}")


def page(folder: Path, url: str) -> None:
    with ExitStack() as stack:
        pages = {}
        for users in (100_000, 1_000_000):
            arena = open_arena(stack, folder / str(users), url)
            path = f"/experiments/{start_experiment(arena)}"
            while (had := sum(arm["users"] for arm in arena.get(path)["arms"])) < users:
                seconds_for_10_000_chats(arena, min(20, 0.2 + (users - had) / 20_000), 1)
            pages[f"{had} users"] = (arena, f"/ui{path}")
        timings = Timings()
        for _ in range(7):
            for name, (arena, path) in pages.items():
                start = time.perf_counter()
                for _ in range(100):
                    arena.http.get(path).raise_for_status()
                timings.add(name, time.perf_counter() - start)
        print(f"100 pages: {timings.ratio(*reversed(pages))}")


def main() -> None:
    parts = {part.__name__: part for part in (chats, page)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    part = parts[parser.parse_args().part]
    with tempfile.TemporaryDirectory() as folder, stand_in() as url:
        part(Path(folder), url)


if __name__ == "__main__":
    main()
