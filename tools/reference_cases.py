"""The models that make_reference_checkpoints.py saves. The tests find them by their folders."""

from dataclasses import dataclass
from typing import Any

VOCAB = 101  # no multiple of any vector's width

# Heads for each key-value head (3) differ from the key-value heads (2), and heads x head_dim from
# the hidden size, so that confusing them shows.
LLAMA = {
    "hidden_size": 48,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "max_position_embeddings": 512,
}
WIDE = LLAMA | {"hidden_size": 96, "num_attention_heads": 4, "num_key_value_heads": 1}
SMALL = LLAMA | {"hidden_size": 24, "intermediate_size": 32, "head_dim": 8}
GPT2 = {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": 384}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 5000.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 96,
}
LINEAR_ROPE = {"rope_type": "linear", "rope_theta": 700.0, "factor": 3.0}


@dataclass
class Case:
    name: str
    architecture: str
    config: dict[str, Any]
    dtype: str = "bfloat16"
    shard_size: str = "1GB"
    old_rope_layout: bool = False
    eight_bit: str | None = None  # a key of EIGHT_BIT
    classifier: str | None = None  # a class to save too, with the same config
    wrapper: dict[str, Any] | None = None  # the rest of a multimodal model's config


# compressed-tensors' format, its settings for weights, and the rows and columns that share a scale.
EIGHT_BIT: dict[str, tuple[str, dict[str, Any], tuple[int | None, int | None]]] = {
    "fp8": ("float-quantized", {"type": "float", "strategy": "channel"}, (1, None)),
    "fp8-block": (
        "float-quantized",
        {"type": "float", "strategy": "block", "block_structure": [16, 16]},
        (16, 16),
    ),
    "int8": ("int-quantized", {"type": "int", "strategy": "tensor"}, (None, None)),
}


# A window is shorter than the prompt, and no multiple of a page.
NARROW = SMALL | {"hidden_size": 32, "sliding_window": 37}
THREE = NARROW | {"num_hidden_layers": 3}
SLIDING, FULL = "sliding_attention", "full_attention"
YARN = {
    "rope_type": "yarn",
    "rope_theta": 900.0,
    "factor": 4.0,
    "original_max_position_embeddings": 128,
}
EXPERTS = {"num_experts_per_tok": 2, "moe_intermediate_size": 8}
GEMMA = NARROW | {"hidden_size": 48, "query_pre_attn_scalar": 20}
GEMMA3 = GEMMA | {
    "layer_types": [SLIDING, FULL],
    "rope_parameters": {SLIDING: {"rope_type": "default", "rope_theta": 300.0}, FULL: LINEAR_ROPE},
}
GEMMA4 = NARROW | {
    "layer_types": [SLIDING, FULL],
    "global_head_dim": 16,
    "final_logit_softcapping": 5.0,
    "hidden_size_per_layer_input": 0,
}
QWEN3_5 = THREE | {
    "head_dim": 16,
    "num_attention_heads": 4,
    "layer_types": ["linear_attention", FULL, "linear_attention"],
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "linear_key_head_dim": 12,
    "linear_value_head_dim": 8,
    "rope_parameters": {
        "rope_type": "default",
        "rope_theta": 900.0,
        "partial_rotary_factor": 0.5,
        "mrope_section": [2, 1, 1],
        "mrope_interleaved": True,
    },
}
LONGROPE = {
    "rope_type": "longrope",
    "rope_theta": 900.0,
    "partial_rotary_factor": 0.75,
    "short_factor": [1.0, 1.5, 2.5],
    "long_factor": [2.0, 4.0, 8.0],
}
TOWER = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
VISION = {"vision_config": TOWER | {"patch_size": 2, "image_size": 4}}
GEMMA3_VISION = VISION | {"mm_tokens_per_image": 4}
GEMMA4_VISION = {
    "vision_config": TOWER
    | {"num_key_value_heads": 1, "head_dim": 8, "patch_size": 2, "position_embedding_size": 4}
}
QWEN_VISION = {
    "vision_config": {
        "depth": 1,
        "hidden_size": 8,
        "intermediate_size": 8,
        "num_heads": 1,
        "patch_size": 2,
        "out_hidden_size": 32,
        "num_position_embeddings": 4,
        "deepstack_visual_indexes": [0],
    }
}


def family(name: str, stem: str, config: dict[str, Any], **options: Any) -> Case:
    """Of one whose classifier has the usual name."""
    classifier = f"{stem}ForSequenceClassification"
    return Case(name, f"{stem}ForCausalLM", config, classifier=classifier, **options)


def wrapped(
    name: str, stem: str, config: dict[str, Any], rest: dict[str, Any], **more: Any
) -> Case:
    return Case(name, f"{stem}ForConditionalGeneration", config, wrapper=rest, **more)


