// The parts of config.json that families share.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/fields.h"
#include "inference/engine/architecture.h"

namespace corral::checkpoint {

// Far above any real model, and low enough that no size overflows.
inline constexpr int kMaxLayers = 512;
inline constexpr int kMaxHeads = 512;
inline constexpr int kMaxHeadDim = 1024;
inline constexpr int kMaxWidth = 1 << 18;
inline constexpr int kMaxVocab = 1 << 21;
inline constexpr int kMaxContext = 1 << 24;

// Refuses any but the one given, which is also the default.
void parse_activation(Fields& config, const std::string& field, engine::Activation activation,
                      engine::Architecture& a);

// A decoder whose layers all have full attention and a dense MLP, and no rope yet.
engine::Architecture parse_decoder(Fields& config,
                                   const std::string& activation_field = "hidden_act",
                                   engine::Activation activation = engine::Activation::kSilu);

// Reads num_key_value_heads and head_dim where `config` has them.
void parse_head_shape(Fields& config, engine::AttentionSpec& attention);

// Every layer that has attention, with its number.
void for_each_attention(engine::Architecture& a,
                        const std::function<void(engine::AttentionSpec&, int)>& change);

// For each layer, whether it is of the `kind` that the family has beside "full_attention". Where
// the config has no layer_types, `by_number` says.
std::vector<bool> layers_of_kind(Fields& config, const engine::Architecture& a,
                                 const std::string& kind,
                                 const std::function<bool(int)>& by_number);

// Gives the sliding layers the config's window, if it has one, and returns which they are.
std::vector<bool> parse_windows(Fields& config, engine::Architecture& a,
                                const std::function<bool(int)>& by_number);

// For `by_number`: all but the last of each `period` layers.
std::function<bool(int)> all_but_every(int period);

struct ExpertFields {
  std::string count;
  std::string chosen = "num_experts_per_tok";
  std::string width = "moe_intermediate_size";
};

// Gives experts to the layers from `first_layer` on, beside a dense MLP of `mlp_width`, or none.
void parse_experts(Fields& config, const ExpertFields& fields, engine::Architecture& a,
                   int mlp_width, int first_layer = 0);

}  // namespace corral::checkpoint
