"""Writes a GGUF file of random Q8_0 weights, in one of the shapes of gpu/benchmark.cpp."""

import argparse
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

BLOCK_WEIGHTS = 32
BLOCK = np.dtype([("scale", "<f2"), ("weights", "i1", BLOCK_WEIGHTS)])
# Drawing every weight would take minutes. With a prime period, no two rows of a matrix are alike.
PERIOD_BLOCKS = 262147


@dataclass(frozen=True)
class Shape:
    name: str
    layers: int
    hidden: int
    intermediate: int
    heads: int
    head_dim: int
    vocab: int

    @property
    def kv_heads(self) -> int:
        return self.heads // 4


SHAPES = {
    "12b": Shape("Mistral-Nemo-12B", 40, 5120, 14336, 32, 128, 131072),
    "24b": Shape("Mistral-Small-24B", 40, 5120, 32768, 32, 128, 131072),
    "toy": Shape("a toy", 1, 32, 32, 4, 8, 64),
}


def matrices(shape: Shape) -> Iterator[tuple[str, int, int]]:
    """Each one's name, rows and columns."""
    queries, keys = shape.heads * shape.head_dim, shape.kv_heads * shape.head_dim
    yield "token_embd", shape.vocab, shape.hidden
    yield "output", shape.vocab, shape.hidden
    for layer in range(shape.layers):
        yield f"blk.{layer}.attn_q", queries, shape.hidden
        yield f"blk.{layer}.attn_k", keys, shape.hidden
        yield f"blk.{layer}.attn_v", keys, shape.hidden
        yield f"blk.{layer}.attn_output", shape.hidden, queries
        yield f"blk.{layer}.ffn_gate", shape.intermediate, shape.hidden
        yield f"blk.{layer}.ffn_up", shape.intermediate, shape.hidden
        yield f"blk.{layer}.ffn_down", shape.hidden, shape.intermediate


def noise_blocks(random: np.random.Generator, count: int, width: int) -> NDArray[np.void]:
    """At a scale that gives a product with `width` columns the spread of its inputs."""
    period = np.empty(PERIOD_BLOCKS, BLOCK)
    period["weights"] = random.integers(-127, 128, period["weights"].shape, np.int8)
    period["scale"] = 1 / (period["weights"].std() * math.sqrt(width))
    return np.resize(period.view(np.uint8), count * BLOCK.itemsize).view(BLOCK)


def add_architecture(writer: gguf.GGUFWriter, shape: Shape) -> None:
    writer.add_context_length(32768)
    writer.add_block_count(shape.layers)
    writer.add_embedding_length(shape.hidden)
    writer.add_feed_forward_length(shape.intermediate)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.kv_heads)
    writer.add_key_length(shape.head_dim)
    writer.add_value_length(shape.head_dim)
    writer.add_rope_dimension_count(shape.head_dim)
    writer.add_rope_freq_base(1e6)
    writer.add_layer_norm_rms_eps(1e-5)


def add_vocabulary(writer: gguf.GGUFWriter, size: int) -> None:
    """An end token, a space and a line feed in byte-level BPE's spelling, then numbered words."""
    tokens = ["</s>", "Ġ", "Ċ", *(f"Ġ{number}" for number in range(3, size))]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL] + [gguf.TokenType.NORMAL] * (size - 1))
    writer.add_token_merges(["Ġ 3"])  # llama.cpp refuses a vocabulary without any
    writer.add_bos_token_id(0)
    writer.add_eos_token_id(0)


def add_weights(writer: gguf.GGUFWriter, shape: Shape) -> None:
    """Every matrix is a view of the same noise, so memory holds only the largest."""
    random = np.random.default_rng(0)
    most_blocks = max(rows * columns for _, rows, columns in matrices(shape)) // BLOCK_WEIGHTS
    noise = noise_blocks(random, PERIOD_BLOCKS + most_blocks, shape.hidden)
    for name, rows, columns in matrices(shape):
        blocks = noise[random.integers(PERIOD_BLOCKS) :][: rows * columns // BLOCK_WEIGHTS]
        data = blocks.view(np.uint8).reshape(rows, -1)
        writer.add_tensor(f"{name}.weight", data, raw_dtype=gguf.GGMLQuantizationType.Q8_0)
    norms = [f"blk.{layer}.{part}" for layer in range(shape.layers) for part in ("attn", "ffn")]
    for name in [*norms, "output"]:
        writer.add_tensor(f"{name}_norm.weight", np.ones(shape.hidden, np.float32))


def write_random_gguf(shape: Shape, path: Path) -> None:
    """The file gets its name only once it is whole."""
    partial = path.with_name(f"{path.name}.part")
    writer = gguf.GGUFWriter(partial, "llama")
    add_architecture(writer, shape)
    add_vocabulary(writer, shape.vocab)
    add_weights(writer, shape)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        partial.rename(path)
    finally:
        partial.unlink(missing_ok=True)


def cached_random_gguf(shape_key: str, folder: Path) -> Path:
    """The shape's file in `folder`, which is written unless it is there."""
    path = folder / f"random-{shape_key}-q8_0.gguf"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        write_random_gguf(SHAPES[shape_key], path)
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    print(cached_random_gguf(args.shape, args.folder))
