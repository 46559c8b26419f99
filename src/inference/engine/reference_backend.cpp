#include "inference/engine/reference_backend.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <numbers>
#include <numeric>
#include <tuple>

#include "inference/engine/routing.h"
#include "inference/engine/sampler.h"

namespace corral::engine {
namespace {

using Vector = std::vector<float>;

double dot(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

void add_scaled(std::span<float> sum, std::span<const float> term, double scale = 1) {
  for (std::size_t i = 0; i < term.size(); ++i) sum[i] += static_cast<float>(scale * term[i]);
}

// The index-th of the equal pieces that `values` is made of.
template <typename Values>
auto piece(Values& values, std::size_t index, std::size_t width) {
  return std::span(values).subspan(index * width, width);
}

Vector copy_of(std::span<const float> values) { return {values.begin(), values.end()}; }

Vector scaled(Vector values, double scale) {
  for (float& value : values) value = static_cast<float>(value * scale);
  return values;
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double silu(double x) { return x * sigmoid(x); }
double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
double capped(double x, double cap) { return cap > 0 ? cap * std::tanh(x / cap) : x; }

double gelu(double x) {
  return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
}

Vector product(std::span<const float> matrix, std::span<const float> x) {
  Vector y(matrix.size() / x.size());
  for (std::size_t i = 0; i < y.size(); ++i)
    y[i] = static_cast<float>(dot(piece(matrix, i, x.size()), x));
  return y;
}

Vector unit_length(std::span<const float> x) {
  return scaled(copy_of(x), 1 / std::sqrt(dot(x, x) + kLengthEpsilon));
}

struct KeysAndValues {
  Vector keys, values;
};

// Of one recurrent layer.
struct State {
  std::deque<Vector> inputs;  // the convolution's, the latest last
  Vector matrices;            // [value head][value_dim][key_dim]
};

class ReferenceBackend : public Backend {
 public:
  ReferenceBackend(const Architecture& model, const WeightReader& reader, CacheShape cache)
      : Backend(model, cache) {
    for (const TensorSpec& tensor : tensor_table(model)) {
      const Vector values = read_stacked(reader, {tensor});
      Vector& stacked = weights_[{tensor.role, tensor.layer, tensor.is_bias}];
      stacked.insert(stacked.end(), values.begin(), values.end());
    }
  }

  std::vector<ReadoutResult> run(const Step& step) override {
    for (const PageCopy& copy : step.copies) pages_[copy.to] = pages_[copy.from];
    std::vector<Vector> rows;
    for (const PrefixGroup& group : step.groups) {
      for (const Segment& segment : group.segments) {
        states_[segment.state_out] = states_[segment.state_in];
        int position = segment.position;
        for (const TokenId id : segment.tokens) rows.push_back(forward(id, position++, segment));
      }
    }
    std::vector<ReadoutResult> results;
    for (const Readout& readout : step.readouts) {
      const Vector outputs = head(normalized(Role::kFinalNorm, kOuter, rows[readout.row]));
      results.push_back(read_out(outputs, log_sum_exp(outputs), readout, step.sampleable_ids));
    }
    return results;
  }

 private:
  // Empty if the architecture lacks it.
  const Vector& weights(Role role, int layer, bool bias = false) {
    return weights_[{role, layer, bias}];
  }

  Vector linear(Role role, int layer, const Vector& x) {
    Vector y = product(weights(role, layer), x);
    add_scaled(y, weights(role, layer, true));
    return y;
  }

  Vector looked_up(Role role, int row, int width) {
    return copy_of(piece(weights(role, kOuter), row, width));
  }

  // Each `weight.size()` values are normalised by themselves. With no weight, none are.
  [[nodiscard]] Vector normalized(Vector x, const Vector& weight, const Vector& bias = {}) const {
    for (std::size_t index = 0; !weight.empty() && index < x.size() / weight.size(); ++index) {
      const std::span<float> y = piece(x, index, weight.size());
      const auto size = static_cast<double>(y.size());
      const double mean = a_.layer_norm ? std::accumulate(y.begin(), y.end(), 0.0) / size : 0;
      const double spread = std::sqrt(dot(y, y) / size - mean * mean + a_.norm_epsilon);
      for (std::size_t i = 0; i < y.size(); ++i)
        y[i] = static_cast<float>(weight[i] * (y[i] - mean) / spread);
      add_scaled(y, bias);
    }
    return x;
  }

  Vector normalized(Role role, int layer, Vector x) {
    return normalized(std::move(x), weights(role, layer), weights(role, layer, true));
  }

  Vector forward(TokenId id, int position, const Segment& segment) {
    Vector x = scaled(looked_up(Role::kEmbedding, id, a_.hidden), a_.embedding_scale);
    if (a_.learned_positions) add_scaled(x, looked_up(Role::kPositions, position, a_.hidden));
    const Vector inputs = a_.layer_input_width > 0 ? layer_inputs(id, x) : Vector();
    for (int layer = 0; layer < a_.layer_count(); ++layer) {
      const Vector in = normalized(Role::kAttentionNorm, layer, x);
      const auto& attention = a_.layers[layer].attention;
      const Vector mixed = attention ? attend(*attention, in, segment, layer, position)
                                     : recur(in, states_[segment.state_out][layer], layer);
      add_scaled(x, normalized(Role::kPostAttentionNorm, layer, mixed), a_.residual_scale);
      add_scaled(x, normalized(Role::kPostMlpNorm, layer, feed_forward(x, layer)),
                 a_.residual_scale);
      if (!inputs.empty()) {
        const Vector gated = activated(linear(Role::kLayerInputGate, layer, x),
                                       piece(inputs, layer, a_.layer_input_width));
        add_scaled(x, normalized(Role::kLayerInputNorm, layer,
                                 linear(Role::kLayerInputOut, layer, gated)));
      }
      if (a_.scaled_layers) x = scaled(x, weights(Role::kLayerScale, layer).front());
    }
    return x;
  }

  Vector layer_inputs(TokenId id, const Vector& x) {
    const int width = a_.layer_input_width;
    const Vector projected =
        scaled(linear(Role::kLayerProjection, kOuter, x), 1 / std::sqrt(a_.hidden));
    Vector inputs = normalized(Role::kLayerProjectionNorm, kOuter, projected);
    add_scaled(inputs, looked_up(Role::kLayerEmbedding, id, width * a_.layer_count()),
               std::sqrt(width));
    return scaled(inputs, 1 / std::numbers::sqrt2);
  }

  Vector head(const Vector& x) {
    if (a_.headless) return x;
    Vector y = linear(a_.tied_head ? Role::kEmbedding : Role::kHead, kOuter, x);
    if (!a_.generates()) return y;
    for (float& logit : y) logit = static_cast<float>(capped(logit * a_.logit_scale, a_.logit_cap));
    return y;
  }

  KeysAndValues& cached(const Segment& segment, int layer, int position) {
    const int size = cache_shape.page_tokens;
    return pages_[segment.pages[position / size]][{layer, position % size}];
  }

  [[nodiscard]] Vector rotated(const AttentionSpec& s, const Vector& heads, int position) const {
    if (!s.rope) return heads;
    const Rope& rope = a_.ropes[*s.rope];
    const std::size_t half = rope.frequencies.size();
    Vector out = heads;
    for (std::size_t head = 0; head < heads.size(); head += s.head_dim) {
      for (std::size_t i = head; i < head + half; ++i) {
        const float angle = static_cast<float>(position) * rope.frequencies[i - head];
        out[i] = rope.amplitude * (heads[i] * std::cos(angle) - heads[i + half] * std::sin(angle));
        out[i + half] =
            rope.amplitude * (heads[i + half] * std::cos(angle) + heads[i] * std::sin(angle));
      }
    }
    return out;
  }

  Vector attend(const AttentionSpec& s, const Vector& in, const Segment& segment, int layer,
                int position) {
    const Vector qkv = linear(Role::kQkv, layer, in);
    std::span<const float> rest = qkv;
    const auto take = [&](Vector& to, int count) {
      to.insert(to.end(), rest.begin(), rest.begin() + count);
      rest = rest.subspan(count);
    };
    Vector queries;
    Vector gates;
    for (int head = 0; head < s.heads; ++head) {
      take(queries, s.head_dim);
      if (a_.gated_attention) take(gates, s.head_dim);
    }
    queries = rotated(s, normalized(Role::kQueryNorm, layer, queries), position);
    if (!s.cache_lender) {
      Vector keys;
      take(keys, s.kv_width());
      Vector values = s.values_from_keys ? keys : copy_of(rest);
      if (a_.value_norm) values = normalized(values, Vector(s.head_dim, 1));
      cached(segment, layer, position) = {
          rotated(s, normalized(Role::kKeyNorm, layer, keys), position), values};
    }
    Vector mixed = mix(s, queries, segment, s.cache_lender.value_or(layer), position);
    for (std::size_t i = 0; i < gates.size(); ++i)
      mixed[i] *= static_cast<float>(sigmoid(gates[i]));
    return linear(Role::kAttentionOut, layer, mixed);
  }

  Vector mix(const AttentionSpec& s, const Vector& queries, const Segment& segment, int layer,
             int position) {
    Vector mixed(s.query_width());
    const int first = s.first_seen(position);
    for (int head = 0; head < s.heads; ++head) {
      const int kv_head = head / (s.heads / s.kv_heads);
      Vector scores;
      for (int at = first; at <= position; ++at) {
        const double score = dot(piece(queries, head, s.head_dim),
                                 piece(cached(segment, layer, at).keys, kv_head, s.head_dim));
        scores.push_back(
            static_cast<float>(capped(score * a_.query_scale(s, position), a_.attention_cap)));
      }
      const float total = log_sum_exp(scores);
      for (int at = first; at <= position; ++at) {
        add_scaled(piece(mixed, head, s.head_dim),
                   piece(cached(segment, layer, at).values, kv_head, s.head_dim),
                   std::exp(scores[at - first] - total));
      }
    }
    return mixed;
  }

  Vector convolve(std::span<const float> input, State& state, int layer) {
    const std::size_t taps = a_.recurrence.taps;
    state.inputs.resize(taps, Vector(input.size()));
    state.inputs.pop_front();
    state.inputs.push_back(copy_of(input));
    const Vector& kernel = weights(Role::kConvolution, layer);
    Vector out(input.size());
    for (std::size_t i = 0; i < out.size(); ++i) {
      double sum = 0;
      for (std::size_t tap = 0; tap < taps; ++tap)
        sum += kernel[i * taps + tap] * state.inputs[tap][i];
      out[i] = static_cast<float>(silu(sum));
    }
    return out;
  }

  // Each head's matrix decays, is corrected towards mapping the key to the value, and is then read
  // with the query.
  Vector recur(const Vector& in, State& state, int layer) {
    const RecurrenceSpec& s = a_.recurrence;
    const Vector projected = linear(Role::kRecurrentIn, layer, in);
    const Vector qkv = convolve(std::span(projected).first(s.channels()), state, layer);
    const auto values = std::span(qkv).last(s.value_width());
    const auto gates = std::span(projected).subspan(s.channels(), s.value_width());
    const auto steps = std::span(projected).last(s.value_heads);
    const auto strengths = std::span(projected).subspan(s.channels() + s.value_width());
    state.matrices.resize(static_cast<std::size_t>(s.value_width()) * s.key_dim);
    Vector out(s.value_width());
    for (int head = 0; head < s.value_heads; ++head) {
      const int key_head = head / (s.value_heads / s.key_heads);
      const Vector query = unit_length(piece(qkv, key_head, s.key_dim));
      const Vector key = unit_length(piece(qkv, s.key_heads + key_head, s.key_dim));
      const double decay = std::exp(-std::exp(weights(Role::kLogDecay, layer)[head]) *
                                    softplus(steps[head] + weights(Role::kStepBias, layer)[head]));
      for (int i = head * s.value_dim; i < (head + 1) * s.value_dim; ++i) {
        const std::span<float> row = piece(state.matrices, i, s.key_dim);
        for (float& value : row) value = static_cast<float>(value * decay);
        add_scaled(row, key, sigmoid(strengths[head]) * (values[i] - dot(row, key)));
        out[i] = static_cast<float>(dot(row, query) / std::sqrt(s.key_dim));
      }
    }
    out = normalized(Role::kRecurrentNorm, layer, out);
    for (std::size_t i = 0; i < out.size(); ++i) out[i] *= static_cast<float>(silu(gates[i]));
    return linear(Role::kRecurrentOut, layer, out);
  }

  // `up` may be empty.
  [[nodiscard]] Vector activated(std::span<const float> gate, std::span<const float> up) const {
    Vector y(gate.size());
    for (std::size_t i = 0; i < y.size(); ++i) {
      const double curve = (a_.activation == Activation::kGelu ? gelu : silu)(gate[i]);
      y[i] = static_cast<float>(up.empty() ? curve : curve * up[i]);
    }
    return y;
  }

  [[nodiscard]] Vector activated(std::span<const float> inner, int width) const {
    return activated(inner.first(width), inner.subspan(width));
  }

  Vector feed_forward(const Vector& x, int layer) {
    const LayerSpec& spec = a_.layers[layer];
    const Vector in = normalized(Role::kMlpNorm, layer, x);
    Vector out(a_.hidden);
    if (spec.mlp_width > 0) {
      out =
          linear(Role::kMlpOut, layer, activated(linear(Role::kMlpIn, layer, in), spec.mlp_width));
    }
    if (!spec.has_experts) return out;
    if (a_.experts.gates_mlp) out = scaled(out, sigmoid(linear(Role::kMlpGate, layer, in).front()));
    out = normalized(Role::kMlpOutNorm, layer, out);
    add_scaled(out, normalized(Role::kExpertsOutNorm, layer,
                               experts(a_.experts.own_norms ? x : in, layer)));
    return out;
  }

  Vector experts(const Vector& x, int layer) {
    std::vector<Route> routes(a_.experts.chosen);
    route(a_.experts, linear(Role::kRouter, layer, normalized(Role::kRouterNorm, layer, x)),
          weights(Role::kChoiceBias, layer), weights(Role::kExpertScales, layer), routes);
    const Vector in = normalized(Role::kExpertsNorm, layer, x);
    const std::size_t size = x.size() * a_.experts.width;
    Vector out(a_.hidden);
    for (const auto& [expert, weight] : routes) {
      const Vector inner = product(piece(weights(Role::kExpertsIn, layer), expert, 2 * size), in);
      add_scaled(out,
                 product(piece(weights(Role::kExpertsOut, layer), expert, size),
                         activated(inner, a_.experts.width)),
                 weight);
    }
    return out;
  }

  const Architecture& a_ = architecture;
  std::map<std::tuple<Role, int, bool>, Vector> weights_;
  std::map<PageId, std::map<std::pair<int, int>, KeysAndValues>> pages_;  // then by layer and slot
  std::map<StateId, std::map<int, State>> states_;                        // then by layer
};

}  // namespace

std::unique_ptr<Backend> make_reference_backend(const Architecture& architecture,
                                                const WeightReader& weights, CacheShape cache) {
  return std::make_unique<ReferenceBackend>(architecture, weights, cache);
}

}  // namespace corral::engine
