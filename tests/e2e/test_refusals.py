"""A bad submission gets one clear sentence, and leaves nothing behind."""

import re

import pytest

from support.stand_ins import Repo
from support.tiny_model import tiny_model, write_folder

SHARD = "model-00002-of-00002.safetensors"


def pickled():
    small = {name: data for name, data in tiny_model().items() if "safetensors" not in name}
    return small | {"pytorch_model.bin": b"\x80\x04."}


def truncated():
    files = tiny_model()
    return files | {SHARD: files[SHARD][:-1000]}


def assert_one_sentence(text, *words):
    assert all(word in text for word in words), text
    assert text.endswith(".") and not re.search(r"\. [A-Z]|\n", text), text


def assert_nothing_left(server):
    assert server.children() == []
    assert server.model_files() == []


@pytest.mark.parametrize(
    ("files", "fields", "words"),
    [
        (None, {}, ["lab/bad", "spelling"]),
        (tiny_model(), {"model_repo": "lab/bad@v9"}, ["no revision", "v9"]),
        (tiny_model(), {"model_repo": "lab/../bad"}, ["model_repo must be"]),
        (pickled(), {}, ["pickle", "safetensors"]),
        (tiny_model(architectures=["MambaForCausalLM"]), {}, ["MambaForCausalLM", "llama"]),
        (tiny_model(), {"formatter": {"bot_template": "{x}{message}"}}, ["bot_template", "{x}"]),
        (tiny_model(), {"formatter": "chatlm"}, ["chatlm", "chatml"]),
        (tiny_model(), {"quantization": "fp8"}, ["fp8", "int8"]),
        (tiny_model(max_position_embeddings=64), {}, ["max_output_tokens", "context of 64"]),
    ],
)
def test_refused_before_any_weights_move(server, hub, files, fields, words):
    if files:
        hub.repos["lab/bad"] = Repo(files)
    response = server.request("POST", "/models/submit", {"model_repo": "lab/bad"} | fields)
    assert response.status_code == 422
    assert_one_sentence(response.json()["detail"], *words)
    assert server.get("/models/") == {}
    assert hub.downloads() == []
    assert_nothing_left(server)


def test_the_real_hub_refuses_a_misspelt_repo(start):
    server = start()
    done = server.corral("submit", "HuggingFaceTB/SmolLM2-135M-Instrct", code=2)
    assert_one_sentence(done.stderr.strip(), "SmolLM2-135M-Instrct", "spelling")
    assert_nothing_left(server)


def test_every_bad_parameter_is_named(server):
    params = {"temperature": -1, "top_p": 0, "best_of": 17, "topk": 3, "stopping_words": "x"}
    body = {"model_repo": "lab/tiny", "generation_params": params, "formater": "chatml"}
    response = server.request("POST", "/models/submit", body)
    assert response.status_code == 422
    for name in [*params, "formater", "did you mean top_k"]:
        assert name in response.json()["detail"]


@pytest.mark.parametrize("where", ["hub", "folder"])
@pytest.mark.parametrize(
    ("files", "words"),
    [
        (truncated(), [SHARD, "truncated"]),
        (tiny_model() | {"tokenizer.json": b'{"model": '}, ["tokenizer.json"]),
    ],
)
def test_a_broken_file_fails_at_once(server, hub, tmp_path, where, files, words):
    hub.repos["lab/bad"] = Repo(files)
    folder = write_folder(tmp_path / "bad", files)
    done = server.corral("submit", "lab/bad" if where == "hub" else folder, "--wait", code=1)
    assert_nothing_left(server)
    record = server.get(f"/models/{done.stdout.strip()}")
    assert record["status"] == "failed"
    assert_one_sentence(record["status_reason"], *words)
    assert record["status_reason"] in done.stderr
    assert "Trying again" not in server.log(record["submission_id"])
    assert {path.name for path in folder.iterdir()} == set(files)


@pytest.mark.parametrize(("memory_mb", "words"), [(0, "of memory"), (10**9, "of disk")])
def test_a_model_must_fit_the_machine(serve, hub, memory_mb, words):
    shape = {"hidden_size": 32768, "intermediate_size": 131072, "num_attention_heads": 256}
    hub.repos["lab/huge"] = Repo(tiny_model(num_hidden_layers=500, **shape))
    refusal = serve({"workers.memory_mb": memory_mb}).corral("submit", "lab/huge", code=2).stderr
    assert_one_sentence(refusal.strip(), "TB " + words)
    assert hub.downloads() == []
