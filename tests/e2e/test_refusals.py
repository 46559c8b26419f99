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
        (tiny_model(architectures=["MambaForCausalLM"]), {}, ["MambaForCausalLM", "Llama"]),
        (tiny_model(), {"formatter": {"bot_template": "{x}{message}"}}, ["bot_template", "{x}"]),
        (tiny_model(), {"formatter": "chatlm"}, ["chatlm", "chatml"]),
        (tiny_model(), {"quantization": "fp8"}, ["fp8", "int8"]),
        (tiny_model(max_position_embeddings=64), {}, ["max_output_tokens", "context of 64"]),
        (tiny_model(hidden_size=32768, intermediate_size=131072, num_hidden_layers=400,
                    num_attention_heads=256), {}, ["needs", "of disk"]),
    ],
)  # fmt: skip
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


def test_a_model_must_fit_the_memory_that_is_left(serve, hub):
    hub.repos["lab/other"] = Repo(tiny_model(seed=1))
    refusal = serve({"workers.memory_mb": 1}).corral("submit", "lab/tiny", code=2).stderr
    needed_mb = int(re.search(r"needs (\d+) MB of memory", refusal)[1])

    server = serve({"workers.memory_mb": needed_mb + 10})
    first = server.deploy("lab/tiny")
    twin = server.deploy("lab/tiny")
    assert "deactivate one first" in server.corral("submit", "lab/other", code=2).stderr
    for submission in (first, twin):
        server.post(f"/models/{submission}/deactivate")
    server.deploy("lab/other")
    assert "deactivate one first" in server.corral("redeploy", first, "--wait", code=1).stderr