CASES = [
    Case(
        "llama2",
        "LlamaForCausalLM",
        LLAMA | {"attention_bias": True, "mlp_bias": True, "rope_parameters": LINEAR_ROPE},
        dtype="float16",
        shard_size="50KB",
        old_rope_layout=True,
    ),
    Case(
        "llama3",
        "LlamaForCausalLM",
        WIDE | {"tie_word_embeddings": True, "rope_parameters": LLAMA3_ROPE},
    ),
    family("llama", "Llama", SMALL),
    *(Case(f"llama-{kind}", "LlamaForCausalLM", SMALL, eight_bit=kind) for kind in EIGHT_BIT),
    Case("gpt2", "GPT2LMHeadModel", GPT2, "float32", classifier="GPT2ForSequenceClassification"),
    family("mistral", "Mistral", LLAMA | {"head_dim": 20, "sliding_window": 100}),
    family("ministral", "Ministral", NARROW | {"layer_types": [FULL, SLIDING]}),
    wrapped("mistral3", "Mistral3", NARROW | {"sliding_window": None}, VISION),
    family(
        "ministral3",
        "Ministral3",
        NARROW | {"sliding_window": None, "rope_parameters": YARN | {"llama_4_scaling_beta": 0.3}},
    ),
    wrapped(
        "ministral3-vision",
        "Mistral3",
        SMALL
        | {
            "model_type": "ministral3",
            "rope_parameters": YARN
            | {"llama_4_scaling_beta": 0.1, "mscale": 1.0, "mscale_all_dim": 0.5},
        },
        VISION | {"tie_word_embeddings": False},
    ),
    family("mixtral", "Mixtral", NARROW | {"num_local_experts": 3, "intermediate_size": 16}),
    family("qwen2", "Qwen2", LLAMA),
    Case(
        "qwen2-yarn",
        "Qwen2ForCausalLM",
        NARROW
        | {
            "use_sliding_window": True,
            "max_window_layers": 1,
            "rope_parameters": YARN | {"truncate": False, "beta_fast": 8.0},
        },
    ),
    family("qwen3", "Qwen3", LLAMA | {"tie_word_embeddings": True}),
    wrapped(
        "qwen2_5-vision",
        "Qwen2_5_VL",
        SMALL
        | {
            "hidden_size": 48,
            "rope_parameters": {"type": "mrope", "mrope_section": [2, 1, 1]},
        },
        QWEN_VISION,
    ),
    wrapped(
        "qwen3-vision",
        "Qwen3VL",
        SMALL | {"rope_parameters": {"rope_type": "default", "mrope_section": [2, 1, 1]}},
        QWEN_VISION,
    ),
    family(
        "qwen3-moe",
        "Qwen3Moe",
        THREE | EXPERTS | {"num_experts": 5, "mlp_only_layers": [1], "norm_topk_prob": True},
    ),
    Case(
        "qwen3-moe-unnormalized",
        "Qwen3MoeForCausalLM",
        SMALL | EXPERTS | {"num_experts": 4, "decoder_sparse_step": 2},
    ),
    Case(
        "qwen3_5", "Qwen3_5ForCausalLM", QWEN3_5, classifier="Qwen3_5TextForSequenceClassification"
    ),
    wrapped(
        "qwen3_5-vision",
        "Qwen3_5",
        QWEN3_5,
        QWEN_VISION,
        classifier="Qwen3_5ForSequenceClassification",
    ),
    wrapped(
        "qwen3_5-moe",
        "Qwen3_5Moe",
        QWEN3_5 | EXPERTS | {"num_experts": 4, "shared_expert_intermediate_size": 12},
        QWEN_VISION,
    ),
    family("gemma2", "Gemma2", GEMMA | {"attn_logit_softcapping": 2.0}),
    Case("gemma3", "Gemma3ForCausalLM", GEMMA3, classifier="Gemma3TextForSequenceClassification"),
    wrapped(
        "gemma3-vision",
        "Gemma3",
        GEMMA3,
        GEMMA3_VISION,
        classifier="Gemma3ForSequenceClassification",
    ),
    wrapped(
        "gemma4-edge",
        "Gemma4",
        GEMMA4
        | {
            "num_hidden_layers": 4,
            "layer_types": [SLIDING, FULL] * 2,
            "num_kv_shared_layers": 2,
            "use_double_wide_mlp": True,
            "hidden_size_per_layer_input": 8,
            "vocab_size_per_layer_input": VOCAB,
        },
        GEMMA4_VISION,
    ),
    Case(
        "gemma4-moe",
        "Gemma4ForCausalLM",
        GEMMA4
        | {
            "attention_k_eq_v": True,
            "num_global_key_value_heads": 1,
            "enable_moe_block": True,
            "num_experts": 5,
            "top_k_experts": 2,
            "moe_intermediate_size": 8,
        },
    ),
    Case(
        "glm4-moe",
        "Glm4MoeForCausalLM",
        NARROW
        | EXPERTS
        | {
            "n_routed_experts": 9,
            "n_group": 3,
            "topk_group": 2,
            "num_experts_per_tok": 3,
            "n_shared_experts": 2,
            "routed_scaling_factor": 1.5,
            "attention_bias": True,
            "use_qk_norm": True,
        },
    ),
    family(
        "phi4",
        "Phi3",
        NARROW
        | {
            "hidden_size": 48,
            "max_position_embeddings": 2048,
            "original_max_position_embeddings": 512,
            "rope_parameters": LONGROPE,
        },
    ),
    Case(
        "granite",
        "GraniteForCausalLM",
        SMALL
        | {
            "embedding_multiplier": 3.0,
            "attention_multiplier": 0.2,
            "residual_multiplier": 0.6,
            "logits_scaling": 2.0,
        },
    ),
    family(
        "olmo3",
        "Olmo3",
        NARROW
        | {
            "layer_types": [SLIDING, FULL],
            "rope_parameters": {
                SLIDING: {"rope_type": "default", "rope_theta": 900.0},
                FULL: YARN | {"attention_factor": 1.2},
            },
        },
    ),
    family("smollm3", "SmolLM3", SMALL | {"no_rope_layer_interval": 2}),
]
