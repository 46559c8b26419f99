"""Writes checkpoints with random weights in small shapes of newer families, for compare.py."""

import argparse
import shutil
from pathlib import Path

import torch
import transformers

SHAPES = {
    # Gemma 3 270M's layers.
    "gemma3": transformers.Gemma3TextConfig(
        hidden_size=640,
        intermediate_size=2048,
        num_hidden_layers=18,
        num_attention_heads=4,
        num_key_value_heads=1,
        sliding_window=512,
    ),
    # Qwen3-30B-A3B's routing, at a quarter of its width and depth.
    "qwen3-moe": transformers.Qwen3MoeConfig(
        hidden_size=512,
        moe_intermediate_size=192,
        num_hidden_layers=12,
        num_attention_heads=8,
        num_key_value_heads=1,
        head_dim=128,
        num_experts=128,
        num_experts_per_tok=8,
        norm_topk_prob=True,
    ),
    # Half of Qwen3.5-0.8B's layers.
    "qwen3_5": transformers.Qwen3_5TextConfig(
        hidden_size=1024,
        intermediate_size=3584,
        num_hidden_layers=12,
        num_attention_heads=8,
        num_key_value_heads=2,
        linear_num_value_heads=16,
        tie_word_embeddings=True,
        rope_parameters={"rope_type": "default", "mrope_section": [11, 11, 10]},
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("model", type=Path, help="the checkpoint whose tokenizer it takes")
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()

    config = SHAPES[args.shape]
    lender = transformers.AutoConfig.from_pretrained(args.model)
    for field in ("vocab_size", "bos_token_id", "eos_token_id", "pad_token_id"):
        setattr(config, field, getattr(lender, field))
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(args.folder)
    for file in args.model.glob("tokenizer*.json"):
        shutil.copyfile(file, args.folder / file.name)


if __name__ == "__main__":
    main()
