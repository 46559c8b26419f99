// Gemma 2, 3 and 4.
#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "inference/checkpoint/decoder.h"
#include "inference/checkpoint/family.h"
#include "inference/checkpoint/rope.h"

namespace corral::checkpoint {
namespace {

engine::Architecture parse_gemma(Fields& config) {
  const Json& both_ways = config.take("use_bidirectional_attention");
  if (both_ways == true || both_ways == "all")
    throw unsupported("The native engine has no attention in both directions");
  engine::Architecture a = parse_decoder(config, "hidden_activation", engine::Activation::kGelu);
  a.embedding_scale = std::sqrt(static_cast<float>(a.hidden));
  a.post_norms = true;
  a.qkv_bias = a.attention_out_bias = config.flag("attention_bias", false);
  if (config.has("final_logit_softcapping"))
    a.logit_cap = static_cast<float>(config.positive("final_logit_softcapping"));
  return a;
}

engine::Architecture parse_gemma2_or_3(Fields& config) {
  engine::Architecture a = parse_gemma(config);
  a.norm_offset = 1;
  const double scale = 1 / std::sqrt(config.positive("query_pre_attn_scalar", 256));
  for_each_attention(a,
                     [&](engine::AttentionSpec& s, int) { s.scale = static_cast<float>(scale); });
  return a;
}

engine::Architecture parse_gemma2(Fields& config) {
  engine::Architecture a = parse_gemma2_or_3(config);
  parse_rope(config, a);
  parse_windows(config, a, all_but_every(2));
  if (config.has("attn_logit_softcapping"))
    a.attention_cap = static_cast<float>(config.positive("attn_logit_softcapping"));
  return a;
}

engine::Architecture parse_gemma3(Fields& config) {
  engine::Architecture a = parse_gemma2_or_3(config);
  a.qk_norm = engine::HeadNorm::kEachHead;
  const auto by_number = all_but_every(config.count("sliding_window_pattern", kMaxLayers, 6));
  parse_rope_by_kind(config, a, parse_windows(config, a, by_number), "rope_local_base_freq");
  return a;
}

// transformers 5.17 saves these as per_layer_config, by the layer's number.
void parse_listed_heads(Fields& config, engine::Architecture& a) {
  Fields listed = config.child("per_layer_config");
  for (const auto& entry : config.take("per_layer_config").items()) {
    const std::string& key = entry.key();
    std::size_t number = a.layers.size();
    const bool is_number =
        std::from_chars(key.data(), key.data() + key.size(), number).ptr == key.data() + key.size();
    config.require(is_number && number < a.layers.size(), "per_layer_config",
                   "an object whose keys are layers' numbers");
    Fields own = listed.child(key);
    if (auto& attention = a.layers[number].attention) parse_head_shape(own, *attention);
    own.refuse_unknown();
  }
}

void parse_global_heads(Fields& config, engine::Architecture& a, const std::vector<bool>& slides) {
  const bool values_from_keys = config.flag("attention_k_eq_v", false);
  const bool is_listed = config.has("per_layer_config");
  Json shape = {{"head_dim", config.count("global_head_dim", kMaxHeadDim, 512)}};
  if (values_from_keys) shape["num_key_value_heads"] = config.take("num_global_key_value_heads");
  for_each_attention(a, [&](engine::AttentionSpec& s, int layer) {
    if (slides[layer]) return;
    s.values_from_keys = values_from_keys;
    Fields own(shape, "config.json's global layers");
    if (!is_listed) parse_head_shape(own, s);
  });
  if (is_listed) parse_listed_heads(config, a);
}

// Each of the last layers reads the cache of the last one of its kind before them.
void parse_shared_caches(Fields& config, engine::Architecture& a, const std::vector<bool>& slides) {
  constexpr const char* kField = "num_kv_shared_layers";
  const auto first = static_cast<int>(a.layer_count() -
                                      config.integer(kField, 0, a.layer_count() - 1).value_or(0));
  const int widening = config.flag("use_double_wide_mlp", false) ? 2 : 1;
  for_each_attention(a, [&](engine::AttentionSpec& s, int layer) {
    if (layer < first) return;
    int lender = first - 1;
    while (lender >= 0 && slides[lender] != slides[layer]) --lender;
    config.require(lender >= 0 && a.attention(lender).head_dim == s.head_dim &&
                       a.attention(lender).kv_heads == s.kv_heads,
                   kField, "few enough that a layer of each kind and shape comes before them");
    s.cache_lender = lender;
    a.layers[layer].mlp_width *= widening;
  });
}

void parse_gemma4_experts(Fields& config, engine::Architecture& a) {
  using engine::Role;
  const std::vector<engine::LayerSpec> dense = a.layers;
  parse_experts(config, {.count = "num_experts", .chosen = "top_k_experts"}, a, 0);
  for (std::size_t i = 0; i < dense.size(); ++i) a.layers[i].mlp_width = dense[i].mlp_width;
  a.experts.own_norms = true;
  a.experts.logit_scale = 1 / std::sqrt(static_cast<float>(a.hidden));
  a.names.modules = {{Role::kRouter, {"router.proj"}},
                     {Role::kExpertsIn, {"experts.{}.gate_proj", "experts.{}.up_proj"}},
                     {Role::kExpertsOut, {"experts.{}.down_proj"}}};
}

engine::Architecture parse_gemma4(Fields& config) {
  engine::Architecture a = parse_gemma(config);
  a.qk_norm = engine::HeadNorm::kEachHead;
  a.value_norm = a.scaled_layers = true;
  std::vector<bool> slides = parse_windows(config, a, all_but_every(6));
  slides.back() = false;  // whatever the config says
  for_each_attention(a, [&](engine::AttentionSpec& s, int layer) {
    s.scale = 1;
    if (!slides[layer]) s.window = 0;
  });
  parse_global_heads(config, a, slides);
  parse_rope_by_kind(config, a, slides);
  parse_shared_caches(config, a, slides);
  if (config.flag("enable_moe_block", false)) parse_gemma4_experts(config, a);
  a.layer_input_width = static_cast<int>(
      config.integer("hidden_size_per_layer_input", 0, kMaxWidth / a.layer_count()).value_or(0));
  if (a.layer_input_width == 0) return a;
  a.layer_input_vocab = config.count("vocab_size_per_layer_input", kMaxVocab);
  config.require(a.layer_input_vocab >= config.count("vocab_size", kMaxVocab),
                 "vocab_size_per_layer_input", "at least vocab_size");
  return a;
}

// Inside a multimodal config, transformers 4 saved only the fields that differ from these.
std::string gemma_defaults(const char* own) {
  return concat(R"({"hidden_size": 2304, "intermediate_size": 9216, "num_attention_heads": 8,
    "num_key_value_heads": 4, "head_dim": 256, "tie_word_embeddings": true, "pad_token_id": 0, )",
                own, "}");
}

}  // namespace

