// Granite 3, and the dense Granite 4.
#include "inference/checkpoint/decoder.h"
#include "inference/checkpoint/family.h"
#include "inference/checkpoint/rope.h"

namespace corral::checkpoint {
namespace {

engine::Architecture parse_granite(Fields& config) {
  const auto factor = [&](const char* field) {
    return static_cast<float>(config.positive(field, 1));
  };
  engine::Architecture a = parse_decoder(config);
  parse_rope(config, a);
  a.qkv_bias = a.attention_out_bias = config.flag("attention_bias", false);
  a.mlp_bias = config.flag("mlp_bias", false);
  a.embedding_scale = factor("embedding_multiplier");
  a.residual_scale = factor("residual_multiplier");
  a.logit_scale = 1 / factor("logits_scaling");
  for_each_attention(
      a, [&](engine::AttentionSpec& s, int) { s.scale = factor("attention_multiplier"); });
  return a;
}

}  // namespace

std::vector<Family> families::granite() {
  return {{.generator = "GraniteForCausalLM",
           .classifier = "GraniteForSequenceClassification",
           .model_type = "granite",
           .defaults = R"({"max_position_embeddings": 2048})",
           .parse = parse_granite}};
}

}  // namespace corral::checkpoint
