import os
import re
import signal
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load, save

from support.server import HELLO, eventually
from support.stand_ins import COMMIT, Repo
from support.tiny_model import DOWN, TARGET, UP, WIDTH, adapter, tiny_model, write_folder

FIRST_SHARD, SHARD = "model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"
GREEDY = {"quantization": "none", "generation_params": {"temperature": 0, "best_of": 1}}


def greedy_reward(server, repo):
    answer = server.post(f"/models/{server.deploy(repo, **GREEDY)}/chat", HELLO)
    return answer["candidates"][0]["reward"]


@pytest.mark.parametrize("where", ["hub", "folder"])
def test_an_adapter_answers_as_the_merged_model_does(server, hub, tmp_path, where):
    weights = load(tiny_model()[SHARD])
    weights[f"{TARGET}.weight"] = weights[f"{TARGET}.weight"] + 2 * UP.T @ DOWN
    hub.repos["lab/merged"] = Repo(tiny_model() | {SHARD: save(weights)})
    hub.repos["lab/lora"] = Repo(adapter("lab/tiny"))
    source = "lab/lora" if where == "hub" else write_folder(tmp_path / "lora", adapter("lab/tiny"))

    tuned, merged, base = (greedy_reward(server, one) for one in (source, "lab/merged", "lab/tiny"))
    assert tuned == pytest.approx(merged, abs=1e-4)
    assert tuned != pytest.approx(base, abs=1e-2)


def test_an_adapters_base_passes_the_same_checks_as_any_model(server, hub, tmp_path):
    hub.repos["lab/closed"] = Repo(tiny_model(), token="hf_other")
    key = server.new_key("dana", "developer")
    folder = write_folder(tmp_path / "base", tiny_model())
    for base, words in [
        ("lab/closed", "hf_auth_token"),
        (folder, "admin key"),
        ("lab/lora", "itself"),
    ]:
        hub.repos["lab/lora"] = Repo(adapter(base))
        assert words in server.corral("submit", "lab/lora", key=key, code=2).stderr


def test_an_adapters_base_is_fetched_at_the_revision_that_it_names(server, hub):
    hub.repos["lab/lora"] = Repo(adapter("lab/tiny", revision="step-900"))
    assert "step-900" in server.corral("submit", "lab/lora", code=2).stderr
    hub.repos["lab/lora"] = Repo(adapter("lab/tiny", revision=COMMIT))
    server.deploy("lab/lora")
    assert f"/api/models/lab/tiny/revision/{COMMIT}" in [request.path for request in hub.requests]


def test_a_repo_with_leftovers_is_read_as_its_weights_or_refused_before_any_download(server, hub):
    packed = {"quantization_config": {"quant_method": "bitsandbytes"}}
    hub.repos["lab/both"] = Repo(tiny_model() | adapter("lab/tiny"))
    hub.repos["lab/packed"] = Repo(tiny_model(**packed) | {SHARD: bytes(8), FIRST_SHARD: bytes(8)})
    for repo, cause in [("lab/both", "both a model and a LoRA"), ("lab/packed", "bitsandbytes")]:
        assert cause in server.corral("submit", repo, code=2).stderr
    assert hub.downloads() == []

    newer = tiny_model(5)
    whole = save(load(newer[FIRST_SHARD]) | load(newer[SHARD]))
    hub.repos["lab/newer"] = Repo(newer)
    hub.repos["lab/resaved"] = Repo(tiny_model(**packed) | {"model.safetensors": whole})
    resaved = greedy_reward(server, "lab/resaved")
    assert [request.path for request in hub.downloads()] == ["/lab/resaved/model.safetensors"]
    assert resaved == pytest.approx(greedy_reward(server, "lab/newer"), abs=1e-4)
    assert resaved != pytest.approx(greedy_reward(server, "lab/tiny"), abs=1e-2)


def reward_of(server, model):
    return server.post(f"/models/{model}/chat", HELLO)["candidates"][0]["reward"]


def workers(server):
    def is_worker(child):
        with suppress(OSError):
            return Path(f"/proc/{child}/cmdline").read_bytes().split(b"\0")[1:2] == [b"worker"]

    return [child for child in server.children() if is_worker(child)]


