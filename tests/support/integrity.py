"""What must hold after any fault: each acknowledged vote is there once, and nothing is orphaned."""

import json
import os
import random
import threading
from contextlib import suppress
from pathlib import Path

import httpx

from support.server import HELLO, eventually

LASTING_FILES = {"corral.db", "corral.db-wal", "corral.db-shm", "secret.key", "server.lock"}
TINY = {"max_input_tokens": 128, "max_output_tokens": 4, "best_of": 2}


class Voters:
    """While entered, several people open battles and vote without rest, whatever the answers."""

    def __init__(self, server, count=3):
        self.server = server
        self.count = count
        self.acknowledged = {}  # winners, by battle
        self.in_doubt = {}  # sent, but not answered with 200
        self.refusals = []
        self.leaving = threading.Event()

    def __enter__(self):
        self.leaving.clear()
        self.threads = [threading.Thread(target=self.keep_voting) for _ in range(self.count)]
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self.leaving.set()
        for thread in self.threads:
            thread.join()

    def keep_voting(self):
        key = {"Authorization": f"Bearer {self.server.key}"}
        options = {"headers": key, "timeout": 600, "trust_env": False, "verify": False}
        with httpx.Client(base_url=self.server.url, **options) as http:
            while not self.leaving.is_set():
                with suppress(httpx.TransportError):
                    if self.vote(http):
                        continue
                self.leaving.wait(0.02)

    def vote(self, http):
        answer = http.post("/battles", json=HELLO | {"user_id": f"person-{random.random()}"})
        if answer.is_success:
            battle = answer.json()["battle_id"]
            self.in_doubt[battle] = winner = random.choice(["a", "b", "tie"])
            answer = http.post(f"/battles/{battle}/vote", json={"winner": winner})
        if answer.is_success:
            self.acknowledged[battle] = self.in_doubt.pop(battle)
        else:
            self.refusals.append(answer)
        return answer.is_success

    def wait_for_more(self, count=5):
        wanted = len(self.acknowledged) + count
        eventually(lambda: len(self.acknowledged) >= wanted)

    def check(self):
        """Sends again the votes that are in doubt, as a client would, and compares the log."""
        assert self.acknowledged.items() <= dict(stored_votes(self.server)).items()
        for battle, winner in self.in_doubt.items():
            self.server.post(f"/battles/{battle}/vote", {"winner": winner})
        self.acknowledged |= self.in_doubt
        self.in_doubt.clear()
        assert sorted(stored_votes(self.server)) == sorted(self.acknowledged.items())
        assert {one.status_code for one in self.refusals} <= {503}


def stored_votes(server):
    votes = []
    while page := server.get(f"/votes?after={len(votes)}")["votes"]:
        votes += [(one["battle_id"], one["winner"]) for one in page]
    return votes


def processes_of(server):
    """Every live process that this server, or an earlier run of it, has started."""
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with suppress(OSError):
            if os.readlink(link) == str(server.data.parent):
                found.append(int(link.parent.name))
    return [one for one in found if one != server.process.pid]


def assert_only_workers_run(server, count):
    """Waits until it has exactly so many processes, and none is a job."""
    with suppress(AssertionError):
        eventually(lambda: len(processes_of(server)) == count, 30)
    commands = [
        Path(f"/proc/{one}/cmdline").read_text().split("\0") for one in processes_of(server)
    ]
    assert [command[1] for command in commands] == ["worker"] * count, (commands, server.output())


def assert_tidy(server, artifacts, workers):
    """Waits until exactly so many are there, and nothing else is."""

    def found():
        return server.model_files(), processes_of(server)

    with suppress(AssertionError):
        eventually(lambda: [*map(len, found())] == [artifacts, workers], 30)
    assert [*map(len, found())] == [artifacts, workers], (found(), server.output())
    assert {one.name for one in server.data.iterdir() if one.is_file()} <= LASTING_FILES
    for folder in server.data.glob("*/*"):
        assert folder.parent.name == "artifacts"
        listed = json.loads((folder / "manifest.json").read_text())["files"]
        assert {one.name for one in folder.iterdir()} == {*listed, "manifest.json"}
