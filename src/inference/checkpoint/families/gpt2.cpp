// GPT-2, which many reward models are.
#include <cmath>

#include "base/text.h"
#include "inference/checkpoint/decoder.h"
#include "inference/checkpoint/family.h"

namespace corral::checkpoint {
namespace {

engine::TensorNames gpt2_names() {
  using engine::Role;
  return {.model = "transformer.",
          .layers = "h.",
          .modules = {{Role::kEmbedding, {"wte"}},
                      {Role::kFinalNorm, {"ln_f"}},
                      {Role::kAttentionNorm, {"ln_1"}},
                      {Role::kQkv, {"attn.c_attn"}},
                      {Role::kAttentionOut, {"attn.c_proj"}},
                      {Role::kMlpNorm, {"ln_2"}},
                      {Role::kMlpIn, {"mlp.c_fc"}},
                      {Role::kMlpOut, {"mlp.c_proj"}}},
          .transposed = true};
}

engine::Architecture parse_gpt2(Fields& config) {
  engine::Architecture a;
  parse_activation(config, "activation_function", engine::Activation::kGelu, a);
  if (!config.flag("scale_attn_weights", true) ||
      config.flag("scale_attn_by_inverse_layer_idx", false)) {
    throw unsupported("The native engine runs GPT-2 with its original attention scale only");
  }
  const int layers = config.count("n_layer", kMaxLayers);
  a.hidden = config.count("n_embd", kMaxWidth);
  engine::AttentionSpec s;
  s.heads = s.kv_heads = config.count("n_head", kMaxHeads);
  s.head_dim = a.hidden / s.heads;
  config.require(a.hidden % s.heads == 0, "n_head", "a divisor of n_embd");
  config.require(s.head_dim <= kMaxHeadDim, "n_embd",
                 concat("at most ", kMaxHeadDim, " times n_head"));
  s.scale = 1 / std::sqrt(static_cast<float>(s.head_dim));
  a.layers.assign(layers,
                  {.attention = s, .mlp_width = config.count("n_inner", kMaxWidth, 4 * a.hidden)});
  a.context = config.count("n_positions", kMaxContext, 1024);
  a.norm_epsilon = static_cast<float>(config.positive("layer_norm_epsilon", 1e-5));
  a.tied_head = config.flag("tie_word_embeddings", true);
  a.learned_positions = a.layer_norm = true;
  a.qkv_bias = a.attention_out_bias = a.mlp_bias = true;
  a.gated_mlp = false;
  a.names = gpt2_names();
  return a;
}

}  // namespace

std::vector<Family> families::gpt2() {
  return {{.generator = "GPT2LMHeadModel",
           .classifier = "GPT2ForSequenceClassification",
           .model_type = "gpt2",
           .parse = parse_gpt2}};
}

}  // namespace corral::checkpoint
