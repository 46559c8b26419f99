// SmolLM3. Earlier ones are Llamas.
#include <algorithm>

#include "inference/checkpoint/decoder.h"
#include "inference/checkpoint/family.h"
#include "inference/checkpoint/rope.h"

namespace corral::checkpoint {
namespace {

engine::Architecture parse_smollm3(Fields& config) {
  engine::Architecture a = parse_decoder(config);
  parse_rope(config, a);
  a.qkv_bias = a.attention_out_bias = config.flag("attention_bias", false);
  a.mlp_bias = config.flag("mlp_bias", false);
  // Despite its name, this list has 1 for a layer with rope.
  const Json& listed = config.take("no_rope_layers");
  const auto is_flag = [](const Json& one) { return is_integer_within(one, 0, 1); };
  config.require(listed.is_null() || (listed.is_array() && listed.size() >= a.layers.size() &&
                                      std::ranges::all_of(listed, is_flag)),
                 "no_rope_layers", "a list with 0 or 1 for each layer");
  const auto by_number = all_but_every(config.count("no_rope_layer_interval", kMaxLayers, 4));
  for_each_attention(a, [&](engine::AttentionSpec& s, int layer) {
    if (listed.is_null() ? !by_number(layer) : listed[layer] == 0) s.rope.reset();
  });
  if (config.flag("use_sliding_window", false))
    parse_windows(config, a, [&](int layer) { return !a.attention(layer).rope; });
  return a;
}

}  // namespace

std::vector<Family> families::smollm() {
  return {{.generator = "SmolLM3ForCausalLM",
           .classifier = "SmolLM3ForSequenceClassification",
           .model_type = "smollm3",
           .defaults = R"({"max_position_embeddings": 32768, "rope_theta": 2e6,
             "tie_word_embeddings": true})",
           .parse = parse_smollm3}};
}

}  // namespace corral::checkpoint
