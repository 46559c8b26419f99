#include "inference/engine/small_models.h"

#include <cmath>

namespace corral::test {
namespace {

using engine::Architecture;
using engine::AttentionSpec;
using engine::HeadNorm;
using engine::LayerSpec;

AttentionSpec attention(int heads, int kv_heads, int head_dim, int window = 0) {
  return {.heads = heads,
          .kv_heads = kv_heads,
          .head_dim = head_dim,
          .scale = 1 / std::sqrt(static_cast<float>(head_dim)),
          .window = window,
          .rope = 0};
}

Architecture model_of(const std::vector<LayerSpec>& layers, int rope_width) {
  Architecture a;
  a.hidden = 64;
  a.vocab = kSmallVocab;
  a.context = 512;
  a.layers = layers;
  a.ropes = {engine::plain_rope(10000, rope_width)};
  a.norm_epsilon = 1e-5F;
  return a;
}

void make_gemma(Architecture& a) {
  a.embedding_scale = 8;
  a.post_norms = a.tied_head = true;
  a.activation = engine::Activation::kGelu;
  a.logit_cap = 6;
}

}  // namespace

Architecture small_llama() {
  const LayerSpec layer{attention(6, 2, 20), 96};
  Architecture a = model_of({layer, layer}, 20);
  a.qkv_bias = true;
  a.qk_norm = HeadNorm::kEachHead;
  return a;
}

Architecture small_gpt2() {
  AttentionSpec unturned = attention(2, 2, 48);
  unturned.rope.reset();
  Architecture a = model_of({{unturned, 70}, {unturned, 70}}, 0);
  a.hidden = 96;
  a.ropes.clear();
  a.learned_positions = a.layer_norm = a.tied_head = true;
  a.qkv_bias = a.attention_out_bias = a.mlp_bias = true;
  a.activation = engine::Activation::kGelu;
  a.gated_mlp = false;
  return a;
}

Architecture small_gemma2() {
  Architecture a = model_of(
      {{attention(4, 2, 24, 37), 96}, {attention(4, 2, 24), 96}, {attention(4, 2, 24, 3), 96}}, 24);
  make_gemma(a);
  a.norm_offset = 1;
  a.attention_cap = 2;
  return a;
}

Architecture small_gemma4() {
  AttentionSpec local = attention(4, 2, 16, 37);
  AttentionSpec global = attention(4, 1, 40);
  global.rope = 1;
  global.values_from_keys = true;
  std::vector<LayerSpec> layers = {{local, 64, true}, {global, 64, true}};
  local.cache_lender = 0;
  global.cache_lender = 1;
  layers.insert(layers.end(), {{local, 128, true}, {global, 128, true}});
  Architecture a = model_of(layers, 16);
  a.ropes.push_back(engine::plain_rope(1e6, 40));
  make_gemma(a);
  a.qk_norm = HeadNorm::kEachHead;
  a.value_norm = a.scaled_layers = true;
  a.layer_input_width = 32;
  a.layer_input_vocab = kSmallVocab;
  a.experts = {.count = 5, .chosen = 2, .width = 32, .logit_scale = 0.5F, .own_norms = true};
  return a;
}

// With Granite's scales, Ministral's growing queries, and one of SmolLM3's layers with no rope.
Architecture small_olmo() {
  AttentionSpec unturned = attention(6, 2, 16);
  unturned.rope.reset();
  Architecture a = model_of({{attention(6, 2, 16, 50), 96}, {unturned, 96}}, 12);
  a.ropes[0].amplitude = 1.2F;
  a.pre_norms = false;
  a.post_norms = true;
  a.qk_norm = HeadNorm::kAllHeads;
  a.embedding_scale = 4;
  a.residual_scale = 0.6F;
  a.logit_scale = 0.5F;
  a.query_growth = 0.3F;
  a.query_growth_period = 40;
  return a;
}

Architecture small_glm() {
  const AttentionSpec heads = attention(6, 2, 16);
  Architecture a = model_of({{heads, 96}, {heads, 32, true}, {heads, 0, true}}, 8);
  a.experts = {.count = 9,
               .chosen = 3,
               .width = 40,
               .sigmoid = true,
               .groups = 3,
               .chosen_groups = 2,
               .scale = 1.5F};
  return a;
}

Architecture small_qwen35() {
  const LayerSpec recurrent{std::nullopt, 32, true};
  Architecture a = model_of({recurrent, {attention(4, 2, 24), 32, true}, recurrent}, 6);
  a.recurrence = {.key_heads = 2, .value_heads = 4, .key_dim = 20, .value_dim = 24, .taps = 4};
  a.experts = {.count = 6, .chosen = 2, .width = 32, .gates_mlp = true};
  a.norm_offset = 1;
  a.qk_norm = HeadNorm::kEachHead;
  a.gated_attention = true;
  return a;
}

std::vector<std::pair<std::string, Architecture>> small_models() {
  return {{"llama", small_llama()},   {"gpt2", small_gpt2()}, {"gemma2", small_gemma2()},
          {"gemma4", small_gemma4()}, {"olmo", small_olmo()}, {"glm", small_glm()},
          {"qwen35", small_qwen35()}};
}

Architecture with_every_expert(Architecture model) {
  model.experts.chosen = model.experts.count;
  model.experts.chosen_groups = model.experts.groups;
  return model;
}

}  // namespace corral::test