std::vector<Family> families::gemma() {
  return {{.generator = "Gemma2ForCausalLM",
           .classifier = "Gemma2ForSequenceClassification",
           .model_type = "gemma2",
           .defaults = gemma_defaults(R"("max_position_embeddings": 8192, "sliding_window": 4096,
             "final_logit_softcapping": 30.0, "attn_logit_softcapping": 50.0)"),
           .parse = parse_gemma2},
          {.generator = "Gemma3ForCausalLM",
           .classifier = "Gemma3TextForSequenceClassification",
           .model_type = "gemma3_text",
           .wrappers = {"Gemma3ForConditionalGeneration", "Gemma3ForSequenceClassification"},
           .defaults = gemma_defaults(R"("max_position_embeddings": 131072, "sliding_window": 4096,
             "num_hidden_layers": 26, "vocab_size": 262208, "rope_theta": 1e6)"),
           .parse = parse_gemma3},
          {.generator = "Gemma4ForCausalLM",
           .classifier = "Gemma4TextForSequenceClassification",
           .model_type = "gemma4_text",
           .wrappers = {"Gemma4ForConditionalGeneration"},
           .defaults = gemma_defaults(R"("max_position_embeddings": 131072, "sliding_window": 512,
             "vocab_size": 262144, "vocab_size_per_layer_input": 262144,
             "hidden_size_per_layer_input": 256, "rope_parameters": {
               "sliding_attention": {"rope_type": "default", "rope_theta": 1e4},
               "full_attention": {"rope_type": "proportional", "rope_theta": 1e6,
                 "partial_rotary_factor": 0.25}})"),
           .parse = parse_gemma4,
           .stacks_experts = true}};
}

}  // namespace corral::checkpoint
