#include "inference/engine/cpu/recurrence.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace corral::engine::cpu {
namespace {

// A null `from` stands for zeros.
void copy_state(const float* from, std::size_t size, float* to) {
  if (from == nullptr) {
    std::fill_n(to, size, 0.0F);
  } else if (from != to) {
    std::copy_n(from, size, to);
  }
}

}  // namespace

Recurrence::Recurrence(const Architecture& model, CacheShape shape, std::span<const Weights> layers)
    : spec_(model.recurrence),
      head_floats_(static_cast<std::size_t>(spec_.key_dim) * spec_.value_dim),
      layers_(layers.size()) {
  for (std::size_t index = 0; index < layers.size(); ++index) {
    if (model.layers[index].attention) continue;
    auto& [offset, taps] = layers_[index];
    offset = sequence_floats_;
    sequence_floats_ += spec_.state_floats();
    const std::vector<float>& saved = layers[index].vector(Role::kConvolution).weight;
    taps.resize(saved.size());
    for (std::size_t i = 0; i < saved.size(); ++i) {
      taps[i % spec_.taps * spec_.channels() + i / spec_.taps] = saved[i];
    }
  }
  if (shape.states > 0) memory_ = Region(sizeof(float) * sequence_floats_ * shape.states, true);
}

float* Recurrence::state_of(StateId state, int layer) const {
  if (state == kNoState) return nullptr;
  return reinterpret_cast<float*>(memory_.data()) + state * sequence_floats_ +
         layers_[layer].offset;
}

// The convolution's input `back` tokens before a row's own; null before the sequence's start.
const float* Recurrence::earlier_input(int layer, const Place& place, int row, int back,
                                       const Rows<float>& projected) const {
  const int before_segment = back - (place.position - place.segment->position);
  if (before_segment <= 0) return projected[row - back];
  const float* state = state_of(place.segment->state_in, layer);
  if (state == nullptr) return nullptr;
  return state + spec_.state_floats() - static_cast<std::size_t>(before_segment) * spec_.channels();
}

void Recurrence::convolve(const Kernels& kernels, int layer, const Place& place, int row,
                          const Rows<float>& projected) {
  const int channels = spec_.channels();
  float* out = convolved_[row];
  std::fill_n(out, channels, 0.0F);
  const float* taps = layers_[layer].taps.data();
  for (int back = spec_.taps - 1; back >= 0; --back, taps += channels) {
    const float* input = earlier_input(layer, place, row, back, projected);
    if (input == nullptr) continue;
    for (int i = 0; i < channels; ++i) out[i] += taps[i] * input[i];
  }
  kernels.silu(out, nullptr, channels);
  const float query_length = 1 / std::sqrt(static_cast<float>(spec_.key_dim));
  for (int head = 0; head < 2 * spec_.key_heads; ++head, out += spec_.key_dim) {
    const float length = std::sqrt(kernels.dot(out, out, spec_.key_dim) + kLengthEpsilon);
    scale(std::span(out, spec_.key_dim), (head < spec_.key_heads ? query_length : 1) / length);
  }
}

void Recurrence::find_rates(const Weights& weights, int row, const Rows<float>& projected) {
  const float* strengths = projected[row] + spec_.channels() + spec_.value_width();
  const float* steps = strengths + spec_.value_heads;
  const std::vector<float>& step_bias = weights.vector(Role::kStepBias).weight;
  const std::vector<float>& log_decay = weights.vector(Role::kLogDecay).weight;
  float* rates = rates_[row];
  for (int head = 0; head < spec_.value_heads; ++head) {
    const float step = steps[head] + step_bias[head];
    const float softplus = std::max(step, 0.0F) + std::log1p(std::exp(-std::abs(step)));
    // The floor keeps the state clear of denormal numbers, whose products are slow.
    *rates++ = std::exp(std::max(-std::exp(log_decay[head]) * softplus, -40.0F));
    *rates++ = 1 / (1 + std::exp(-strengths[head]));
  }
}

// Oldest first, so that a state can be updated where it lies.
void Recurrence::keep_inputs(int layer, const Place& last, int row,
                             const Rows<float>& projected) const {
  float* kept = state_of(last.segment->state_out, layer) + head_floats_ * spec_.value_heads;
  for (int back = spec_.taps - 2; back >= 0; --back, kept += spec_.channels()) {
    copy_state(earlier_input(layer, last, row, back, projected), spec_.channels(), kept);
  }
}

void Recurrence::run_head(const Kernels& kernels, int layer, int head, const Segment& segment,
                          int first_row, Rows<float>& out) const {
  const float* before = state_of(segment.state_in, layer);
  float* state = state_of(segment.state_out, layer) + head * head_floats_;
  copy_state(before ? before + head * head_floats_ : nullptr, head_floats_, state);
  const int key_column = head / (spec_.value_heads / spec_.key_heads) * spec_.key_dim;
  const int value_column = head * spec_.value_dim;
  const int first_value = 2 * spec_.key_width() + value_column;
  const int first_rate = 2 * head;
  for (int row = first_row; row < first_row + std::ssize(segment.tokens); ++row) {
    kernels.delta_rule({.state = state,
                        .key_dim = spec_.key_dim,
                        .value_dim = spec_.value_dim,
                        .query = convolved_[row] + key_column,
                        .key = convolved_[row] + spec_.key_width() + key_column,
                        .value = convolved_[row] + first_value,
                        .decay = rates_[row][first_rate],
                        .strength = rates_[row][first_rate + 1],
                        .out = out[row] + value_column});
  }
}

void Recurrence::run(Machine& machine, int layer, const Weights& weights,
                     std::span<const Place> places, const Rows<float>& projected,
                     Rows<float>& out) {
  const int rows = projected.count();
  convolved_.resize(rows, spec_.channels());
  rates_.resize(rows, 2 * spec_.value_heads);
  out.resize(rows, spec_.value_width());
  machine.for_rows(rows, [&](int row) {
    convolve(machine.kernels, layer, places[row], row, projected);
    find_rates(weights, row, projected);
  });

  std::vector<int> first_rows;
  for (int row = 0; row < rows; ++row) {
    if (places[row].position == places[row].segment->position) first_rows.push_back(row);
  }
  machine.pool.run(static_cast<int>(first_rows.size()) * spec_.value_heads, [&](int task, int) {
    const int head = task % spec_.value_heads;
    const int first = first_rows[task / spec_.value_heads];
    const Segment& segment = *places[first].segment;
    const int last = first + static_cast<int>(segment.tokens.size()) - 1;
    if (head == 0) keep_inputs(layer, places[last], last, projected);
    run_head(machine.kernels, layer, head, segment, first, out);
  });

  machine.for_rows(rows, [&](int row) {
    weights.normalize(machine.kernels, Role::kRecurrentNorm, out.row(row));
    float* gates = convolved_[row];
    std::copy_n(projected[row] + spec_.channels(), out.width(), gates);
    machine.kernels.silu(gates, out[row], out.width());
    std::copy_n(gates, out.width(), out[row]);
  });
}

}  // namespace corral::engine::cpu
