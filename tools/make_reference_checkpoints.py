"""Writes the reference checkpoints: tiny and random, with what transformers makes of them.

The C++ tests compare the engine with these recorded outputs, so they need no PyTorch. Run this with
the test environment's Python after changing a case, with the cases' names or none for all, and
commit the result.
"""

import copy
import json
import shutil
import sys
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
import transformers
from peft import LoraConfig, get_peft_model
from reference_cases import CASES, EIGHT_BIT, VOCAB, Case
from safetensors.torch import load_file, save_file

OUTPUT = Path(__file__).resolve().parent.parent / "tests/inference/checkpoint/reference"
PAD = 0
PROMPT_TOKENS = 300  # more than one step of the engine
POSITIONS = [0, 1, 15, 16, 17, 63, 150, 255, 256, 299]
GREEDY_TOKENS = 24
NEXT_TURN_TOKENS = 30
TOWERS = ("vision_tower", "multi_modal_projector", "visual", "embed_vision")


def randomize(tensors: Iterable[tuple[str, Any]]) -> None:
    """Small weights, zero biases and norms of exactly 1 would all hide errors."""
    for name, tensor in tensors:
        is_factor = tensor.dim() == 1 and name.endswith(("weight", "scale", "scalar"))
        tensor.normal_(mean=1.0 if is_factor else 0.0, std=0.2)


def random_model(case: Case, architecture: str, **settings: Any) -> Any:
    model_class = getattr(transformers, architecture)
    ids = {"bos_token_id": 1, "eos_token_id": 2, "pad_token_id": PAD}
    config = copy.deepcopy({"vocab_size": VOCAB} | ids | case.config)
    if case.wrapper is not None:
        config = copy.deepcopy(case.wrapper) | {"text_config": config}
    model = model_class(model_class.config_class(**config, **settings))
    randomize(model.named_parameters())
    saved = model.state_dict()
    randomize((name, buffer) for name, buffer in model.named_buffers() if name in saved)
    return model.to(getattr(torch, case.dtype))


def edit_config(folder: Path, **changes: Any) -> None:
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes, indent=2) + "\n")


def use_old_rope_layout(folder: Path) -> None:
    path = folder / "config.json"
    config = json.loads(path.read_text())
    rope = config.pop("rope_parameters")
    path.write_text(json.dumps(config))
    scaling = {"type": rope["rope_type"], "factor": rope["factor"]}
    edit_config(folder, rope_theta=rope["rope_theta"], rope_scaling=scaling)


def compress(folder: Path, kind: str, model: Any) -> None:
    """Stores the projections in 8 bits, and gives `model` the values that those stand for."""
    layout, settings, (block_rows, block_cols) = EIGHT_BIT[kind]
    tensors = load_file(folder / "model.safetensors")
    for name, weight in model.named_parameters():
        if not name.endswith("proj.weight"):
            continue
        block = (block_rows or weight.shape[0], block_cols or weight.shape[1])
        largest = torch.nn.functional.max_pool2d(weight.abs()[None], block, ceil_mode=True)[0]
        scale = largest / (127 if settings["type"] == "int" else 448)
        spread = torch.kron(scale, torch.ones(block))[: weight.shape[0], : weight.shape[1]]
        if settings["type"] == "int":
            tensors[name] = (weight / spread).round().to(torch.int8)
        else:
            tensors[name] = (weight / spread).to(torch.float8_e4m3fn)
        tensors[name + "_scale"] = scale.flatten() if scale.numel() == 1 else scale
        weight.copy_(tensors[name].float() * spread)
    save_file(tensors, folder / "model.safetensors")
    weights = settings | {"num_bits": 8, "symmetric": True}
    config = {
        "quant_method": "compressed-tensors",
        "format": layout,
        "quantization_status": "compressed",
        "ignore": ["lm_head"],
        "config_groups": {"group_0": {"targets": ["Linear"], "format": layout, "weights": weights}},
    }
    edit_config(folder, quantization_config=config)


