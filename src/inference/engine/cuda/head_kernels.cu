// Turns a step's product into queries, and into keys and values in the cache.
#include "inference/engine/cuda/attention_layout.cuh"
#include "inference/engine/cuda/product_outputs.cuh"

namespace corral::engine::cuda {
namespace {

__global__ void __launch_bounds__(kMostThreads)
    make_turns_kernel(const Row* rows, const float* frequencies, int pairs, float amplitude,
                      Turn* turns) {
  await_earlier_kernels();
  for (int i = thread_index(); i < pairs; i += thread_count()) {
    const float angle = static_cast<float>(rows[block_x()].position) * frequencies[i];
    turns[offset(block_x(), pairs, i)] = {amplitude * cosf(angle), amplitude * sinf(angle)};
  }
}

// How far apart the queries' heads are in the product.
__device__ int query_pitch(const AttentionState& state) {
  return state.is_gated ? 2 * state.head_dim : state.head_dim;
}

// For norms that cover all heads. The grid's y is 0 for a row's queries, and 1 for its keys.
__global__ void __launch_bounds__(kMostThreads)
    measure_heads_kernel(Product qkv, HeadSteps steps, AttentionState state) {
  await_earlier_kernels();
  const bool is_query = block_y() == 0;
  const int width = (is_query ? state.heads : state.kv_heads) * state.head_dim;
  float squares = 0;
  for (int i = thread_index(); i < width; i += thread_count()) {
    const int column = is_query ? i / state.head_dim * query_pitch(state) + i % state.head_dim
                                : state.heads * query_pitch(state) + i;
    const float x = output_at(qkv, block_x(), column);
    squares += x * x;
  }
  const float mean = reduce_block(squares, Sum()) / static_cast<float>(width);
  if (thread_index() > 0) return;
  steps.spreads[offset(block_x(), 2, block_y())] = rsqrtf(mean + steps.query_norm.epsilon);
}

// A lane's share of one head: kLanePairs pairs of values. The first `turned` pairs are those of the
// rotation. The rest are neighbours, and run on into the padding.
template <int kLanePairs>
class HeldHead {
 public:
  __device__ HeldHead(int head_dim, int turned) : head_dim_(head_dim), turned_(turned) {}

  __device__ static int pair_index(int held) { return held * kLanes + lane_index(); }

  // Calls `visit` with each value, and with its dimension, which may be past the last.
  template <typename Visit>
  __device__ __forceinline__ void for_dims(Visit visit) {
#pragma unroll
    for (int i = 0; i < kLanePairs; ++i) {
      const bool is_turned = pair_index(i) < turned_;
      visit(values_[i][0], is_turned ? pair_index(i) : 2 * pair_index(i));
      visit(values_[i][1], is_turned ? pair_index(i) + turned_ : 2 * pair_index(i) + 1);
    }
  }

  // As output_at, but with no branch between the reads.
  __device__ __forceinline__ void read(const Product& qkv, int first) {
    const std::size_t row = offset(block_x(), qkv.stride);
    const auto output_of = [&](int dim) { return first + within(dim); };
    if (qkv.token_scales != nullptr) {
      for_dims([&](float& x, int dim) {
        x = widen(static_cast<const Bfloat16*>(qkv.sums)[row + output_of(dim)]) *
            qkv.token_scales[block_x()] * qkv.output_scales[output_of(dim)];
      });
    } else {
      for_dims([&](float& x, int dim) {
        x = static_cast<const float*>(qkv.sums)[row + output_of(dim)];
      });
    }
    if (qkv.bias != nullptr) for_dims([&](float& x, int dim) { x += qkv.bias[output_of(dim)]; });
    for_dims([&](float& x, int dim) { x = dim < head_dim_ ? x : 0.0F; });
  }

  // Every lane must call it.
  __device__ __forceinline__ float inverse_spread(float epsilon) {
    float squares = 0;
    for_dims([&](float x, int /*dim*/) { squares += x * x; });
    return rsqrtf(reduce_lanes(squares, Sum()) / static_cast<float>(head_dim_) + epsilon);
  }

  __device__ __forceinline__ void scale(float factor) {
    for_dims([&](float& x, int /*dim*/) { x *= factor; });
  }

  __device__ __forceinline__ void scale(float factor, const float* weights) {
    for_dims([&](float& x, int dim) { x *= factor * weights[within(dim)]; });
  }

  __device__ __forceinline__ void rotate(const Turn (&turns)[kLanePairs]) {
#pragma unroll
    for (int i = 0; i < kLanePairs; ++i) {
      const float first = values_[i][0];
      values_[i][0] = first * turns[i].cosine - values_[i][1] * turns[i].sine;
      values_[i][1] = values_[i][1] * turns[i].cosine + first * turns[i].sine;
    }
  }

