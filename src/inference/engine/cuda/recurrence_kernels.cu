// The gated delta rule. A segment's `state_in` may be its `state_out`, so each value of a state is
// written by the only thread of that kernel that reads it.
#include "inference/engine/cuda/held_row.cuh"
#include "inference/engine/cuda/product_outputs.cuh"

namespace corral::engine::cuda {
namespace {

__device__ float* matrices_of(const RecurrentState& state, StateId id) {
  return state.states + offset(id, state.state_stride);
}

__device__ float* past_inputs_of(const RecurrentState& state, StateId id) {
  return matrices_of(state, id) + offset(state.value_width, state.spec.key_dim);
}

// The convolution's input at the segment's token `index`, which is negative before the segment.
__device__ float input_at(const Product& projected, const RecurrentState& state,
                          const SegmentRows& segment, int index, int channel) {
  if (index >= 0) return output_at(projected, segment.first + index, channel);
  if (segment.state_in == kNoState) return 0;
  return past_inputs_of(
      state, segment.state_in)[offset(state.spec.taps - 1 + index, state.channels, channel)];
}

// A warp for each head of each row, counting the queries' heads, then the keys', then the values'.
__global__ void __launch_bounds__(kLoneThreads)
    convolve_kernel(Product projected, RecurrentWeights weights, RecurrentState state) {
  await_earlier_kernels();
  const RecurrenceSpec& s = state.spec;
  const int head = block_y() * kLoneWarps + warp_index();
  const int value_head = head - 2 * s.key_heads;
  if (value_head >= s.value_heads) return;
  const bool is_value = value_head >= 0;
  const int first =
      is_value ? state.channels - state.value_width + value_head * s.value_dim : head * s.key_dim;
  const int end = first + (is_value ? s.value_dim : s.key_dim);
  const SegmentRows segment = state.segments[state.segment_of_row[block_x()]];
  const int oldest = block_x() - segment.first - (s.taps - 1);

  float* to = state.convolved + offset(block_x(), state.convolved_stride);
  float squares = 0;
  for (int channel = first + lane_index(); channel < end; channel += kLanes) {
    float sum = 0;
    for (int tap = 0; tap < s.taps; ++tap) {
      sum += weights.convolution[channel * s.taps + tap] *
             input_at(projected, state, segment, oldest + tap, channel);
    }
    const float x = sum * sigmoid(sum);
    to[channel] = x;
    squares += x * x;
  }
  if (!is_value) {
    const float inverse_length = rsqrtf(reduce_lanes(squares, Sum()) + kLengthEpsilon);
    for (int i = first + lane_index(); i < end; i += kLanes) to[i] *= inverse_length;
  } else if (lane_index() == 0) {
    const int column = state.channels + state.value_width + value_head;
    const float step =
        output_at(projected, block_x(), column + s.value_heads) + weights.step_bias[value_head];
    const float softplus = fmaxf(step, 0.0F) + log1pf(expf(-fabsf(step)));
    state.gates[offset(block_x(), s.value_heads, value_head)] = {
        expf(-expf(weights.log_decay[value_head]) * softplus),
        sigmoid(output_at(projected, block_x(), column))};
  }
}

// A thread for each channel of each segment. It overwrites an input only after it has moved it.
__global__ void __launch_bounds__(kLoneThreads)
    keep_inputs_kernel(Product projected, RecurrentState state) {
  await_earlier_kernels();
  const int channel = block_y() * kLoneThreads + thread_index();
  if (channel >= state.channels) return;
  const SegmentRows segment = state.segments[block_x()];
  const int kept = state.spec.taps - 1;
  for (int i = 0; i < kept; ++i) {
    past_inputs_of(state, segment.state_out)[offset(i, state.channels, channel)] =
        input_at(projected, state, segment, segment.count - kept + i, channel);
  }
}

// Each row of a head's matrix belongs to one value, and changes without regard to the other rows.
// This many lanes hold it in their registers for a whole segment.
constexpr int kValueLanes = 8;
constexpr int kBlockValues = kLoneThreads / kValueLanes;
using Four = Chunk<float, kRecurrentKeyMultiple>;

// A lane's share of a query, a key or a row of a matrix, with zeros past the end.
template <int kFours>
struct KeyShare {
  Four fours[kFours];

  __device__ static int column_of(int held) {
    return (held * kValueLanes + lane_index() % kValueLanes) * kRecurrentKeyMultiple;
  }

  __device__ __forceinline__ static KeyShare read(const float* from, int width) {
    KeyShare share;
#pragma unroll
    for (int i = 0; i < kFours; ++i) {
      share.fours[i] = column_of(i) < width ? load<Four>(from + column_of(i)) : Four{};
    }
    return share;
  }

  __device__ __forceinline__ void write(float* to, int width) const {
#pragma unroll
    for (int i = 0; i < kFours; ++i) {
      if (column_of(i) < width) store(to + column_of(i), fours[i]);
    }
  }

  // Of the whole vectors. Every lane must call it.
  [[nodiscard]] __device__ __forceinline__ float dot(const KeyShare& other) const {
    Four sums{};
#pragma unroll
    for (int i = 0; i < kFours * 4; ++i) {
      sums.at[i % 4] += fours[i / 4].at[i % 4] * other.fours[i / 4].at[i % 4];
    }
    return reduce_lanes<kValueLanes>((sums.at[0] + sums.at[1]) + (sums.at[2] + sums.at[3]), Sum());
  }