def add_lora(folder: Path, model: Any) -> Any:
    """Saves a LoRA on every projection, with a new final norm too, and returns the tuned model."""
    norms = [name for name, _ in model.named_modules() if name.endswith(("model.norm", ".ln_f"))]
    config = LoraConfig(r=1, lora_alpha=0.7, target_modules="all-linear", modules_to_save=norms)
    tuned = get_peft_model(model, config)
    trained = [(name, one) for name, one in tuned.named_parameters() if one.requires_grad]
    randomize(trained)
    tuned.save_pretrained(folder)
    (folder / "README.md").unlink()
    path = folder / "adapter_config.json"
    saved = json.loads(path.read_text()) | {"base_model_name_or_path": "the-base"}
    saved["target_modules"].sort()
    path.write_text(json.dumps(saved) + "\n")
    return tuned


def rounded(values: Any) -> list[list[float]]:
    return [[round(value, 5) for value in row] for row in values.tolist()]


def random_tokens(count: int) -> list[int]:
    return [int(token) for token in torch.randint(PAD + 1, VOCAB, (count,))]


def logits_of(model: Any, tokens: list[int]) -> Any:
    return model(input_ids=torch.tensor([tokens]), use_cache=False).logits[0]


def record_reply(model: Any, prompt: list[int]) -> dict[str, Any]:
    tokens = list(prompt)
    logprobs = []
    for _ in range(GREEDY_TOKENS):
        best = logits_of(model, tokens)[-1].log_softmax(0).max(0)
        tokens.append(int(best.indices))
        logprobs.append(round(float(best.values), 5))
    return {"prompt": prompt, "greedy": tokens[len(prompt) :], "logprobs": logprobs}


def record_logits(model: Any, prompt: list[int], positions: list[int]) -> dict[str, Any]:
    return {"positions": positions, "logits": rounded(logits_of(model, prompt)[positions])}


def record_generator(model: Any) -> dict[str, Any]:
    prompt = random_tokens(PROMPT_TOKENS)
    first = record_reply(model, prompt)
    second = record_reply(model, prompt + first["greedy"] + random_tokens(NEXT_TURN_TOKENS))
    return first | record_logits(model, prompt, POSITIONS) | {"next_turn": second}


def record_classifier(model: Any) -> dict[str, Any]:
    shared = random_tokens(PROMPT_TOKENS - 30)
    endings = [random_tokens(30), random_tokens(1), [], [*random_tokens(5), PAD, PAD]]
    sequences = [shared + ending for ending in endings]
    scores = torch.stack([logits_of(model, sequence) for sequence in sequences])
    return {"sequences": sequences, "scores": rounded(scores)}


def saved_and_loaded(case: Case, architecture: str, folder: Path, **settings: Any) -> Any:
    torch.manual_seed(zlib.crc32(folder.name.encode()))
    shutil.rmtree(folder, ignore_errors=True)
    model = random_model(case, architecture, **settings)
    model.save_pretrained(folder, max_shard_size=case.shard_size)
    (folder / "generation_config.json").unlink(missing_ok=True)
    if case.old_rope_layout:
        use_old_rope_layout(folder)
    return type(model).from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")


def text_parameters(model: Any) -> int:
    return sum(
        parameter.numel()
        for name, parameter in model.named_parameters()
        if not any(f".{tower}." in name for tower in TOWERS)
    )


def write_expected(folder: Path, expected: dict[str, Any]) -> None:
    (folder / "expected.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")


def write_generator(case: Case, folder: Path) -> None:
    model = saved_and_loaded(case, case.architecture, folder)
    if case.eight_bit:
        compress(folder, case.eight_bit, model)
    expected: dict[str, Any] = record_generator(model) | {"parameters": text_parameters(model)}
    tuned = add_lora(folder / "adapter", model)
    expected["with_adapter"] = record_logits(tuned, expected["prompt"], POSITIONS[-2:])
    write_expected(folder, expected)


def write_classifier(case: Case, architecture: str, folder: Path) -> None:
    model = saved_and_loaded(case, architecture, folder, num_labels=1 + len(case.name) % 3)
    write_expected(folder, record_classifier(model) | {"parameters": text_parameters(model)})


def main() -> None:
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    for case in CASES:
        if sys.argv[1:] and case.name not in sys.argv[1:]:
            continue
        write_generator(case, OUTPUT / case.name)
        if case.classifier:
            write_classifier(case, case.classifier, OUTPUT / f"{case.name}-score")


if __name__ == "__main__":
    main()
