#include "inference/engine/cuda/recurrence.h"

namespace corral::engine::cuda {
namespace {

std::size_t aligned_state_floats(const RecurrenceSpec& spec) {
  constexpr std::size_t kMultiple = kRecurrentKeyMultiple;
  return (spec.state_floats() + kMultiple - 1) / kMultiple * kMultiple;
}

}  // namespace

std::size_t Recurrence::state_stride(const Architecture& model) {
  return aligned_state_floats(model.recurrence) * model.recurrent_layers();
}

Recurrence::Recurrence(const Architecture& model) {
  const RecurrenceSpec& spec = model.recurrence;
  std::size_t start = 0;
  for (const LayerSpec& layer : model.layers) {
    starts_.push_back(start);
    if (!layer.attention) start += aligned_state_floats(spec);
  }
  const std::size_t rows = kStepTokens;
  const int stride = round_up(spec.channels(), kWidthMultiple);
  state_ = {.spec = spec,
            .channels = spec.channels(),
            .value_width = spec.value_width(),
            .segments = segments_.reserve(rows),
            .segment_of_row = segment_of_row_.reserve(rows),
            .state_stride = state_stride(model),
            .convolved = convolved_.reserve(rows * stride),
            .convolved_stride = stride,
            .gates = gates_.reserve(rows * spec.value_heads),
            .read = read_.reserve(rows * spec.value_width())};
}

void Recurrence::begin(const Step& step, float* states, Graphs::Key& key) {
  std::vector<SegmentRows> segments;
  std::vector<int> segment_of_row;
  for (const PrefixGroup& group : step.groups) {
    for (const Segment& segment : group.segments) {
      if (segment.tokens.empty() || segment.state_out == kNoState) {
        throw internal("A recurrent model's segment needs a token, and a state to end in.");
      }
      const auto first = static_cast<int>(segment_of_row.size());
      const auto count = static_cast<int>(segment.tokens.size());
      segment_of_row.resize(first + count, static_cast<int>(segments.size()));
      segments.push_back({first, count, segment.state_in, segment.state_out});
    }
  }
  segments_.upload(segments);
  segment_of_row_.upload(segment_of_row);
  state_.states = states;
  state_.row_count = static_cast<int>(segment_of_row.size());
  state_.segment_count = static_cast<int>(segments.size());
  key.push_back(state_.segment_count);
}

void Recurrence::queue(int layer, const Weights& weights, const Product& projected,
                       const PackedRows& out) const {
  RecurrentState state = state_;
  state.states += starts_[layer];
  recur(projected,
        {weights.vector(Role::kConvolution), weights.vector(Role::kLogDecay),
         weights.vector(Role::kStepBias), weights.norm(Role::kRecurrentNorm)},
        state, out);
}

}  // namespace corral::engine::cuda