def test_adapters_come_and_go_on_their_bases_one_worker(server, hub):
    for alpha in (8, 16):
        hub.repos[f"lab/lora-{alpha}"] = Repo(adapter("lab/tiny", lora_alpha=alpha))
    first = server.deploy("lab/lora-8", **GREEDY)
    (process,) = workers(server)
    fetched = len(hub.downloads())
    second, base = (server.deploy(repo, **GREEDY) for repo in ("lab/lora-16", "lab/tiny"))
    assert {request.path for request in hub.downloads()[fetched:]} == {
        "/lab/lora-16/adapter_model.safetensors"
    }
    assert workers(server) == [process]
    assert len(list(server.data.glob("artifacts/*/model.safetensors"))) == 1
    rewards = {model: reward_of(server, model) for model in (first, second, base)}
    assert len(set(rewards.values())) == 3
    assert len({server.get(f"/models/{one}")["model_num_parameters"] for one in rewards}) == 1

    for model in (first, base):
        server.post(f"/models/{model}/teardown")
    assert "The adapter is unloaded.\nThe worker stays up" in server.log(first)
    assert (workers(server), reward_of(server, second)) == ([process], rewards[second])
    server.post(f"/models/{first}/redeploy")
    assert server.settled(first)["status"] == "deployed"

    os.kill(process, signal.SIGKILL)
    eventually(lambda: "restarting it" in server.log(second))
    assert reward_of(server, second) == rewards[second]
    server.restart()
    assert [reward_of(server, one) for one in (first, second)] == [rewards[first], rewards[second]]

    for model in (first, second):
        server.post(f"/models/{model}/teardown")
    assert (workers(server), server.model_files()) == ([], [])


def test_a_private_adapter_answers_only_for_its_own_submission(server, hub):
    hub.repos["lab/secret"] = Repo(adapter("lab/tiny"), token="hf_dana")
    dana, erin = (server.new_key(name, "developer") for name in ("dana", "erin"))
    alone = greedy_reward(server, "lab/tiny")
    private = server.deploy("lab/secret", dana, hf_auth_token="hf_dana", **GREEDY)
    assert reward_of(server, private) != alone
    neighbour = server.deploy("lab/tiny", erin, **GREEDY)
    assert reward_of(server, neighbour) == alone
    name = re.search(r"Service (\S+):", server.log(private))[1]
    messages = [{"role": "user", "content": "Hello"}]
    for path, body in [
        ("/v1/chat/completions", {"model": name, "messages": messages}),
        ("/v1/chat/completions", {"model": private, "messages": messages}),
        ("/models/submit", {"model_repo": "lab/secret"}),
    ]:
        assert server.request("POST", path, body, erin).status_code in (403, 404, 422), body


def test_an_adapter_that_saved_a_whole_tensor_is_merged(server, hub):
    files = adapter("lab/tiny")
    norm = {"base_model.model.model.norm.weight": np.ones(WIDTH, np.float32)}
    files["adapter_model.safetensors"] = save(load(files["adapter_model.safetensors"]) | norm)
    hub.repos["lab/whole"] = Repo(files)
    hub.repos["lab/lora"] = Repo(adapter("lab/tiny"))
    whole, plain = (server.deploy(repo, **GREEDY) for repo in ("lab/whole", "lab/lora"))
    assert "to merge into its base" in server.log(whole)
    assert "to run beside its base" in server.log(plain)
    assert len(workers(server)) == 2
    assert reward_of(server, whole) != pytest.approx(reward_of(server, plain), abs=1e-2)


def test_an_adapter_of_another_model_fails_and_leaves_the_worker_serving(server, hub):
    base = server.deploy("lab/tiny", **GREEDY)
    factors = {f"base_model.model.{TARGET}.lora_A.weight": DOWN[:, 1:].copy()}
    files = adapter("lab/tiny")
    files["adapter_model.safetensors"] = save(load(files["adapter_model.safetensors"]) | factors)
    hub.repos["lab/misfit"] = Repo(files)
    before = workers(server), reward_of(server, base)
    record = server.settled(server.submit("lab/misfit", **GREEDY))
    assert (record["status"], "does not fit" in record["status_reason"]) == ("failed", True)
    assert (workers(server), reward_of(server, base)) == before
