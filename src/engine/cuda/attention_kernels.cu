// Attention over the paged cache, in float32 on the ordinary cores.
#include "engine/cuda/primitives.cuh"

namespace corral::engine::cuda {
namespace {

static_assert(kPageTokens == kLanes, "a lane scores one key of a page");
constexpr int kLaneDims = 4;  // of the values, which one lane mixes
constexpr int kWarpDims = kLanes * kLaneDims;

__device__ int group_size(const AttentionState& state) { return state.heads / state.kv_heads; }

__device__ float* query_at(const AttentionState& state, int kv_head, int query) {
  const int queries = state.row_count * group_size(state);
  return state.queries + offset(offset(kv_head, queries, query), state.padded_dim);
}

__device__ Bfloat16* keys_of(const AttentionState& state, PageId page, int kv_head) {
  return state.cache + offset(page, state.page_stride) +
         offset(offset(kv_head, 2), offset(kPageTokens, state.padded_dim));
}

__device__ Bfloat16* key_at(const AttentionState& state, PageId page, int kv_head, int slot,
                            int dim) {
  return keys_of(state, page, kv_head) +
         offset(offset(dim / kHeadChunk, kPageTokens, slot), kHeadChunk, dim % kHeadChunk);
}

__device__ Bfloat16* value_at(const AttentionState& state, PageId page, int kv_head, int slot,
                              int dim) {
  return keys_of(state, page, kv_head) + offset(kPageTokens + slot, state.padded_dim, dim);
}

__device__ std::size_t part_index(const AttentionState& state, int row, int head, int part) {
  return offset(offset(row, state.heads, head), kMostParts, part);
}

// A warp for each head of each row, counting the queries' heads, then the keys', then the values'.
__global__ void __launch_bounds__(kLoneThreads)
    store_heads_kernel(Product qkv, Rotation rotation, AttentionState state) {
  const int head = block_y() * kLoneWarps + warp_index();
  if (head >= state.heads + 2 * state.kv_heads) return;
  const bool is_query = head < state.heads;
  const bool is_value = head >= state.heads + state.kv_heads;
  const Row row = state.rows[block_x()];
  const auto raw = [&](int dim) { return output_at(qkv, block_x(), head * state.head_dim + dim); };

  const NormWeights norm = is_query ? rotation.query_norm : rotation.key_norm;
  const bool has_norm = !is_value && norm.weight != nullptr;
  float inverse_spread = 1;
  if (has_norm) {
    float squares = 0;
    for (int dim = lane_index(); dim < state.head_dim; dim += kLanes)
      squares += raw(dim) * raw(dim);
    squares = reduce_warp(squares, Sum());
    inverse_spread = rsqrtf(squares / static_cast<float>(state.head_dim) + norm.epsilon);
  }
  const auto normalized = [&](int dim) {
    return has_norm ? raw(dim) * inverse_spread * norm.weight[dim] : raw(dim);
  };

  const int half = is_value || rotation.frequencies == nullptr ? 0 : state.head_dim / 2;
  const int slot = row.position % kPageTokens;
  for (int dim = lane_index(); dim < state.padded_dim; dim += kLanes) {
    float x = dim < state.head_dim ? normalized(dim) : 0.0F;
    if (dim < 2 * half) {
      const float angle = static_cast<float>(row.position) * rotation.frequencies[dim % half];
      const float partner = dim < half ? -normalized(dim + half) : normalized(dim - half);
      x = x * cosf(angle) + partner * sinf(angle);
    }
    if (is_query) {
      const int group = group_size(state);
      query_at(state, head / group, block_x() * group + head % group)[dim] =
          x * rsqrtf(static_cast<float>(state.head_dim));
    } else if (is_value) {
      *value_at(state, row.page, head - state.heads - state.kv_heads, slot, dim) = narrow(x);
    } else {
      *key_at(state, row.page, head - state.heads, slot, dim) = narrow(x);
    }
  }
}

// A lane's share of one query's softmax, over the pages so far.
struct RunningQuery {
  const float* query;
  int position;
  float top;    // the highest score; the two below are relative to it
  float total;  // of this lane's keys alone
  float mixed[kLaneDims];
};

using RunningQueries = RunningQuery[kTaskQueries];
using PageShares = Chunk<float, kTaskQueries>[kPageTokens];  // each key's weight for each query

// Each lane scores one of the page's `count` keys, the first of which is at position `first`.
__device__ __forceinline__ void weigh_keys(const AttentionState& state, PageId page, int first,
                                           int count, RunningQueries& running, PageShares& shares) {
  const int slot = lane_index();
  float scores[kTaskQueries] = {};
  for (int dim = 0; slot < count && dim < state.padded_dim; dim += kHeadChunk) {
    const auto key = load_chunk<kHeadChunk>(key_at(state, page, block_y(), slot, dim));
#pragma unroll
    for (int q = 0; q < kTaskQueries; ++q) {
      const auto query = load_chunk<kHeadChunk>(running[q].query + dim);
#pragma unroll
      for (int i = 0; i < kHeadChunk; ++i) scores[q] += query.at[i] * widen(key.at[i]);
    }
  }
#pragma unroll
  for (int q = 0; q < kTaskQueries; ++q) {
    RunningQuery& one = running[q];
    const float score = slot < count && first + slot <= one.position ? scores[q] : -INFINITY;
    const float top = fmaxf(one.top, reduce_warp(score, Max()));
    const float shrink = expf(one.top - top);
    const float share = expf(score - top);
    one.top = top;
    one.total = one.total * shrink + share;
#pragma unroll
    for (float& mixed : one.mixed) mixed *= shrink;
    shares[slot].at[q] = share;
  }
}

// Each lane mixes a few dimensions of the values. Slots past `count` may hold anything, even NaN.
__device__ __forceinline__ void mix_values(const AttentionState& state, PageId page, int count,
                                           int dim, const PageShares& shares,
                                           RunningQueries& running) {
  for (int slot = 0; slot < count; ++slot) {
    const auto value = load_chunk<kLaneDims>(value_at(state, page, block_y(), slot, dim));
    const auto share = shares[slot];
#pragma unroll
    for (int q = 0; q < kTaskQueries; ++q) {
#pragma unroll
      for (int i = 0; i < kLaneDims; ++i) running[q].mixed[i] += share.at[q] * widen(value.at[i]);
    }
  }
}

// The grid is tasks, by key-value heads, by slices of a head that is wider than kWarpDims.
__global__ void __launch_bounds__(kLoneThreads)
    attend_kernel(AttentionState state, const AttentionTask* tasks, int count,
                  const PageId* pages) {
  __shared__ PageShares shares[kLoneWarps];
  const int index = block_x() * kLoneWarps + warp_index();
  if (index >= count) return;
  const AttentionTask task = tasks[index];
  const int group = group_size(state);
  const int dim = block_z() * kWarpDims + lane_index() * kLaneDims;

  RunningQueries running;
#pragma unroll
  for (int q = 0; q < kTaskQueries; ++q) {
    const int query = task.first_query + (q < task.queries ? q : 0);  // spares repeat the first
    running[q] = {query_at(state, block_y(), query), state.rows[query / group].position, -INFINITY};
  }
  for (int first = task.first_key; first < task.end_key; first += kPageTokens) {
    const PageId page = pages[task.page_table + first / kPageTokens];
    const int keys = task.end_key - first < kPageTokens ? task.end_key - first : kPageTokens;
    weigh_keys(state, page, first, keys, running, shares[warp_index()]);
    __syncwarp();
    if (dim < state.padded_dim) mix_values(state, page, keys, dim, shares[warp_index()], running);
    __syncwarp();
  }
#pragma unroll
  for (int q = 0; q < kTaskQueries; ++q) {
    const float total = reduce_warp(running[q].total, Sum());
    if (q >= task.queries || dim >= state.padded_dim) continue;
    const int query = task.first_query + q;
    const std::size_t part =
        part_index(state, query / group, block_y() * group + query % group, task.part);
    if (dim == 0) state.log_totals[part] = running[q].top + logf(total);
#pragma unroll
    for (int i = 0; i < kLaneDims; ++i) {
      state.partials[offset(part, state.padded_dim, dim + i)] = running[q].mixed[i] / total;
    }
  }
}

// The parts count by their shares of the whole softmax.
__global__ void __launch_bounds__(kMostThreads)
    merge_parts_kernel(AttentionState state, PackedRows out) {
  const int parts = state.rows[block_x()].parts;
  pack_row(out, block_x(), [&](int column) {
    const std::size_t first = part_index(state, block_x(), column / state.head_dim, 0);
    float top = -INFINITY;
    for (int part = 0; part < parts; ++part) top = fmaxf(top, state.log_totals[first + part]);
    float total = 0;
    float mixed = 0;
    for (int part = 0; part < parts; ++part) {
      const float share = expf(state.log_totals[first + part] - top);
      total += share;
      mixed +=
          share * state.partials[offset(first + part, state.padded_dim, column % state.head_dim)];
    }
    return mixed / total;
  });
}

}  // namespace

void store_heads(const Product& qkv, const Rotation& rotation, const AttentionState& state) {
  const dim3 grid(state.row_count, divide_up(state.heads + 2 * state.kv_heads, kLoneWarps));
  launch(store_heads_kernel, grid, kLoneThreads, qkv, rotation, state);
}

void attend(const AttentionState& state, const AttentionTask* tasks, int count,
            const PageId* pages) {
  const dim3 grid(divide_up(count, kLoneWarps), state.kv_heads,
                  divide_up(state.padded_dim, kWarpDims));
  launch(attend_kernel, grid, kLoneThreads, state, tasks, count, pages);
}

void merge_parts(const AttentionState& state, const PackedRows& out) {
  launch(merge_parts_kernel, dim3(state.row_count), threads_for(out.width), state, out);
}

}  // namespace corral::engine::cuda
