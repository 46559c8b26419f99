"""Writes tiny checkpoints with packed weights, and what transformers makes of them once unpacked.

Each format's makers do the packing and the unpacking, so this needs tools/packing-requirements.txt
on top of the test environment. The C++ tests need only the result, which is committed.
"""

import shutil
import sys
import zlib
from pathlib import Path
from typing import Any

import torch
import transformers
from make_reference_checkpoints import (
    add_lora,
    edit_config,
    randomize,
    record_logits,
    text_parameters,
    write_expected,
)
from packing_formats import Awq, CompressedTensors, Format, Gptq, ModelOpt
from safetensors.torch import load_file, save_file

OUTPUT = Path(__file__).resolve().parent.parent / "tests/inference/checkpoint/packed"
VOCAB = 32
POSITIONS = [1, 7, 15]
# AutoAWQ takes only multiples of 32. Every token goes to both experts.
SHAPE = {
    "vocab_size": VOCAB,
    "hidden_size": 64,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "max_position_embeddings": 64,
}
EXPERTS = SHAPE | {"num_experts": 2, "num_experts_per_tok": 2, "moe_intermediate_size": 32}
# Rows end inside a byte and inside a block, and the MLP's scales fill more than one block of 256.
UNEVEN = SHAPE | {"hidden_size": 66, "intermediate_size": 251, "num_key_value_heads": 1}

GROUPS_OF_16 = {"group_size": 16}
FORMATS: dict[str, Format] = {
    "awq": Awq(16),
    "gptq-v1-act-order": Gptq(4, 16, act_order=True),
    "gptq-v1-8-bits": Gptq(8, -1),
    "gptq-v2": Gptq(4, 32, "gptq_v2"),
    "w4a16-act-order": CompressedTensors("W4A16", GROUPS_OF_16 | {"actorder": "group"}),
    "w4a16-zero-points": CompressedTensors("W4A16_ASYM", GROUPS_OF_16),
    "w8a16": CompressedTensors("W8A16", {"strategy": "channel", "group_size": None}),
    "nvfp4": CompressedTensors("NVFP4", {}),
    "nvfp4-modelopt": ModelOpt(),
}
BITSANDBYTES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "nf4-double": (
        UNEVEN,
        {
            "bnb_4bit_quant_type": "nf4",
            "bnb_4bit_use_double_quant": True,
            "llm_int8_skip_modules": ["lm_head", "model.layers.0.self_attn.k_proj"],
        },
    ),
    "fp4": (SHAPE, {"bnb_4bit_quant_type": "fp4", "bnb_4bit_quant_storage": "bfloat16"}),
}


def save_random(stem: str, config: dict[str, Any], folder: Path) -> Any:
    torch.manual_seed(zlib.crc32(folder.name.encode()))
    shutil.rmtree(folder, ignore_errors=True)
    model_class = getattr(transformers, f"{stem}ForCausalLM")
    model = model_class(model_class.config_class(**config))
    randomize(model.named_parameters())
    model.bfloat16().save_pretrained(folder)
    return model_class


def record(model: Any) -> dict[str, Any]:
    prompt = torch.randperm(VOCAB)[: POSITIONS[-1] + 1].tolist()
    return record_logits(model, prompt, POSITIONS) | {"prompt": prompt}


def write_packed(packing: Format, folder: Path) -> None:
    model_class = save_random("Qwen3Moe", EXPERTS, folder)
    path = folder / "model.safetensors"
    packed, unpacked = load_file(path), load_file(path)
    for name in sorted(unpacked):
        if name.endswith(("proj.weight", "lm_head.weight")):
            module = name.removesuffix(".weight")
            parts, unpacked[name] = packing.pack(module, packed.pop(name).float())
            packed |= {f"{module}.{part}": tensor for part, tensor in parts.items()}
    save_file({name: one.float().contiguous() for name, one in unpacked.items()}, path)
    model = model_class.from_pretrained(folder, dtype=torch.float32)
    write_expected(folder, record(model) | {"parameters": text_parameters(model)})
    path.unlink()  # the model may still map it
    save_file({name: one.contiguous() for name, one in packed.items()}, path)
    edit_config(folder, quantization_config=packing.config())


def write_qlora(config: dict[str, Any], settings: dict[str, Any], folder: Path) -> None:
    """transformers itself quantizes, saves, loads and runs this one, and PEFT adapts it."""
    # PEFT would look for its layers in these too, which needs their own dependencies.
    sys.modules.update(dict.fromkeys(["awq", "gptqmodel", "torchao"], None))  # type: ignore[arg-type]
    model_class = save_random("Llama", config | {"tie_word_embeddings": True}, folder)
    parameters = text_parameters(model_class.from_pretrained(folder))
    options = {"dtype": torch.float32, "device_map": "cpu"}
    quantization = transformers.BitsAndBytesConfig(load_in_4bit=True, **settings)
    quantized = model_class.from_pretrained(folder, quantization_config=quantization, **options)
    (folder / "model.safetensors").unlink()
    quantized.save_pretrained(folder)
    # Outside training, bitsandbytes takes a shortcut in bfloat16 on some CPUs.
    model = model_class.from_pretrained(folder, **options).train()
    expected: dict[str, Any] = record(model) | {"parameters": parameters}
    tuned = add_lora(folder / "adapter", model).train()
    expected["with_adapter"] = record_logits(tuned, expected["prompt"], POSITIONS)
    write_expected(folder, expected)


def main() -> None:
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    for name in [*FORMATS, *BITSANDBYTES]:
        if sys.argv[1:] and name not in sys.argv[1:]:
            continue
        if name in FORMATS:
            write_packed(FORMATS[name], OUTPUT / name)
        else:
            write_qlora(*BITSANDBYTES[name], OUTPUT / name)
        (OUTPUT / name / "generation_config.json").unlink()


if __name__ == "__main__":
    main()
