"""Servers to put under load: their stand-in models, their past votes, and their visitors."""

import json
import os
import sqlite3
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import httpx

from processes import CORRAL

GENERATOR = CORRAL.with_name("load_generator")
ADMIN_KEY = "bench"
# No limit of the operator's is reached, and no model leaves.
SETTINGS = {
    "rates.app_per_minute": "0",
    "rates.voter_per_minute": "0",
    "retirement.automatic": "false",
    "reward.default_model": "none",
    "safety.judge": "none",
    "profile.automatic": "false",
    "stress.timeout_s": "300",
}
NEIGHBOURS = 10  # a past submission met this many before it


def conversation(last_words: str = "") -> dict[str, Any]:
    """About 2 kB."""
    line = "We left the village before dawn, and took the road that runs along the water. " * 2
    history = [{"sender": ("Ada", "Sam")[turn % 2], "message": line} for turn in range(8)]
    history[-1]["message"] += last_words
    return {"memory": line * 3, "bot_name": "Ada", "user_name": "Sam", "chat_history": history}


class Arena:
    def __init__(self, process: subprocess.Popen[str], http: httpx.Client) -> None:
        self.pid = process.pid
        self.http = http
        self.app_key = self.post("/keys", {"name": "app", "role": "app"})["key"]

    def post(self, path: str, body: object) -> Any:
        return self.http.post(path, json=body).raise_for_status().json()

    def get(self, path: str) -> Any:
        return self.http.get(path).raise_for_status().json()

    def deploy(self, repo: str, **fields: object) -> str:
        name: str = self.post("/models/submit", {"model_repo": repo} | fields)["submission_id"]
        while (status := self.get(f"/models/{name}")["status"]) == "pending":
            time.sleep(0.05)
        if status != "deployed":
            raise SystemExit(f"{name} is {status}.")
        return name

    def deploy_stand_ins(self, url: str, count: int) -> None:
        for _ in range(count):
            self.deploy("live", platform="remote", endpoint_url=url)

    def send_visitors(self, **plan: object) -> subprocess.Popen[bytes]:
        """The plan's fields are in load/visitors.h."""
        plan |= {"port": self.http.base_url.port, "key": self.app_key}
        return subprocess.Popen([GENERATOR, json.dumps(plan)], stdout=subprocess.PIPE)


def report_of(visitors: subprocess.Popen[bytes]) -> dict[str, float]:
    output = visitors.communicate()[0]
    if visitors.returncode != 0:
        raise SystemExit("The load generator failed.")
    report: dict[str, float] = json.loads(output)
    return report


@contextmanager
def started(*command: str | Path) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """A process, and the last word of its first line."""
    env = os.environ | {"CORRAL_ADMIN_KEY": ADMIN_KEY}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.terminate()


@contextmanager
def stand_in() -> Iterator[str]:
    with started(GENERATOR) as (_, port):
        yield f"http://127.0.0.1:{port}/v1"


@contextmanager
def serving(data: Path, settings: Mapping[str, str] = SETTINGS) -> Iterator[Arena]:
    flags = [f"--set={key}={value}" for key, value in settings.items()]
    key = {"Authorization": f"Bearer {ADMIN_KEY}"}
    with (
        started(CORRAL, "serve", "--data", data, "--port", "0", *flags) as (process, url),
        httpx.Client(base_url=url, headers=key, timeout=3600, trust_env=False) as http,
    ):
        yield Arena(process, http)


def add_past(data: Path, submissions: int, votes: int) -> None:
    """Copies a stopped arena's first submission as old_v1 and so on, and makes up their votes."""
    with closing(sqlite3.connect(data / "corral.db")) as database:
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -1000000")
        database.row_factory = sqlite3.Row
        row = dict(database.execute("SELECT * FROM submissions").fetchone())
        for version in range(1, submissions + 1):
            row |= {"id": f"old_v{version}", "slug": "old", "version": version}
            row["status"] = "torndown"
            marks = ", ".join("?" * len(row))
            database.execute(f"INSERT INTO submissions VALUES ({marks})", [*row.values()])
        indexes = database.execute(
            "SELECT name, sql FROM sqlite_master WHERE tbl_name = 'votes' AND sql LIKE '%INDEX%'"
        ).fetchall()
        for index in indexes:
            database.execute(f"DROP INDEX {index['name']}")
        database.execute(
            """WITH RECURSIVE
            numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers LIMIT :votes),
            turns AS (SELECT n, 2 + n * (:submissions - 1) / :votes AS newest FROM numbers)
            INSERT INTO votes (battle_id, voter, model_a, model_b, winner, created_ms, is_blind,
                               style_length, style_markdown)
            SELECT printf('%032x', n), printf('%024x', abs(random()) % (:votes / 10)),
                   'old_v' || newest, 'old_v' || max(1, newest - 1 - n % :neighbours),
                   substr('ab', 1 + abs(random()) % 2, 1), 1700000000000 + n * 1000, 1,
                   random() % 2, 0 FROM turns""",
            {"votes": votes, "submissions": submissions, "neighbours": NEIGHBOURS},
        )
        for index in indexes:
            database.execute(index["sql"])
        database.commit()
