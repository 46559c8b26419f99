"""The arithmetic that the workload needs, and how fast this machine can do arithmetic."""

import json
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from workload import PROMPT_TOKENS, REPLY_TOKENS


def multiply_adds(model: Path, candidates: int) -> float:
    """The least that a Llama needs for the prompt, then for `candidates` whole replies."""
    config = json.loads((model / "config.json").read_bytes())
    hidden, layers = config["hidden_size"], config["num_hidden_layers"]
    head_dim = config.get("head_dim") or hidden // config["num_attention_heads"]
    queries = head_dim * config["num_attention_heads"]
    keys = head_dim * config["num_key_value_heads"]
    head = hidden * config["vocab_size"]

    def layer(position: int) -> float:
        weights = hidden * (2 * queries + 2 * keys + 3 * config["intermediate_size"])
        return float(weights + 2 * queries * (position + 1))

    # Of the last layer, the prompt needs only keys and values, but for its last token.
    prompt = sum((layers - 1) * layer(i) + 2 * hidden * keys for i in range(PROMPT_TOKENS))
    reply = sum(layers * layer(PROMPT_TOKENS + i) + head for i in range(REPLY_TOKENS - 1))
    return float(prompt + layer(PROMPT_TOKENS - 1) + head + candidates * reply)


def multiply_adds_per_s(threads: int) -> float:
    """The peak float32 rate of `threads` cores that are busy at once."""
    source = Path(__file__).with_name("arithmetic_rate.cpp")
    flags = ["-std=c++20", "-O3", "-march=native", "-ffp-contract=fast"]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(threads) as pool:
        program = Path(folder, "rate")
        subprocess.run([os.environ.get("CXX", "g++"), *flags, source, "-o", program], check=True)
        return sum(map(float, pool.map(subprocess.check_output, [program] * threads)))
