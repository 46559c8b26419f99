import pytest
from safetensors.numpy import load, save

from support.server import HELLO
from support.stand_ins import Repo
from support.tiny_model import DOWN, TARGET, UP, adapter, tiny_model, write_folder

SHARD = "model-00002-of-00002.safetensors"
GREEDY = {"quantization": "none", "generation_params": {"temperature": 0, "best_of": 1}}


@pytest.mark.parametrize("where", ["hub", "folder"])
def test_an_adapter_answers_as_the_merged_model_does(server, hub, tmp_path, where):
    weights = load(tiny_model()[SHARD])
    weights[f"{TARGET}.weight"] = weights[f"{TARGET}.weight"] + 2 * UP.T @ DOWN
    hub.repos["lab/merged"] = Repo(tiny_model() | {SHARD: save(weights)})
    hub.repos["lab/lora"] = Repo(adapter("lab/tiny"))
    source = "lab/lora" if where == "hub" else write_folder(tmp_path / "lora", adapter("lab/tiny"))

    def reward(repo):
        answer = server.post(f"/models/{server.deploy(repo, **GREEDY)}/chat", HELLO)
        return answer["candidates"][0]["reward"]

    tuned, merged, base = map(reward, (source, "lab/merged", "lab/tiny"))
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
