"""A data folder on a small file system of its own, in a mount namespace."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from support.battles import deploy_all
from support.integrity import TINY, Voters, assert_only_workers_run
from support.server import HELLO, Server, eventually
from support.stand_ins import Repo
from support.tiny_model import tiny_model


class Disk:
    def __init__(self, holder, mount):
        self.wrapper = ["nsenter", f"-t{holder}", "-U", "-m", "--preserve-credentials"]
        # Entering resets the working directory, by which a server's processes are known.
        self.wrapper += ["env", "-C", mount.parent]
        self.path = Path(f"/proc/{holder}/root{mount}")  # as seen from outside

    def fill(self, leaving=0):
        with (self.path / "filler").open("ab", buffering=0) as file:
            with suppress(OSError):
                while True:
                    file.write(bytes(1 << 20))
            file.truncate(os.fstat(file.fileno()).st_size - leaving)

    def free(self):
        (self.path / "filler").unlink()

    def model_files(self):
        return [one.parent.name for one in self.path.glob("*/*")]


@pytest.fixture
def disk(tmp_path):
    (mount := tmp_path / "data").mkdir()
    script = 'mount -t tmpfs -o size=96m none "$0" && echo mounted && read -r _'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "-Urm", "sh", "-c", script, mount], **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip("A small file system needs the right to make namespaces.")
        yield Disk(holder.pid, mount)


@pytest.fixture
def cramped(disk, hub, endpoint, tmp_path):
    env = {"HF_ENDPOINT": hub.url, "HF_HOME": tmp_path / "hf", "HF_HUB_CACHE": None}
    server = Server(tmp_path, {"retirement.automatic": "false"}, env, wrapper=disk.wrapper)
    yield deploy_all(server, endpoint, "ash", "elm")
    server.stop()


@pytest.mark.parametrize("then", ["goes on", "is killed"])
def test_votes_are_refused_not_lost_and_the_arena_recovers(cramped, disk, hub, then):
    hub.faults = ["stall"]
    submission = cramped.submit("lab/tiny", generation_params=TINY)
    eventually(hub.downloads)
    with Voters(cramped) as voters:
        voters.wait_for_more()
        disk.fill()
        hub.released.set()
        refusal = eventually(lambda: voters.refusals)[0]
        assert refusal.headers["Retry-After"] and "full" in refusal.json()["detail"]
        assert cramped.get("/leaderboard")["ash_v1"]["num_battles"] > 0
        cramped.post("/models/ash_v1/chat", HELLO)
        if then == "is killed":
            cramped.stop(signal.SIGKILL)
        disk.free()
        if then == "is killed":
            cramped.start()
        voters.wait_for_more()
    voters.check()
    assert cramped.settled(submission)["status"] == "deployed"
    assert disk.model_files() == ["artifacts"]
    assert_only_workers_run(cramped, 1)


def test_a_download_that_fills_the_disk_gives_the_room_back(cramped, disk, hub):
    hub.repos["lab/large"] = Repo(tiny_model(vocabulary=80_000))  # 20 MB
    hub.faults = ["stall"]
    submission = cramped.submit("lab/large", generation_params=TINY)
    eventually(hub.downloads)
    disk.fill(leaving=4 << 20)
    hub.released.set()
    record = cramped.settled(submission)
    assert (record["status"], record["status_reason"]) == ("failed", "The server's disk is full.")
    assert disk.model_files() == []
    assert_only_workers_run(cramped, 0)
    with Voters(cramped, 1) as voters:
        voters.wait_for_more()
    voters.check()
    disk.free()
    cramped.corral("redeploy", submission, "--wait")
    assert_only_workers_run(cramped, 1)
