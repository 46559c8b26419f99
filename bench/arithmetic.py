"""The arithmetic and the reading that the workload needs, and how fast this machine does each."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from workload import LONE_REPLY_TOKENS, PROMPT_TOKENS, REPLY_TOKENS


class Llama:
    """The sizes in a checkpoint's config."""

    def __init__(self, model: Path) -> None:
        config = json.loads((model / "config.json").read_bytes())
        self.hidden: int = config["hidden_size"]
        self.layers: int = config["num_hidden_layers"]
        head_dim = config.get("head_dim") or self.hidden // config["num_attention_heads"]
        self.queries: int = head_dim * config["num_attention_heads"]
        self.keys: int = head_dim * config["num_key_value_heads"]
        outputs = 2 * self.queries + 2 * self.keys + 3 * config["intermediate_size"]
        self.layer_weights: int = self.hidden * outputs
        self.head: int = self.hidden * config["vocab_size"]


def multiply_adds(model: Path, candidates: int) -> float:
    """The least that a Llama needs for the prompt, then for `candidates` whole replies."""
    llama = Llama(model)

    def layer(position: int) -> int:
        return llama.layer_weights + 2 * llama.queries * (position + 1)

    # Of the last layer, the prompt needs only keys and values, but for its last token.
    last_layer = 2 * llama.hidden * llama.keys
    prompt = sum((llama.layers - 1) * layer(i) + last_layer for i in range(PROMPT_TOKENS))
    reply = sum(
        llama.layers * layer(PROMPT_TOKENS + i) + llama.head for i in range(REPLY_TOKENS - 1)
    )
    return float(prompt + layer(PROMPT_TOKENS - 1) + llama.head + candidates * reply)


def decoding_bytes(model: Path) -> float:
    """What Corral reads of a Llama in int8, for all of a lone reply's tokens but the first."""
    llama = Llama(model)
    weights = (llama.layers * llama.layer_weights + llama.head) * 34 / 32
    cache = 4 * llama.layers * llama.keys * (PROMPT_TOKENS + LONE_REPLY_TOKENS / 2)
    return (LONE_REPLY_TOKENS - 1) * (weights + cache)


@contextmanager
def compiled(name: str) -> Iterator[Path]:
    source = Path(__file__).with_name(name)
    flags = ["-std=c++20", "-O3", "-march=native", "-ffp-contract=fast", "-pthread"]
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "rate")
        subprocess.run([os.environ.get("CXX", "g++"), *flags, source, "-o", program], check=True)
        yield program


def memory_bytes_per_s(threads: int) -> float:
    with compiled("memory_rate.cpp") as program:
        return float(subprocess.check_output([str(program), str(threads)]))


def multiply_adds_per_s(threads: int) -> float:
    """The peak float32 rate of `threads` cores that are busy at once."""
    with compiled("arithmetic_rate.cpp") as program, ThreadPoolExecutor(threads) as pool:
        return sum(map(float, pool.map(subprocess.check_output, [program] * threads)))
