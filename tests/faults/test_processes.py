"""Workers and jobs that die or hang, a Hub that misbehaves, and files that rot."""

import os
import signal
import time

import pytest

from support.integrity import TINY, assert_tidy
from support.server import HELLO, eventually, is_alive
from support.stand_ins import Repo
from support.tiny_model import adapter_of, tiny_model, write_folder


@pytest.mark.parametrize(
    ("how", "words"), [(signal.SIGKILL, "killed by signal 9"), (signal.SIGSTOP, "hung for 3 s")]
)
def test_a_killed_or_hung_worker_is_replaced(arena_with, how, words):
    arena = arena_with({"workers.hang_timeout_s": 3})
    with arena.voters as voters:
        voters.wait_for_more()
        (worker,) = arena.server.children()
        os.kill(worker, how)
        eventually(lambda: words in arena.server.log(arena.model))
        assert not is_alive(worker)
        assert arena.chat().status_code == 200
        voters.wait_for_more()
    arena.check()


@pytest.mark.parametrize(
    ("how", "words"), [(signal.SIGKILL, "killed by signal 9"), (signal.SIGSTOP, "job hung")]
)
def test_a_killed_or_hung_job_is_tried_again(serve, hub, how, words):
    server = serve({"pipeline.job_silence_timeout_s": 4})
    hub.faults = ["stall"]
    submission = server.submit("lab/tiny", generation_params=TINY)
    eventually(hub.downloads)
    (job,) = server.children()
    os.kill(job, how)
    assert server.settled(submission)["status"] == "deployed"
    assert words in server.log(submission)
    assert_tidy(server, artifacts=1, workers=1)


def test_a_hub_that_stalls_cuts_and_limits_harms_no_one(arena_with, hub):
    arena = arena_with({"pipeline.stall_timeout_s": 1, "pipeline.attempts": 6})
    hub.repos["lab/other"] = Repo(tiny_model(1))
    hub.faults = ["stall", "cut", "busy", "damage"]
    with arena.voters as voters:
        arena.server.deploy("lab/other", generation_params=TINY)
        voters.wait_for_more()
    assert not hub.faults and not voters.refusals
    arena.check(models=2)


def test_only_so_many_models_are_prepared_at_once(serve, hub):
    server = serve({"pipeline.max_jobs": 2})
    hub.faults = ["stall"] * 4
    for seed in range(4):
        hub.repos[f"lab/m{seed}"] = Repo(tiny_model(seed))
    ids = [server.submit(f"lab/m{seed}", generation_params=TINY) for seed in range(4)]
    eventually(lambda: all("Running stage fetch" in server.log(one) for one in ids))
    eventually(lambda: len(hub.downloads()) >= 2)
    assert len(server.children()) == 2
    hub.faults = []
    hub.storage.released.set()
    hub.released.set()
    assert [server.settled(one)["status"] for one in ids] == ["deployed"] * 4


def test_hashing_a_folder_takes_one_of_those_places(serve, hub, tmp_path):
    server = serve({"pipeline.max_jobs": 1})
    hub.faults = ["stall"]
    fetched = server.submit("lab/tiny", generation_params=TINY)
    eventually(hub.downloads)
    hashed = server.submit(write_folder(tmp_path / "own", tiny_model(1)), generation_params=TINY)
    eventually(lambda: "Running stage fetch" in server.log(hashed))
    time.sleep(1)
    assert "Hashed" not in server.log(hashed)
    hub.released.set()
    assert [server.settled(one)["status"] for one in (fetched, hashed)] == ["deployed"] * 2
    assert "Hashed" in server.log(hashed)


def test_a_second_try_does_not_wait_for_the_place_that_it_holds(serve, hub, tmp_path):
    server = serve({"pipeline.max_jobs": 1})
    hub.faults = ["stall"]
    adapter = write_folder(tmp_path / "adapter", adapter_of("lab/tiny"))
    submission = server.submit(adapter)
    eventually(hub.downloads)
    (job,) = server.children()
    os.kill(job, signal.SIGKILL)
    eventually(lambda: server.log(submission).count("Hashed") == 2)


def flip_a_bit(file):
    data = file.read_bytes()
    file.write_bytes(data[:-9] + bytes([data[-9] ^ 1]) + data[-8:])


def cut_short(file):
    os.truncate(file, file.stat().st_size // 2)


@pytest.mark.parametrize("was", ["deployed", "inactive"])
@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("*.safetensors", flip_a_bit),
        ("tokenizer.json", cut_short),
        ("manifest.json", cut_short),
        ("config.json", os.remove),
    ],
)
def test_a_damaged_artifact_is_never_served_and_is_made_again(server, was, name, damage):
    submission = server.deploy("lab/tiny", generation_params=TINY | {"temperature": 0})
    before = server.post(f"/models/{submission}/chat", HELLO)
    if was == "inactive":
        server.post(f"/models/{submission}/deactivate")
    server.stop()
    file = next(server.data.glob(f"artifacts/*/{name}"))
    sound = file.read_bytes()
    damage(file)
    server.start()
    if was == "inactive":
        server.post(f"/models/{submission}/redeploy")
    eventually(lambda: server.log(submission).count("status is now deployed") == 2)
    assert "damaged" in server.log(submission)
    assert file.read_bytes() == sound
    assert server.post(f"/models/{submission}/chat", HELLO) == before
    assert_tidy(server, artifacts=1, workers=1)


def test_a_chat_just_after_a_start_waits_while_the_server_tidies_up(server):
    submission = server.deploy("lab/tiny", generation_params=TINY)
    server.stop()
    orphan = server.data / "artifacts" / ("0" * 32)
    for number in range(20_000):
        (orphan / str(number)).mkdir(parents=True)
    server.start()
    assert server.post(f"/models/{submission}/chat", HELLO)["candidates"]
    assert_tidy(server, artifacts=1, workers=1)
