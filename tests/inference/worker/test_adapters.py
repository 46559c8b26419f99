"""Adapters that PEFT saved, on one real worker, against what PEFT computes."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from transformers import LlamaForCausalLM

from inference.worker.process import running
from support.tiny_model import tiny_model, write_folder

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # PEFT says what it saves

PROMPT = [7 * i % 250 for i in range(300)]
KINDS = {
    "all": {"r": 16, "lora_alpha": 32, "target_modules": "all-linear"},
    "values": {"r": 3, "lora_alpha": 5, "target_modules": ["v_proj"], "use_rslora": True},
}


def saved(base, folder, **options):
    tuned = get_peft_model(LlamaForCausalLM.from_pretrained(base), LoraConfig(**options))
    for parameter in tuned.parameters():
        if parameter.requires_grad:
            parameter.data.normal_(std=0.15)
    tuned.save_pretrained(folder)
    return tuned


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("adapters")
    write_folder(folder / "base", tiny_model())
    (folder / "loras").mkdir()
    return folder


@pytest.fixture
def tuner(root):
    flags = ["--quantization", "none", "--adapters", root / "loras", "--served-model-name", "base"]
    with running(root / "base", *flags) as worker:
        yield worker


def load(worker, folder, name=None):
    body = {"lora_name": name or folder.name, "lora_path": str(folder)}
    return worker.client.post("/v1/load_lora_adapter", json=body)


def test_each_of_several_at_once_matches_peft(tuner, root):
    models = {name: saved(root / "base", root / "loras" / name, **KINDS[name]) for name in KINDS}
    for name in KINDS:
        assert load(tuner, root / "loras" / name).status_code == 200
    models["base"] = LlamaForCausalLM.from_pretrained(root / "base")
    assert {card["id"] for card in tuner.client.get("/v1/models").json()["data"]} == set(models)

    def choices(name):
        asked = {"n": 3, "temperature": 5, "seed": 1, "max_tokens": 20, "ignore_eos": True}
        reply = tuner.complete(PROMPT, model=name, logprobs=0, return_token_ids=True, **asked)
        assert reply["model"] == name
        return reply["choices"]

    names = [*models] * 2
    with ThreadPoolExecutor(len(names)) as pool:
        replies = list(pool.map(choices, names))
    for name, reply in zip(names, replies, strict=True):
        for choice in reply:
            ids = choice["token_ids"]
            for other, model in models.items():
                logits = model(torch.tensor([PROMPT + ids])).logits[0, len(PROMPT) - 1 : -1]
                expected = logits.log_softmax(-1)[range(len(ids)), ids].tolist()
                is_same = choice["logprobs"]["token_logprobs"] == pytest.approx(expected, abs=1e-3)
                assert is_same == (other == name)


def test_the_base_never_answers_for_an_adapter_that_is_not_loaded(tuner, root):
    folder = root / "loras/passing"
    saved(root / "base", folder, **KINDS["all"])
    body = {"model": "passing", "prompt": PROMPT}

    def status(path="/v1/completions", sent=body):
        return tuner.client.post(path, json=sent).status_code

    assert status() == 404
    assert [load(tuner, folder).status_code for _ in range(2)] == [200, 409]
    assert load(tuner, folder, "base").status_code == 409
    assert status() == 200
    long = body | {"max_tokens": 1500, "ignore_eos": True, "stream": True}
    with tuner.client.stream("POST", "/v1/completions", json=long) as reply:
        assert status("/v1/unload_lora_adapter", {"lora_name": "passing"}) == 200
        assert reply.read().count(b'"choices"') == 1500
    assert status() == 404
    assert status("/v1/unload_lora_adapter", {"lora_name": "passing"}) == 404


def test_an_adapter_has_its_own_end_of_text(tuner, root):
    folder = root / "loras/brief"
    saved(root / "base", folder, **KINDS["values"])
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": [*range(256)]}))
    load(tuner, folder)
    lengths = [
        tuner.complete(PROMPT, model=name)["usage"]["completion_tokens"]
        for name in ("brief", "base")
    ]
    assert lengths == [1, 16]


def test_what_cannot_be_loaded_is_refused_with_its_cause(tuner, root):
    def damaged(name, change):
        saved(root / "base", root / "loras" / name, **KINDS["values"])
        file = root / "loras" / name / "adapter_model.safetensors"
        save_file({key: change(value) for key, value in load_file(file).items()}, file)

    damaged("diverged", lambda factor: factor * torch.nan)
    damaged("misfit", lambda factor: factor[1:, 1:].contiguous())
    saved(root / "base", root / "loras/whole", **KINDS["values"], modules_to_save=["model.norm"])
    saved(root / "base", root / "loras/dora", **KINDS["values"], use_dora=True)
    saved(root / "base", root / "outside", **KINDS["values"])
    (root / "loras/link").symlink_to(root / "outside")
    for name, cause in {
        "diverged": "NaN",
        "misfit": "does not fit this model",
        "whole": "merge it into its base",
        "dora": "use_dora",
        "../outside": "directly inside",
        "link": "directly inside",
        "absent": "directly inside",
    }.items():
        refusal = load(tuner, root / "loras" / name)
        assert (refusal.status_code, cause in refusal.text) == (400, True), refusal.text
    with running(root / "base") as plain:
        assert "--adapters" in load(plain, root / "outside").text
