"""corral quantize, with its artifact read back by the safetensors library."""

import json
import shutil
import subprocess

import pytest
from safetensors.torch import load_file

from support.paths import CORRAL, ROOT


def quantize(*arguments):
    return subprocess.run([CORRAL, "quantize", *arguments], capture_output=True, text=True)


def copy_of(name, tmp_path):
    folder = shutil.copytree(ROOT / "tests/inference/checkpoint/reference" / name, tmp_path / name)
    (folder / "tokenizer.json").write_text("{}")
    return folder


@pytest.mark.parametrize(("name", "transposed"), [("llama3", ()), ("gpt2", ("attn.", "mlp."))])
def test_the_artifact_is_as_documented(tmp_path, name, transposed):
    source = copy_of(name, tmp_path)
    report = json.loads(quantize(source, tmp_path / "out", "--json").stdout)
    before = load_file(source / "model.safetensors")
    after = load_file(tmp_path / "out/model.safetensors")
    assert report["parameters"] == sum(tensor.numel() for tensor in before.values())
    assert report["artifact_bytes"] == sum(f.stat().st_size for f in (tmp_path / "out").iterdir())
    assert report["error"]["worst_tensor"] + "_scale" in after

    for key, weights in before.items():
        if key + "_scale" not in after:
            assert after[key].equal(weights)
            continue
        rows = weights.T if any(part in key for part in transposed) else weights
        steps = after[key + "_scale"].float().repeat_interleave(32, dim=1)
        assert ((after[key] * steps - rows).abs() <= 0.501 * steps).all()


def test_merges_an_adapter(tmp_path):
    base = copy_of("llama", tmp_path)
    result = quantize(base, tmp_path / "out", "--quantization", "none", "--lora", base / "adapter")
    assert "LlamaForCausalLM" in result.stdout
    before = load_file(base / "model.safetensors")
    after = load_file(tmp_path / "out/model.safetensors")
    changed = {key.split(".")[-2] for key in before if not after[key].equal(before[key])}
    assert changed == {"norm", *(f"{x}_proj" for x in ("q", "k", "v", "o", "gate", "up", "down"))}


def test_a_refusal_exits_2_and_leaves_nothing(tmp_path):
    source = copy_of("llama3", tmp_path)
    for arguments, words in [
        ([tmp_path / "absent"], "There is no folder"),
        ([source, "--quantization", "fp8"], "needs a GPU"),
    ]:
        result = quantize(*arguments, tmp_path / "out")
        assert (result.returncode, result.stdout) == (2, "")
        assert words in result.stderr
        assert not (tmp_path / "out").exists()
