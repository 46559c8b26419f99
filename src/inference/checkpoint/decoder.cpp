#include "inference/checkpoint/decoder.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "inference/checkpoint/family.h"

namespace corral::checkpoint {

using engine::Activation;
using engine::Architecture;
using engine::AttentionSpec;

void parse_activation(Fields& config, const std::string& field, Activation activation,
                      Architecture& a) {
  const std::vector<std::string> spellings =
      activation == Activation::kSilu
          ? std::vector<std::string>{"silu", "swish"}
          : std::vector<std::string>{"gelu_new", "gelu_pytorch_tanh", "gelu_fast"};
  const std::string found = config.text(field, spellings.front());
  if (std::ranges::count(spellings, found) == 0) {
    throw unsupported(concat("The native engine runs this architecture with the activation ",
                             spellings.front(), ", not ", excerpt(found)));
  }
  a.activation = activation;
}

void parse_head_shape(Fields& config, AttentionSpec& s) {
  s.kv_heads = config.count("num_key_value_heads", kMaxHeads, s.kv_heads);
  s.head_dim = config.count("head_dim", kMaxHeadDim, s.head_dim);
  config.require(s.heads % s.kv_heads == 0, "num_key_value_heads",
                 "a divisor of num_attention_heads");
  config.require(s.head_dim % 2 == 0 && s.head_dim > 0 && s.head_dim <= kMaxHeadDim, "head_dim",
                 concat("an even number from 2 to ", kMaxHeadDim));
}

Architecture parse_decoder(Fields& config, const std::string& activation_field,
                           Activation activation) {
  Architecture a;
  parse_activation(config, activation_field, activation, a);
  const int layers = config.count("num_hidden_layers", kMaxLayers);
  a.hidden = config.count("hidden_size", kMaxWidth);
  const int mlp_width = config.count("intermediate_size", kMaxWidth);
  AttentionSpec s;
  s.kv_heads = s.heads = config.count("num_attention_heads", kMaxHeads);
  s.head_dim = a.hidden / s.heads;
  parse_head_shape(config, s);
  s.scale = 1 / std::sqrt(static_cast<float>(s.head_dim));
  a.layers.assign(layers, {.attention = s, .mlp_width = mlp_width});
  a.context = config.count("max_position_embeddings", kMaxContext);
  a.norm_epsilon = static_cast<float>(config.positive("rms_norm_eps", 1e-6));
  a.tied_head = config.flag("tie_word_embeddings", false);
  return a;
}

void for_each_attention(Architecture& a, const std::function<void(AttentionSpec&, int)>& change) {
  for (int layer = 0; layer < a.layer_count(); ++layer) {
    if (auto& attention = a.layers[layer].attention) change(*attention, layer);
  }
}

std::vector<bool> layers_of_kind(Fields& config, const Architecture& a, const std::string& kind,
                                 const std::function<bool(int)>& by_number) {
  const Json& types = config.take("layer_types");
  config.require(types.is_null() || (types.is_array() && types.size() == a.layers.size() &&
                                     std::ranges::all_of(types, &Json::is_string)),
                 "layer_types", "a list that names each layer's kind");
  std::vector<bool> found(a.layers.size());
  for (int layer = 0; layer < a.layer_count(); ++layer) {
    found[layer] = types.is_null() ? by_number(layer) : types[layer] == kind;
    if (types.is_null() || found[layer] || types[layer] == "full_attention") continue;
    throw unsupported("The native engine does not run this architecture with layers of the kind " +
                      excerpt(types[layer].get<std::string>()));
  }
  return found;
}

std::vector<bool> parse_windows(Fields& config, Architecture& a,
                                const std::function<bool(int)>& by_number) {
  std::vector<bool> slides = layers_of_kind(config, a, "sliding_attention", by_number);
  const int window = config.count("sliding_window", kMaxContext, a.context);
  for_each_attention(a, [&](AttentionSpec& s, int layer) {
    if (slides[layer] && window < a.context) s.window = window;
  });
  return slides;
}

std::function<bool(int)> all_but_every(int period) {
  return [period](int layer) { return (layer + 1) % period != 0; };
}

void parse_experts(Fields& config, const ExpertFields& fields, Architecture& a, int mlp_width,
                   int first_layer) {
  // Each expert is three tensors of the table.
  constexpr int kMaxExpertsInAll = 1 << 16;
  constexpr int kMaxExperts = 1024;
  constexpr int kMaxExpertRows = 1 << 24;
  engine::ExpertsSpec& s = a.experts;
  s.count = config.count(fields.count, std::min(kMaxExperts, kMaxExpertsInAll / a.layer_count()));
  s.chosen = config.count(fields.chosen, s.count);
  s.width = config.count(fields.width, std::min(kMaxWidth, kMaxExpertRows / s.count));
  for (int layer = first_layer; layer < a.layer_count(); ++layer) {
    a.layers[layer].has_experts = true;
    a.layers[layer].mlp_width = mlp_width;
  }
}

}  // namespace corral::checkpoint
