// A decoder-only transformer, as numbers and switches. Back ends read these, never a model's name.
// reference_backend.cpp states the arithmetic that each one stands for.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "inference/engine/tensor_names.h"

namespace corral::engine {

// Rotary positions. Frequency i turns a head's elements i and i + frequencies.size(); elements past
// those pairs stay as they are.
struct Rope {
  std::vector<float> frequencies;  // radians for each position
  float amplitude = 1;             // multiplies the cosines and sines
};

// Over the first `width` elements of a head, with no scaling.
Rope plain_rope(double theta, int width);

struct AttentionSpec {
  int heads = 0;
  int kv_heads = 0;
  int head_dim = 0;
  float scale = 1;          // multiplies each query
  int window = 0;           // how many tokens each one sees, itself included; 0 for all
  std::optional<int> rope;  // an index into Architecture::ropes
  // There is no value projection: the values start as the keys do, before their norm and rotation.
  bool values_from_keys = false;
  // The earlier layer whose keys and values this one reads, having none of its own.
  std::optional<int> cache_lender;

  [[nodiscard]] int query_width() const { return heads * head_dim; }
  [[nodiscard]] int kv_width() const { return kv_heads * head_dim; }
  [[nodiscard]] int first_seen(int position) const {
    return window > 0 && position >= window ? position - window + 1 : 0;
  }
};

// Is added to the squared length of a recurrent layer's query or key, which is scaled to length 1.
inline constexpr float kLengthEpsilon = 1e-6F;

// The gated delta rule, which keeps a state of fixed size in place of keys and values.
struct RecurrenceSpec {
  int key_heads = 0;
  int value_heads = 0;  // a multiple of key_heads
  int key_dim = 0;
  int value_dim = 0;
  int taps = 0;  // of the causal convolution over queries, keys and values

  [[nodiscard]] int key_width() const { return key_heads * key_dim; }
  [[nodiscard]] int value_width() const { return value_heads * value_dim; }
  [[nodiscard]] int channels() const { return 2 * key_width() + value_width(); }
  // One layer's: a key_dim x value_dim matrix for each value head, and the convolution's last
  // inputs.
  [[nodiscard]] std::size_t state_floats() const {
    return static_cast<std::size_t>(value_width()) * key_dim +
           static_cast<std::size_t>(channels()) * (taps - 1);
  }
};

// routing.h says how a token's experts are chosen.
struct ExpertsSpec {
  int count = 0;
  int chosen = 0;  // for each token
  int width = 0;
  float logit_scale = 1;
  bool sigmoid = false;  // in place of softmax, and with a bias that only affects the choice
  int groups = 1;
  int chosen_groups = 1;
  bool normalized = true;  // the chosen experts' weights add up to 1 before they are scaled
  float scale = 1;
  // The router and the experts each have a norm before them, the experts and the dense MLP each
  // have one after, and each expert has a scale.
  bool own_norms = false;
  bool gates_mlp = false;  // a learned sigmoid weighs the dense MLP beside the experts
};

struct LayerSpec {
  std::optional<AttentionSpec> attention;  // nothing for a recurrent layer
  int mlp_width = 0;                       // 0 if it has only experts
  bool has_experts = false;

  [[nodiscard]] bool has_cache() const { return attention && !attention->cache_lender; }
};

enum class Activation { kSilu, kGelu };

// What a norm of the queries or keys covers. It comes before the rotation.
enum class HeadNorm { kNone, kEachHead, kAllHeads };

struct Architecture {
  int hidden = 0;
  int vocab = 0;
  int context = 0;
  std::vector<LayerSpec> layers;
  std::vector<Rope> ropes;
  RecurrenceSpec recurrence;
  ExpertsSpec experts;

  float embedding_scale = 1;
  bool learned_positions = false;
  // The width of a second embedding, of which each layer reads a piece of its own; 0 for none.
  int layer_input_width = 0;
  int layer_input_vocab = 0;

  float norm_epsilon = 0;
  bool layer_norm = false;  // in place of RMS norm
  float norm_offset = 0;    // is added to the norms' stored weights
  bool pre_norms = true;    // on what attention and the MLP read
  bool post_norms = false;  // on what they add to the residual
  float residual_scale = 1;
  bool scaled_layers = false;  // each layer ends by multiplying the residual by a stored number

  bool qkv_bias = false;
  bool attention_out_bias = false;
  HeadNorm qk_norm = HeadNorm::kNone;
  bool value_norm = false;       // on each head, with no weights
  bool gated_attention = false;  // each head's query is followed by a gate for its output
  float attention_cap = 0;       // scores become cap x tanh(score / cap); 0 for none
  // Queries grow by this much times log(1 + the whole periods before their position).
  float query_growth = 0;
  int query_growth_period = 1;

  Activation activation = Activation::kSilu;
  bool gated_mlp = true;
  bool mlp_bias = false;

  int labels = 0;          // above 0 for a sequence classifier
  bool tied_head = false;  // the embedding is the head too
  bool headless = false;   // its output is the final hidden state, which a head would read
  float logit_scale = 1;   // this and the cap apply only to a model that generates
  float logit_cap = 0;

  TensorNames names;

  [[nodiscard]] bool generates() const { return labels == 0 && !headless; }
  [[nodiscard]] int head_outputs() const { return headless ? hidden : labels > 0 ? labels : vocab; }
  [[nodiscard]] int layer_count() const { return static_cast<int>(layers.size()); }
  [[nodiscard]] int recurrent_layers() const;
  // Of a layer that has it.
  [[nodiscard]] const AttentionSpec& attention(int layer) const;
  [[nodiscard]] float query_scale(const AttentionSpec& attention, int position) const;
};

}  // namespace corral::engine
