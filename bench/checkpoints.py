"""Checkpoints that the benchmarks make from a Llama, to have the right shape and nothing more."""

import json
import shutil
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file


def _write_settings(model: Path, folder: Path, **changes: object) -> None:
    folder.mkdir()
    config = json.loads((model / "config.json").read_bytes())
    (folder / "config.json").write_text(json.dumps({**config, **changes}))
    for file in model.glob("tokenizer*.json"):
        shutil.copyfile(file, folder / file.name)


def _noise(*shape: int) -> torch.Tensor:
    return (0.02 * torch.randn(shape)).bfloat16()


def write_classifier(model: Path, folder: Path) -> None:
    """The model's own layers under a random head with one score."""
    architectures = ["LlamaForSequenceClassification"]
    _write_settings(model, folder, architectures=architectures, id2label={"0": "reward"})
    tensors = load_file(model / "model.safetensors")
    tensors.pop("lm_head.weight", None)
    tensors["score.weight"] = _noise(1, len(tensors["model.norm.weight"]))
    save_file(tensors, folder / "model.safetensors")


def write_large(model: Path, folder: Path) -> None:
    """Thirteen random layers of Llama 2 7B's shape, a file for each: over 5 GB in bfloat16."""
    hidden, inner, layers = 4096, 11008, 13
    _write_settings(
        model,
        folder,
        hidden_size=hidden,
        intermediate_size=inner,
        num_hidden_layers=layers,
        num_attention_heads=32,
        num_key_value_heads=32,
        head_dim=128,
        tie_word_embeddings=True,
    )
    layer = {
        **{f"self_attn.{name}_proj": _noise(hidden, hidden) for name in "qkvo"},
        **{f"mlp.{name}_proj": _noise(inner, hidden) for name in ("gate", "up")},
        "mlp.down_proj": _noise(hidden, inner),
        "input_layernorm": _noise(hidden),
        "post_attention_layernorm": _noise(hidden),
    }
    shards = [
        {f"model.layers.{i}.{name}.weight": tensor for name, tensor in layer.items()}
        for i in range(layers)
    ]
    embedding = _noise(json.loads((model / "config.json").read_bytes())["vocab_size"], hidden)
    shards.append({"model.embed_tokens.weight": embedding, "model.norm.weight": _noise(hidden)})
    files: dict[str, str] = {}
    for number, shard in enumerate(shards, 1):
        name = f"model-{number:05}-of-{len(shards):05}.safetensors"
        save_file(shard, folder / name)
        files.update(dict.fromkeys(shard, name))
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))
