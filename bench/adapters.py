"""Measures LoRA adapters that run beside one base, against merged copies of it."""

import argparse
import json
import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import httpx
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM

from arenas import SETTINGS, serving
from processes import worker
from timings import Timings
from workload import Prompts, Server, together_s

WEIGHTS = "adapter_model.safetensors"
QUICK = SETTINGS | {"stress.requests": "1"}


def write_adapters(model: Path, root: Path, count: int) -> list[Path]:
    """Rank 16 on all linear layers, with random factors."""
    config = LoraConfig(r=16, lora_alpha=32, target_modules="all-linear")
    base = AutoModelForCausalLM.from_pretrained(model, dtype=torch.bfloat16)
    get_peft_model(base, config).save_pretrained(root / "blank")
    shapes = {name: one.shape for name, one in load_file(root / "blank" / WEIGHTS).items()}
    folders = [root / f"adapter-{number}" for number in range(count)]
    for folder in folders:
        folder.mkdir()
        shutil.copy(root / "blank/adapter_config.json", folder)
        factors = {name: 0.01 * torch.randn(shape) for name, shape in shapes.items()}
        save_file(factors, folder / WEIGHTS)
    return folders


def load(server: Server, folder: Path) -> Server:
    body = {"lora_name": folder.name, "lora_path": str(folder)}
    httpx.post(f"{server.url}/v1/load_lora_adapter", json=body, trust_env=False).raise_for_status()
    adapted = Server(server.url)
    adapted.model = {"id": folder.name}
    return adapted


def measure_error(model: Path, folder: Path) -> None:
    prompt = Prompts(model).fresh(300)
    with worker(model, "--quantization", "none", "--adapters", str(folder.parent)) as (server, _):
        load(server, folder)
        body = {"model": folder.name, "prompt": prompt, "max_tokens": 32, "ignore_eos": True}
        body |= {"logprobs": 0, "return_token_ids": True}
        reply = httpx.post(f"{server.url}/v1/completions", json=body, timeout=600, trust_env=False)
    (choice,) = reply.json()["choices"]
    ids, found = choice["token_ids"], torch.tensor(choice["logprobs"]["token_logprobs"])
    base = AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)
    tuned = PeftModel.from_pretrained(base, folder)

    def largest_difference() -> float:
        with torch.no_grad():
            logits = tuned(torch.tensor([prompt + ids])).logits[0, len(prompt) - 1 : -1]
        return float((logits.log_softmax(-1)[range(len(ids)), ids] - found).abs().max())

    print(f"Log-probabilities in float32 differ from PEFT's by at most {largest_difference():.6f}")
    with tuned.disable_adapter():
        print(f"  and from the base's by {largest_difference():.3f}")


def measure_throughput(model: Path, folders: list[Path], in_flight: int, rounds: int) -> None:
    prompts, timings = Prompts(model), Timings()
    with worker(model, "--adapters", str(folders[0].parent)) as (base, _):
        adapted = [load(base, folder) for folder in folders[:in_flight]]
        for _ in range(rounds):
            timings.add("the base alone", together_s([base] * in_flight, prompts))
            timings.add("an adapter for each request", together_s(adapted, prompts))
    print(timings.ratio("the base alone", "an adapter for each request"))


def deploy_s(client: httpx.Client, folder: Path) -> float:
    """The time from submitting until the stress check begins."""
    body = {
        "model_repo": str(folder),
        "generation_params": {"max_output_tokens": 1, "max_input_tokens": 64},
    }
    start = time.perf_counter()
    model = client.post("/models/submit", json=body).raise_for_status().json()["submission_id"]
    elapsed_s = 0.0
    while True:
        record: dict[str, Any] = client.get(f"/models/{model}").json()
        if not elapsed_s and "Stage deploy completed" in json.dumps(record["logs"]):
            elapsed_s = time.perf_counter() - start
        if record["status"] == "deployed":
            return elapsed_s
        if record["status"] != "pending":
            raise SystemExit(record["status_reason"])
        time.sleep(0.05)


def resident_bytes(pid: int) -> int:
    """Of the process and its children."""
    children = " ".join(one.read_text() for one in Path(f"/proc/{pid}/task").glob("*/children"))
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGESIZE") + sum(map(resident_bytes, map(int, children.split())))


def measure_arena(model: Path, folders: list[Path], root: Path) -> None:
    # An adapter that saved a tensor whole is merged.
    whole = shutil.copytree(folders[0], root / "whole")
    norm = torch.ones(json.loads((model / "config.json").read_bytes())["hidden_size"])
    save_file(
        load_file(whole / WEIGHTS) | {"base_model.model.model.norm.weight": norm}, whole / WEIGHTS
    )
    with serving(root / "merged", QUICK) as arena:
        merging_s, merged_bytes = deploy_s(arena.http, whole), resident_bytes(arena.pid)
    with serving(root / "shared", QUICK) as arena:
        adding_s = statistics.median([deploy_s(arena.http, folder) for folder in folders][1:])
        shared_bytes = resident_bytes(arena.pid)
    print(
        f"Memory for {len(folders)} adapters / one merged model: {shared_bytes / merged_bytes:.2f};"
        f" {shared_bytes / 1e9:.2f} GB and {merged_bytes / 1e9:.2f} GB"
    )
    print(
        f"Deploying one more adapter / merging: {adding_s / merging_s:.3f};"
        f" {adding_s:.2f} s and {merging_s:.1f} s"
    )


def main() -> None:
    parts = ["error", "throughput", "arena"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the base's folder")
    parser.add_argument(
        "--base-repo", help="its name on the Hub; a folder is hashed at each submission"
    )
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--adapters", type=int, default=50)
    parser.add_argument("--in-flight", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    model = args.model.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        folders = write_adapters(model, Path(scratch), args.adapters)
        if "error" in args.parts:
            measure_error(model, folders[0])
        if "throughput" in args.parts:
            measure_throughput(model, folders, args.in_flight, args.rounds)
        for path in (folder / "adapter_config.json" for folder in folders if args.base_repo):
            named = {"base_model_name_or_path": args.base_repo}
            path.write_text(json.dumps(json.loads(path.read_text()) | named))
        if "arena" in args.parts:
            measure_arena(model, folders, Path(scratch))


if __name__ == "__main__":
    main()
