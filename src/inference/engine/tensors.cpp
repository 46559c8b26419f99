#include "inference/engine/tensors.h"

#include <algorithm>
#include <iterator>

namespace corral::engine {
namespace {

struct Part {
  std::string module;
  int rows;
};

class TableBuilder {
 public:
  explicit TableBuilder(const Architecture& model) : a_(model) {}

  TensorTable build() && {
    prefix_ = a_.names.model;
    add_inputs();
    norm(Role::kFinalNorm, "norm", a_.hidden);
    for (const LayerSpec& layer : a_.layers) {
      prefix_ = a_.names.model + a_.names.layers + std::to_string(++layer_) + ".";
      add_layer(layer);
    }
    prefix_ = "";
    layer_ = kOuter;
    if (a_.headless) return std::move(table_);
    if (a_.labels > 0) {
      exact_matrix(Role::kHead, {"score", a_.labels}, a_.hidden);
    } else if (!a_.tied_head) {
      linear(Role::kHead, {{"lm_head", a_.vocab}}, a_.hidden);
    }
    return std::move(table_);
  }

 private:
  void add_inputs() {
    linear(Role::kEmbedding, {{"embed_tokens", a_.vocab}}, a_.hidden);
    if (a_.learned_positions) exact_matrix(Role::kPositions, {"wpe", a_.context}, a_.hidden);
    if (a_.layer_input_width == 0) return;
    const int width = a_.layer_count() * a_.layer_input_width;
    linear(Role::kLayerEmbedding, {{"embed_tokens_per_layer", a_.layer_input_vocab}}, width);
    linear(Role::kLayerProjection, {{"per_layer_model_projection", width}}, a_.hidden);
    norm(Role::kLayerProjectionNorm, "per_layer_projection_norm", a_.layer_input_width);
  }

  void add_layer(const LayerSpec& layer) {
    if (a_.pre_norms) norm(Role::kAttentionNorm, "input_layernorm", a_.hidden);
    if (layer.attention) {
      add_attention(*layer.attention);
    } else {
      add_recurrence(a_.recurrence);
    }
    if (a_.post_norms) norm(Role::kPostAttentionNorm, "post_attention_layernorm", a_.hidden);
    if (a_.pre_norms) {
      norm(Role::kMlpNorm, a_.post_norms ? "pre_feedforward_layernorm" : "post_attention_layernorm",
           a_.hidden);
    }
    if (layer.mlp_width > 0) add_mlp(layer);
    if (layer.has_experts) add_experts(a_.experts);
    if (a_.post_norms) norm(Role::kPostMlpNorm, "post_feedforward_layernorm", a_.hidden);
    if (const int width = a_.layer_input_width; width > 0) {
      linear(Role::kLayerInputGate, {{"per_layer_input_gate", width}}, a_.hidden);
      linear(Role::kLayerInputOut, {{"per_layer_projection", a_.hidden}}, width);
      norm(Role::kLayerInputNorm, "post_per_layer_input_norm", a_.hidden);
    }
    if (a_.scaled_layers) bare_vector(Role::kLayerScale, "layer_scalar", 1).is_buffer = true;
  }

  void add_attention(const AttentionSpec& s) {
    std::vector<Part> parts = {
        {"self_attn.q_proj", s.query_width() * (a_.gated_attention ? 2 : 1)}};
    if (!s.cache_lender) parts.push_back({"self_attn.k_proj", s.kv_width()});
    if (!s.cache_lender && !s.values_from_keys) parts.push_back({"self_attn.v_proj", s.kv_width()});
    linear(Role::kQkv, parts, a_.hidden, a_.qkv_bias);
    if (a_.qk_norm != HeadNorm::kNone) {
      const bool whole = a_.qk_norm == HeadNorm::kAllHeads;
      norm(Role::kQueryNorm, "self_attn.q_norm", whole ? s.query_width() : s.head_dim);
      if (!s.cache_lender)
        norm(Role::kKeyNorm, "self_attn.k_norm", whole ? s.kv_width() : s.head_dim);
    }
    linear(Role::kAttentionOut, {{"self_attn.o_proj", a_.hidden}}, s.query_width(),
           a_.attention_out_bias);
  }

  void add_recurrence(const RecurrenceSpec& s) {
    linear(Role::kRecurrentIn,
           {{"linear_attn.in_proj_qkv", s.channels()},
            {"linear_attn.in_proj_z", s.value_width()},
            {"linear_attn.in_proj_b", s.value_heads},
            {"linear_attn.in_proj_a", s.value_heads}},
           a_.hidden);
    bare_vector(Role::kConvolution, "linear_attn.conv1d.weight", s.channels() * s.taps).taps =
        s.taps;
    bare_vector(Role::kLogDecay, "linear_attn.A_log", s.value_heads);
    bare_vector(Role::kStepBias, "linear_attn.dt_bias", s.value_heads);
    bare_vector(Role::kRecurrentNorm, "linear_attn.norm.weight", s.value_dim);
    linear(Role::kRecurrentOut, {{"linear_attn.out_proj", a_.hidden}}, s.value_width());
  }

