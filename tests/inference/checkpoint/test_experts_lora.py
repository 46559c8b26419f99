"""A LoRA on stacks of experts, as PEFT saves it: an artifact computes what PEFT computes."""

import json
import shutil
import subprocess

import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModelForCausalLM

from support.paths import CORRAL, ROOT

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

REFERENCE = ROOT / "tests/inference/checkpoint/reference"
GATE_AND_UP, DOWN = "experts.gate_up_proj", "experts.down_proj"
TOKENS = torch.arange(3, 80)[None]


def saved_base(folder, name, **changes):
    torch.manual_seed(0)
    config = AutoConfig.from_pretrained(REFERENCE / name, **changes)
    model = AutoModelForCausalLM.from_config(config, dtype=torch.float32)
    for parameter in model.parameters():
        parameter.data.normal_(std=0.3)
    model.save_pretrained(folder / "base")
    (folder / "base/tokenizer.json").write_text("{}")
    return model.eval()


def saved_adapter(folder, base, targets, **options):
    """Gives the tuned model's logits."""
    config = LoraConfig(
        r=2, lora_alpha=3, target_modules=["q_proj"], target_parameters=targets, **options
    )
    tuned = get_peft_model(base, config)
    for parameter in tuned.parameters():
        if parameter.requires_grad:
            parameter.data.normal_(std=0.3)
    tuned.save_pretrained(folder / "lora")
    with torch.no_grad():
        return tuned(TOKENS).logits


def edit_adapter(folder, **changes):
    path = folder / "lora/adapter_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def quantize(folder):
    shutil.rmtree(folder / "out", ignore_errors=True)
    options = ["--quantization", "none", "--lora", folder / "lora"]
    command = [CORRAL, "quantize", folder / "base", folder / "out", *options]
    return subprocess.run(command, capture_output=True, text=True)


def assert_merges_to(folder, expected):
    done = quantize(folder)
    assert done.returncode == 0, done.stderr
    merged = AutoModelForCausalLM.from_pretrained(folder / "out")
    torch.testing.assert_close(merged(TOKENS).logits, expected, atol=1e-4, rtol=0)


def refusal(folder):
    done = quantize(folder)
    assert done.returncode == 2
    return done.stderr


@pytest.mark.parametrize(
    ("name", "targets", "options"),
    [
        ("qwen3-moe", [GATE_AND_UP, DOWN, "mlp.gate.weight"], {}),
        ("qwen3-moe", [GATE_AND_UP], {"use_rslora": True}),
        ("qwen3-moe", [f"layers.0.mlp.{DOWN}", f"layers.2.mlp.{GATE_AND_UP}"], {}),
        ("glm4-moe", [GATE_AND_UP, DOWN], {"rank_pattern": {GATE_AND_UP: 1, DOWN: 3}}),
        # Its first stack is square. PEFT writes these patterns for an adapter of all-linear.
        (
            "mixtral",
            [GATE_AND_UP, DOWN],
            {"rank_pattern": {r".*\.gate_up_proj": 4}, "alpha_pattern": {r".*\.gate_up_proj": 5}},
        ),
    ],
)
def test_it_is_merged_in_either_of_pefts_layouts(tmp_path, name, targets, options):
    base = saved_base(tmp_path, name)
    experts = base.model.layers[-1].mlp.experts.down_proj.shape[0]
    expected = saved_adapter(tmp_path, base, targets, **options)
    assert_merges_to(tmp_path, expected)

    # In the other layout, A and B have each other's side of the product.
    path = tmp_path / "lora/adapter_model.safetensors"
    tensors = load_file(path)
    for a_name in [name for name in tensors if ".experts." in name and "lora_A" in name]:
        b_name = a_name.replace("lora_A", "lora_B")
        a, b = tensors[a_name], tensors[b_name]
        tensors[a_name] = b.unflatten(1, (-1, experts)).permute(2, 1, 0).flatten(0, 1).contiguous()
        tensors[b_name] = a.unflatten(0, (experts, -1)).permute(2, 1, 0).flatten(1, 2).contiguous()
    path.unlink()
    save_file(tensors, path)
    assert_merges_to(tmp_path, expected)


def test_what_could_be_read_in_two_ways_is_refused(tmp_path):
    saved_adapter(tmp_path, saved_base(tmp_path, "mixtral"), [GATE_AND_UP])
    assert "in two ways" in refusal(tmp_path)

    expected = saved_adapter(tmp_path, saved_base(tmp_path, "mixtral"), [DOWN])
    for order in (None, "grouped_by_expert"):
        edit_adapter(tmp_path, auto_mapping={"unsloth_fixed": True}, lora_B_layout=order)
        assert "Unsloth trained" in refusal(tmp_path)
    edit_adapter(tmp_path, lora_B_layout="rank_major")
    assert_merges_to(tmp_path, expected)


def test_an_adapter_of_other_experts_or_with_other_ranks_is_refused(tmp_path):
    saved_adapter(tmp_path, saved_base(tmp_path, "qwen3-moe"), [GATE_AND_UP, DOWN])
    for changes in ({"num_local_experts": 4}, {"mlp_only_layers": [0]}):
        saved_base(tmp_path, "qwen3-moe", **changes)
        assert "does not fit this model" in refusal(tmp_path)
    edit_adapter(tmp_path, alpha_pattern={"q_proj": 8})
    assert "sets alpha_pattern for q_proj" in refusal(tmp_path)
