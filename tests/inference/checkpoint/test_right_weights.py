"""Folders as transformers and PEFT really leave them: an artifact computes what they compute."""

import json
import shutil
import subprocess

import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from transformers import LlamaConfig, LlamaForCausalLM

from support.paths import CORRAL

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # PEFT says what it saves

VOCABULARY = 40
BOTH_ENDS = {"modules_to_save": ["embed_tokens", "lm_head"]}


def randomize(parameters):
    for parameter in parameters:
        parameter.data.normal_(std=0.3)


def saved_model(folder, seed=0, tied=False, **saving):
    torch.manual_seed(seed)
    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_attention_heads": 2}
    model = LlamaForCausalLM(
        LlamaConfig(vocab_size=VOCABULARY, num_hidden_layers=1, tie_word_embeddings=tied, **sizes)
    )
    randomize(model.parameters())
    model.save_pretrained(folder, **saving)
    (folder / "tokenizer.json").write_text("{}")
    return LlamaForCausalLM.from_pretrained(folder)


def saved_adapter(base, folder, tokens=VOCABULARY, targets=(), **options):
    base.resize_token_embeddings(tokens, mean_resizing=False)
    config = LoraConfig(r=2, lora_alpha=3, target_modules=["q_proj", *targets], **options)
    tuned = get_peft_model(base, config)
    randomize(parameter for parameter in tuned.parameters() if parameter.requires_grad)
    tuned.save_pretrained(folder)
    return tuned


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def quantize(source, *options):
    command = [CORRAL, "quantize", source, f"{source}-out", "--quantization", "none", *options]
    return subprocess.run(command, capture_output=True, text=True)


def assert_computes_as(expected, source, *options):
    done = quantize(source, *options)
    assert done.returncode == 0, done.stderr
    artifact = LlamaForCausalLM.from_pretrained(f"{source}-out")
    every_token = torch.arange(expected.config.vocab_size)[None]
    torch.testing.assert_close(
        artifact(every_token).logits, expected(every_token).logits, atol=1e-4, rtol=0
    )


def refusal(source, *options):
    done = quantize(source, *options)
    assert done.returncode == 2
    return done.stderr


@pytest.mark.parametrize("left", ["model*", "*.index.json"])
def test_an_earlier_saves_shards_are_passed_over(tmp_path, left):
    saved_model(tmp_path / "old", seed=1, max_shard_size="4KB")
    saved_model(tmp_path / "new")
    for file in (tmp_path / "old").glob(left):
        shutil.copy(file, tmp_path / "new")
    assert_computes_as(LlamaForCausalLM.from_pretrained(tmp_path / "new"), tmp_path / "new")


def test_other_weights_that_the_config_names_are_not_passed_over(tmp_path):
    saved_model(tmp_path / "model")
    edit_config(tmp_path / "model", transformers_weights="tuned.safetensors")
    message = refusal(tmp_path / "model")
    assert "model.safetensors" in message and "tuned.safetensors" in message


def test_an_adapter_beside_its_model_is_applied_only_when_asked(tmp_path):
    folder = tmp_path / "model"
    tuned = saved_adapter(saved_model(folder), folder)
    saved_adapter(saved_model(tmp_path / "other"), tmp_path / "other-adapter")
    for options in ([], ["--lora", tmp_path / "other-adapter"]):
        assert "both a model and a LoRA adapter" in refusal(folder, *options)
    assert_computes_as(tuned, folder, "--lora", folder)


def test_the_tensors_say_whether_a_model_is_quantized(tmp_path):
    folder = tmp_path / "model"
    model = saved_model(folder)
    edit_config(folder, quantization_config={"quant_method": "bitsandbytes", "load_in_4bit": True})
    assert_computes_as(model, folder)

    tensors = load_file(folder / "model.safetensors")
    tensors["model.layers.0.mlp.up_proj.weight"] = torch.zeros(192, 1, dtype=torch.uint8)
    save_file(tensors, folder / "model.safetensors")
    assert "up_proj.weight has the type U8" in refusal(folder)
    edit_config(folder, quantization_config={"quant_method": "bitsandbytes", "load_in_8bit": True})
    assert "bitsandbytes in 8 bits" in refusal(folder)


@pytest.mark.parametrize("tied", [False, True], ids=["untied", "tied"])
@pytest.mark.parametrize(
    "options",
    [
        {"targets": ["lm_head"]},
        {"modules_to_save": ["lm_head"]},
        {"modules_to_save": ["embed_tokens"]},
        {"modules_to_save": ["embed_tokens"], "ensure_weight_tying": True},
        {"tokens": VOCABULARY + 3},
        {"tokens": VOCABULARY + 3, **BOTH_ENDS},
        {"tokens": VOCABULARY - 3, **BOTH_ENDS},
    ],
    ids=str,
)
def test_an_adapter_may_change_the_head_and_the_vocabulary(tmp_path, tied, options):
    tuned = saved_adapter(saved_model(tmp_path / "base", tied=tied), tmp_path / "lora", **options)
    assert_computes_as(tuned, tmp_path / "base", "--lora", tmp_path / "lora")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"targets": ["embed_tokens"]}, "targets the embedding"),
        ({"trainable_token_indices": [5, 6]}, "trains single tokens"),
        ({"tokens": VOCABULARY + 3, "targets": ["lm_head"]}, "tokens, but saved only its head"),
    ],
)
def test_an_adapter_that_cannot_be_merged_is_refused_for_its_own_reason(tmp_path, options, cause):
    saved_adapter(saved_model(tmp_path / "base"), tmp_path / "lora", **options)
    assert cause in refusal(tmp_path / "base", "--lora", tmp_path / "lora")