  void add_mlp(const LayerSpec& layer) {
    const std::string mlp = layer.has_experts ? a_.names.mlp_beside_experts : "mlp.";
    std::vector<Part> parts = {{mlp + "up_proj", layer.mlp_width}};
    if (a_.gated_mlp) parts.insert(parts.begin(), {mlp + "gate_proj", layer.mlp_width});
    linear(Role::kMlpIn, parts, a_.hidden, a_.mlp_bias);
    linear(Role::kMlpOut, {{mlp + "down_proj", a_.hidden}}, layer.mlp_width, a_.mlp_bias);
  }

  void add_experts(const ExpertsSpec& s) {
    if (s.gates_mlp) exact_matrix(Role::kMlpGate, {"mlp.shared_expert_gate", 1}, a_.hidden);
    exact_matrix(Role::kRouter, {"mlp.gate", s.count}, a_.hidden);
    if (s.sigmoid) {
      bare_vector(Role::kChoiceBias, "mlp.gate.e_score_correction_bias", s.count).is_buffer = true;
    }
    if (s.own_norms) {
      bare_vector(Role::kRouterNorm, "router.scale", a_.hidden);
      bare_vector(Role::kExpertScales, "router.per_expert_scale", s.count);
      norm(Role::kMlpOutNorm, "post_feedforward_layernorm_1", a_.hidden);
      norm(Role::kExpertsNorm, "pre_feedforward_layernorm_2", a_.hidden);
      norm(Role::kExpertsOutNorm, "post_feedforward_layernorm_2", a_.hidden);
    }
    for_each_expert(Role::kExpertsIn,
                    {{"mlp.experts.{}.gate_proj", s.width}, {"mlp.experts.{}.up_proj", s.width}},
                    a_.hidden);
    for_each_expert(Role::kExpertsOut, {{"mlp.experts.{}.down_proj", a_.hidden}}, s.width);
  }

  // With the family's own names.
  [[nodiscard]] std::vector<Part> named(Role role, std::vector<Part> parts) const {
    const auto own = a_.names.modules.find(role);
    if (own == a_.names.modules.end()) return parts;
    for (; parts.size() > own->second.size(); parts.pop_back()) parts[0].rows += parts.back().rows;
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i].module = own->second[i];
    return parts;
  }

  void matrix(Role role, const Part& part, int inputs) {
    table_.push_back({.name = prefix_ + part.module + ".weight",
                      .role = role,
                      .layer = layer_,
                      .rows = part.rows,
                      .cols = inputs,
                      .quantizable = inputs % kInt8Group == 0,
                      .transposed = a_.names.transposed && layer_ != kOuter});
  }

  void linear(Role role, const std::vector<Part>& parts, int inputs, bool has_bias = false) {
    for (const Part& part : named(role, parts)) {
      matrix(role, part, inputs);
      if (has_bias) bare_vector(role, part.module + ".bias", part.rows).is_bias = true;
    }
  }

  // One that is small, and whose rounding would change a choice or a score.
  void exact_matrix(Role role, const Part& part, int inputs) {
    linear(role, {part}, inputs);
    table_.back().quantizable = false;
  }

  void for_each_expert(Role role, const std::vector<Part>& patterns, int inputs) {
    const std::vector<Part> parts = named(role, patterns);
    for (int expert = 0; expert < a_.experts.count; ++expert) {
      for (Part part : parts) {
        part.module.replace(part.module.find("{}"), 2, std::to_string(expert));
        matrix(role, part, inputs);
      }
    }
  }

  void norm(Role role, const std::string& default_module, int width) {
    const std::string module = named(role, {{default_module, width}}).front().module;
    bare_vector(role, module + ".weight", width).offset = a_.norm_offset;
    if (a_.layer_norm) bare_vector(role, module + ".bias", width).is_bias = true;
  }

  TensorSpec& bare_vector(Role role, const std::string& name, int width) {
    return table_.emplace_back(TensorSpec{.name = prefix_ + name,
                                          .role = role,
                                          .layer = layer_,
                                          .is_vector = true,
                                          .rows = 1,
                                          .cols = width});
  }

  const Architecture& a_;
  TensorTable table_;
  std::string prefix_;
  int layer_ = kOuter;
};

}  // namespace

TensorTable tensor_table(const Architecture& architecture) {
  return TableBuilder(architecture).build();
}

std::uint64_t count_parameters(const TensorTable& table) {
  std::uint64_t parameters = 0;
  for (const TensorSpec& tensor : table) parameters += tensor.is_buffer ? 0 : tensor.size();
  return parameters;
}

TensorTable select(const TensorTable& table, Role role, int layer, bool bias) {
  TensorTable parts;
  std::ranges::copy_if(table, std::back_inserter(parts), [&](const TensorSpec& tensor) {
    return tensor.role == role && tensor.layer == layer && tensor.is_bias == bias;
  });
  return parts;
}

std::vector<float> read_stacked(const WeightReader& reader, const TensorTable& parts) {
  std::vector<float> values;
  for (const TensorSpec& part : parts) {
    values.resize(values.size() + part.size());
    const std::span read = std::span(values).last(part.size());
    reader.read_floats(part, 0, read);
    for (float& value : read) value += part.offset;
  }
  return values;
}

}  // namespace corral::engine