  __device__ __forceinline__ void decay_and_add(float decay, const KeyShare& other, float scale) {
#pragma unroll
    for (int i = 0; i < kFours * 4; ++i) {
      float& x = fours[i / 4].at[i % 4];
      x = x * decay + scale * other.fours[i / 4].at[i % 4];
    }
  }
};

template <int kFours>
struct DeltaInputs {
  KeyShare<kFours> query, key;
  float value;
  DeltaGates gates;
};

// The grid's x is the segment, and its y a run of values. Spare lanes repeat a value, from zeros.
template <int kFours>
__global__ void __launch_bounds__(kLoneThreads) delta_rule_kernel(RecurrentState state) {
  using Share = KeyShare<kFours>;
  await_earlier_kernels();
  const RecurrenceSpec& s = state.spec;
  const SegmentRows segment = state.segments[block_x()];
  const int wanted = block_y() * kBlockValues + thread_index() / kValueLanes;
  const bool is_spare = wanted >= state.value_width;
  const int value = is_spare ? 0 : wanted;
  const int head = value / s.value_dim;
  const int key_width = s.key_heads * s.key_dim;
  const int query_column = head / (s.value_heads / s.key_heads) * s.key_dim;
  const auto inputs_of = [&](int row) {
    const float* from = state.convolved + offset(row, state.convolved_stride);
    return DeltaInputs<kFours>{Share::read(from + query_column, s.key_dim),
                               Share::read(from + key_width + query_column, s.key_dim),
                               from[2 * key_width + value],
                               state.gates[offset(row, s.value_heads, head)]};
  };

  const std::size_t own = offset(value, s.key_dim);
  Share held{};
  if (!is_spare && segment.state_in != kNoState) {
    held = Share::read(matrices_of(state, segment.state_in) + own, s.key_dim);
  }
  const float scale = rsqrtf(static_cast<float>(s.key_dim));
  const int end = segment.first + segment.count;
  // Each token waits for the one before, so the next one's inputs are fetched meanwhile.
  DeltaInputs<kFours> next = inputs_of(segment.first);
  for (int row = segment.first; row < end; ++row) {
    const DeltaInputs<kFours> in = next;
    if (row + 1 < end) next = inputs_of(row + 1);
    const float error = in.value - in.gates.decay * held.dot(in.key);
    held.decay_and_add(in.gates.decay, in.key, in.gates.strength * error);
    const float read = held.dot(in.query) * scale;
    if (!is_spare && lane_index() % kValueLanes == 0) {
      state.read[offset(row, state.value_width, value)] = read;
    }
  }
  if (!is_spare) held.write(matrices_of(state, segment.state_out) + own, s.key_dim);
}

template <int kFours = 1>
void start_delta_rule(const RecurrentState& state) {
  constexpr int kReach = kFours * kValueLanes * kRecurrentKeyMultiple;
  if constexpr (kReach < kWidestRecurrentKey) {
    if (state.spec.key_dim > kReach) return start_delta_rule<2 * kFours>(state);
  }
  launch<delta_rule_kernel<kFours>>(
      dim3(state.segment_count, divide_up(state.value_width, kBlockValues)), kLoneThreads, state);
}

// A block for each row. Normalises each head of what was read, and gates it.
template <int kHeld>
__global__ void __launch_bounds__(kMostThreads)
    gate_values_kernel(Product projected, NormWeights norm, RecurrentState state, PackedRows out) {
  __shared__ float inverse_spreads[kMostRecurrentHeads];
  await_earlier_kernels();
  const int size = state.spec.value_dim;
  const float* read = state.read + offset(block_x(), state.value_width);
  for (int head = warp_index(); head < state.spec.value_heads; head += thread_count() / kLanes) {
    float squares = 0;
    for (int i = head * size + lane_index(); i < (head + 1) * size; i += kLanes) {
      squares += read[i] * read[i];
    }
    const float mean = reduce_lanes(squares, Sum()) / static_cast<float>(size);
    if (lane_index() == 0) inverse_spreads[head] = rsqrtf(mean + norm.epsilon);
  }
  __syncthreads();
  HeldRow<kHeld>(out.width, [&](int column) {
    Octet values;
#pragma unroll
    for (int i = 0; i < kOctet; ++i) {
      const int own = column + i < out.width ? column + i : 0;
      const float gate = output_at(projected, block_x(), state.channels + own);
      values.at[i] =
          read[own] * inverse_spreads[own / size] * norm.weight[own % size] * gate * sigmoid(gate);
    }
    return values;
  }).pack(out, block_x());
}

}  // namespace

void recur(const Product& projected, const RecurrentWeights& weights, const RecurrentState& state,
           const PackedRows& out) {
  const int heads = 2 * state.spec.key_heads + state.spec.value_heads;
  launch<convolve_kernel>(dim3(state.row_count, divide_up(heads, kLoneWarps)), kLoneThreads,
                          projected, weights, state);
  launch<keep_inputs_kernel>(dim3(state.segment_count, divide_up(state.channels, kLoneThreads)),
                             kLoneThreads, projected, state);
  start_delta_rule(state);
  with_block_for(out, [&](auto held, int threads) {
    launch<gate_values_kernel<held()>>(dim3(state.row_count), threads, projected, weights.norm,
                                       state, out);
  });
}

}  // namespace corral::engine::cuda
