"""Each limit on a file in docs/limits.md, on the real program under caps on memory and time."""

import json
import struct

import pytest

from support.capped import needs_caps, refusal
from support.tiny_model import tiny_model, write_folder

pytestmark = needs_caps

SHARD = "model-00001-of-00002.safetensors"
INDEX = "model.safetensors.index.json"
DEEP = b"[" * 1_000_000
WIDE = b"[" + b"{}," * 5_000_000 + b"{}]"  # 15 MB of text would be 400 MB of values


def shard(header):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return {SHARD: struct.pack("<Q", len(text)) + text + bytes(8)}


def tensor(shape=(0,), end=0):
    return {"dtype": "F32", "shape": list(shape), "data_offsets": [0, end]}


def crowded_shards():
    shards = {
        f"{n}.safetensors": shard({f"{n}.{i}": tensor() for i in range(110_000)})[SHARD]
        for n in range(5)
    }
    return shards | {INDEX: json.dumps({"weight_map": {name: name for name in shards}}).encode()}


def config(**changes):
    return {"config.json": tiny_model(**changes)["config.json"]}


CLASSIFIER = {"architectures": ["LlamaForSequenceClassification"]}
GPT2 = {"architectures": ["GPT2LMHeadModel"], "n_layer": 1, "n_head": 1}
LARGEST = {"hidden_size": 2**18, "intermediate_size": 2**18, "num_hidden_layers": 512}
MODELS = {
    "config.json nests deeper than 64": lambda: {"config.json": DEEP},
    "config.json holds more than 1000000 values": lambda: {"config.json": WIDE},
    "config.json is larger than the limit of 16 MB": lambda: {"config.json": b" " * 17_000_000},
    "num_hidden_layers in config.json must be": lambda: config(num_hidden_layers=10**9),
    "hidden_size in config.json must be": lambda: config(hidden_size=2**63 + 64),
    "vocab_size in config.json must be": lambda: config(vocab_size=2**32 + 257),
    "max_position_embeddings in": lambda: config(max_position_embeddings=2**31),
    "at most 1024 times n_head": lambda: config(n_embd=2048, **GPT2),
    "num_labels in config.json must be": lambda: config(num_labels=10**6, **CLASSIFIER),
    "at most 4096 labels": lambda: config(id2label=dict.fromkeys(range(5000), ""), **CLASSIFIER),
    "at most 256 ids": lambda: config(eos_token_id=[1] * 257),
    "but config.json makes it [257,262144]": lambda: config(head_dim=1024, **LARGEST),
    "names more than 512 files": lambda: {
        INDEX: json.dumps({"weight_map": {n: f"{n}.safetensors" for n in range(513)}}).encode()
    },
    f"The header of {SHARD} is larger than": lambda: {SHARD: struct.pack("<Q", 99_000_000)},
    f"The header of {SHARD} nests deeper": lambda: shard(DEEP),
    f"The header of {SHARD} holds more than": lambda: shard(WIDE),
    "more than 524288 tensors": crowded_shards,
    "longer than 256 bytes": lambda: shard({"x" * 257: tensor()}),
    "at most 8 numbers": lambda: shard({"x": tensor([0] * 9)}),
    "share their bytes": lambda: shard({"x": tensor([2], 8), "y": tensor([1], 4)}),
}


@pytest.mark.parametrize("words", MODELS)
def test_a_model(words, tmp_path):
    folder = write_folder(tmp_path / "model", tiny_model() | MODELS[words]())
    assert words in refusal("quantize", folder, tmp_path / "out")


HEADER = "model_a,model_b,winner\n"
VOTES = {
    "nests deeper than 64": lambda: '{"a": ' + "[" * 1_000_000 + "}",
    "holds more than 1000000 values": lambda: '{"a": ' + WIDE.decode() + "}",
    "a vote is longer than 16 MB": lambda: '{"a": "' + "x" * 17_000_000,
    "the row is longer than 16 MB": lambda: HEADER + '"' + "x" * 17_000_000,
    "more than 16384 cells": lambda: "," * 15_000_000,
    "more than 20000 models": lambda: HEADER + "".join(f"{n},y,a\n" for n in range(20_000)),
    # No-break spaces once took quadratic time to replace.
    "is not known": lambda: HEADER + "x,y,a" + "\u00a0" * 4_000_000 + "b",
}


@pytest.mark.parametrize("words", VOTES)
def test_a_vote_file(words, tmp_path):
    (tmp_path / "votes").write_text(VOTES[words](), encoding="utf-8")
    assert words in refusal("rate", tmp_path / "votes")


PAGE = "submission_id: a\nmodel_repo: a/b\nformatter: {}\ngeneration_params: "
SMALL_FILES = {
    "the limit is 16 MB": lambda: "#" * 17_000_000,
    "nests deeper than 64": lambda: "a = " + "[" * 100 + "]" * 100,
    "nested value depth": lambda: "a = " + "[{a = " * 1_000_000,
    "more than 4000 dots": lambda: "a." * 1_000_000 + "a = 1",
    "not a whole Python dictionary": lambda: PAGE + "{'a': " * 1_000_000,
}


@pytest.mark.parametrize("words", SMALL_FILES)
def test_a_submission_file(words, tmp_path):
    (tmp_path / "submission").write_text(SMALL_FILES[words]())
    assert words in refusal("submit", tmp_path / "submission")


@pytest.mark.parametrize(
    ("text", "words"),
    [("[" * 1_000_000, "is not a kubeconfig"), ("#" * 17_000_000, "limit of 16 MB")],
    ids=["deep", "large"],
)
def test_a_kubeconfig(text, words, tmp_path, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "unused")
    (tmp_path / "config").write_text(text)
    settings = {
        "workers.runtime": "kubernetes",
        "kubernetes.kubeconfig": tmp_path / "config",
        "kubernetes.image": "corral",
        "storage.url": "s3://bucket",
        "storage.endpoint": "http://127.0.0.1:9",
    }
    flags = [f"--set={key}={value}" for key, value in settings.items()]
    assert words in refusal("serve", "--data", tmp_path / "data", "--port=0", *flags)