 private:
  [[nodiscard]] __device__ int within(int dim) const { return dim < head_dim_ ? dim : 0; }

  int head_dim_;
  int turned_;
  float values_[kLanePairs][2];
};

// A warp for each head of each row, counting the queries' heads, then the keys', then the values'.
// kIsPlain promises no steps but the rotation and a norm on each query and key.
template <int kLanePairs, bool kIsPlain>
__global__ void __launch_bounds__(kLoneThreads)
    store_heads_kernel(Product qkv, HeadSteps steps, AttentionState state) {
  const int index = block_y() * kLoneWarps + warp_index();
  const Row row = state.rows[block_x()];
  await_earlier_kernels();
  if (index >= state.heads + (kIsPlain || steps.has_cache ? 2 * state.kv_heads : 0)) return;
  const bool is_query = index < state.heads;
  const bool is_value = index >= state.heads + state.kv_heads;
  const int own = is_query ? index : index - state.heads - (is_value ? state.kv_heads : 0);

  const int turned = is_value ? 0 : steps.pairs;
  HeldHead<kLanePairs> head(state.head_dim, turned);
  Turn turns[kLanePairs];
#pragma unroll
  for (int i = 0; i < kLanePairs; ++i) {
    const int pair = head.pair_index(i);
    turns[i] = pair < turned ? steps.turns[offset(block_x(), turned, pair)] : Turn{1, 0};
  }
  const int stored = steps.values_from_keys ? own : index - state.heads;
  head.read(qkv, kIsPlain   ? index * state.head_dim
                 : is_query ? index * query_pitch(state)
                            : state.heads * query_pitch(state) + stored * state.head_dim);

  const NormWeights norm = is_query ? steps.query_norm : steps.key_norm;
  if (is_value) {
    if (!kIsPlain && steps.value_norm) head.scale(head.inverse_spread(norm.epsilon));
  } else if (!kIsPlain && steps.spreads != nullptr) {
    head.scale(steps.spreads[offset(block_x(), 2, is_query ? 0 : 1)],
               norm.weight + offset(own, state.head_dim));
  } else if (norm.weight != nullptr) {
    head.scale(head.inverse_spread(norm.epsilon), norm.weight);
  }
  if (!kIsPlain && is_query && steps.query_growth != 0) {
    const int periods = row.position / steps.query_growth_period;
    head.scale(1 + steps.query_growth * log1pf(static_cast<float>(periods)));
  }
  head.rotate(turns);

  const int group = group_size(state);
  const int slot = row.position % kPageTokens;
  Bfloat16* to = is_query ? query_at(state, index / group, block_x() * group + index % group)
                          : keys_of(state, row.page, own);
  head.for_dims([&](float x, int dim) {
    if (dim >= state.padded_dim) return;
    to[is_query   ? dim
       : is_value ? value_index(state, slot, dim)
                  : key_index(slot, dim)] = narrow(x);
  });
}

template <int kLanePairs, bool kIsPlain>
void start_storing(const Product& qkv, const HeadSteps& steps, const AttentionState& state) {
  if constexpr (constexpr int kReach = 2 * kLanePairs * kLanes; kReach < kWidestHead) {
    if (state.padded_dim > kReach) return start_storing<2 * kLanePairs, false>(qkv, steps, state);
  }
  const int heads = state.heads + (steps.has_cache ? 2 * state.kv_heads : 0);
  launch<store_heads_kernel<kLanePairs, kIsPlain>>(
      dim3(state.row_count, divide_up(heads, kLoneWarps)), kLoneThreads, qkv, steps, state);
}

}  // namespace

void make_turns(const Row* rows, int count, const float* frequencies, int pairs, float amplitude,
                Turn* turns) {
  launch<make_turns_kernel>(dim3(count), threads_for(pairs), rows, frequencies, pairs, amplitude,
                            turns);
}

void store_heads(const Product& qkv, const HeadSteps& steps, const AttentionState& state) {
  if (steps.spreads != nullptr) {
    launch<measure_heads_kernel>(dim3(state.row_count, steps.has_cache ? 2 : 1),
                                 threads_for(state.heads * state.head_dim), qkv, steps, state);
  }
  const bool is_plain = steps.has_cache && !steps.values_from_keys && !steps.value_norm &&
                        steps.spreads == nullptr && steps.query_growth == 0 && !state.is_gated;
  (is_plain ? start_storing<2, true> : start_storing<2, false>)(qkv, steps, state);
}

}  // namespace corral::engine::cuda
