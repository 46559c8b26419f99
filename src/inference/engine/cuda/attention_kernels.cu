// Attention over the paged cache, on tensor cores. Scores are in powers of two.
#include "inference/engine/cuda/attention_layout.cuh"
#include "inference/engine/cuda/held_row.cuh"
#include "inference/engine/cuda/product_outputs.cuh"

namespace corral::engine::cuda {
namespace {

static_assert(kTaskQueries == 16, "a quad has two queries");
static_assert(kTaskMultiple % kLoneWarps == 0);

// A lane's share of its quad's two queries, over the pages so far. It scores eight keys of each
// page, and mixes two of every eight dimensions in a slice of kDims. kIsPlain promises that there
// is no window and no cap.
template <int kDims, bool kIsPlain>
class RunningQueries {
 public:
  __device__ RunningQueries(const AttentionState& state, const AttentionTask& task, int kv_head)
      : state_(state), kv_head_(kv_head) {
#pragma unroll
    for (int q = 0; q < 2; ++q) {
      const int wanted = quad_index() + 8 * q;
      is_spare_[q] = wanted >= task.queries;
      query_[q] = task.first_query + (is_spare_[q] ? 0 : wanted);
      row_[q] = state.rows[query_[q] / group_size(state)];
    }
  }

  __device__ __forceinline__ void read_queries(int first_dim) {
#pragma unroll
    for (int i = 0; i < 2 * kDimTiles; ++i) {
      const int dim = first_dim + i / 2 * kTileColumns + first_column();
      queries_[i / 2][i % 2] = load<NarrowOctet>(query_at(state_, kv_head_, query_[i % 2]) + dim);
    }
  }

  // The page's first key is at position `first`. Its slots from `count` on may hold even NaN.
  __device__ __forceinline__ void add_page(const Bfloat16* page, int first, int count) {
    float scores[kKeyTiles][4] = {};
    score_keys(page, 0, scores);
    for (int dim = kDims; dim < state_.padded_dim; dim += kDims) {
      read_queries(dim);
      score_keys(page, dim, scores);
      if (dim + kDims == state_.padded_dim) read_queries(0);
    }
    const NarrowOctet shares[2] = {weigh(0, scores, first), weigh(1, scores, first)};
    mix_values(page, count, shares);
  }

  __device__ __forceinline__ void write(int part) const {
#pragma unroll
    for (int q = 0; q < 2; ++q) {
      const float total = reduce_lanes<4>(total_[q], Sum());
      if (is_spare_[q]) continue;
      const int head = kv_head_ * group_size(state_) + query_[q] % group_size(state_);
      const std::size_t index = part_index(state_, row_[q], part, head);
      const int dim = block_y() * kDims + 2 * index_in_quad();
      if (dim == 0) state_.log_totals[index] = top_[q] + log2f(total);
      const float inverse = kIsPlain || total != 0 ? 1 / total : 0.0F;
#pragma unroll
      for (int i = 0; i < kDims / 8; ++i) {
        store(state_.partials + offset(index, state_.padded_dim, dim + 8 * i),
              Chunk<float, 2>{mixed_[i][2 * q] * inverse, mixed_[i][2 * q + 1] * inverse});
      }
    }
  }

 private:
  static constexpr int kDimTiles = kDims / kTileColumns;
  static constexpr int kKeyTiles = kPageTokens / 8;
  // A window can hide a query's first page, or its whole part, which then has a total of 0.
  static constexpr float kNoScore = kIsPlain ? -INFINITY : -1e30F;

  __device__ static int first_column() { return index_in_quad() * kOctet; }

  // The tiles take the keys in such an order that a lane's scores are for eight neighbours.
  __device__ __forceinline__ void score_keys(const Bfloat16* page, int first_dim,
                                             float (&scores)[kKeyTiles][4]) const {
    const Bfloat16* own =
        page + key_index(quad_index() / 2 * kOctet + quad_index() % 2, first_dim) + first_column();
#pragma unroll
    for (int i = 0; i < kDimTiles; ++i) {
#pragma unroll
      for (int tile = 0; tile < kKeyTiles; ++tile) {
        multiply_tile(scores[tile], queries_[i][0], queries_[i][1],
                      load<NarrowOctet>(own + key_index(2 * tile, i * kTileColumns)));
      }
    }
  }

  // Gives the keys' weights, after making all that came before relative to the new top score.
  __device__ __forceinline__ NarrowOctet weigh(int q, const float (&scores)[kKeyTiles][4],
                                               int first) {
    constexpr float kLog2OfE = 1.442695041F;
    const float scale = kLog2OfE * state_.scale;
    const float cap = kLog2OfE * state_.cap;
    const int last_seen = row_[q].position - first - first_column();
    Octet shares;
    float top = top_[q];
#pragma unroll
    for (int i = 0; i < kOctet; ++i) {
      float score = scores[i / 2][2 * q + i % 2] * scale;
      if (!kIsPlain && cap > 0) score = cap * tanhf(__fdividef(score, cap));
      const bool is_too_old = !kIsPlain && state_.window > 0 && last_seen - i >= state_.window;
      shares.at[i] = i <= last_seen && !is_too_old ? score : -INFINITY;
      top = fmaxf(top, shares.at[i]);
    }
    top = reduce_lanes<4>(top, Max());
    const float shrink = exp2f(top_[q] - top);
    top_[q] = top;
    total_[q] *= shrink;
#pragma unroll
    for (float& share : shares.at) total_[q] += share = exp2f(share - top);
#pragma unroll
    for (auto& mixed : mixed_) {
      mixed[2 * q] *= shrink;
      mixed[2 * q + 1] *= shrink;
    }
    return narrow(shares);
  }

  __device__ __forceinline__ void mix_values(const Bfloat16* page, int count,
                                             const NarrowOctet (&shares)[2]) {
    NarrowOctet written;
#pragma unroll
    for (int i = 0; i < kOctet / 2; ++i) {
      const int left = count - first_column() - 2 * i;
      written.at[i] = left >= 2 ? ~0U : left == 1 ? 0xffffU : 0;
    }
    const Bfloat16* own =
        page + value_index(state_, first_column(), block_y() * kDims + quad_index());
#pragma unroll
    for (int tile = 0; tile < kDims / 8; ++tile) {
      auto values = load<NarrowOctet>(own + offset(tile, std::size_t{8} * kPageTokens));
#pragma unroll
      for (int i = 0; i < kOctet / 2; ++i) values.at[i] &= written.at[i];
      multiply_tile(mixed_[tile], shares[0], shares[1], values);
    }
  }

  const AttentionState& state_;
  int kv_head_;
  bool is_spare_[2];  // a task with few queries repeats its first
  int query_[2];
  Row row_[2];
  NarrowOctet queries_[kDimTiles][2];
  float top_[2] = {kNoScore, kNoScore};  // the highest score; the two below are relative to it
  float total_[2] = {};                  // of this lane's keys alone
  float mixed_[kDims / 8][4] = {};
};

// A warp for each task and key-value head. The grid's y is the slice of a head wider than kDims.
template <int kDims, bool kIsPlain>
__global__ void __launch_bounds__(kLoneThreads, 2)
    attend_kernel(AttentionState state, const AttentionTask* tasks, const PageId* pages) {
  const int kv_head = block_x() % state.kv_heads;
  const AttentionTask task = tasks[block_x() / state.kv_heads * kLoneWarps + warp_index()];
  if (task.queries == 0) return await_earlier_kernels();
  const auto fetch_page = [&](int first) {
    const Bfloat16* page = keys_of(state, pages[task.page_table + first / kPageTokens], kv_head);
    constexpr int kBytesPerDim = sizeof(Bfloat16) * 2 * kPageTokens;
    if (lane_index() == 0) prefetch(page, kBytesPerDim * state.padded_dim);
    return page;
  };
  const Bfloat16* next = fetch_page(task.first_key);
  RunningQueries<kDims, kIsPlain> running(state, task, kv_head);
  await_earlier_kernels();

  running.read_queries(0);
  for (int first = task.first_key; first < task.end_key; first += kPageTokens) {
    const Bfloat16* page = next;
    if (first + kPageTokens < task.end_key) next = fetch_page(first + kPageTokens);
    running.add_page(page, first, task.end_key - first);
  }
  running.write(task.part);
}

// kCount neighbours in one head. The parts count by their shares of the whole softmax. The first
// has the row's own key, so its total is never 0.
template <int kCount>
__device__ Chunk<float, kCount> merged(const AttentionState& state, const Row& row, int column) {
  Chunk<float, kCount> mixed{};
  float top = -INFINITY;
  float total = 0;
#pragma unroll 3
  for (int part = 0; part < row.parts; ++part) {
    const std::size_t index = part_index(state, row, part, column / state.head_dim);
    const auto values = load<Chunk<float, kCount>>(
        state.partials + offset(index, state.padded_dim, column % state.head_dim));
    const float higher = fmaxf(top, state.log_totals[index]);
    const float shrink = exp2f(top - higher);
    const float share = exp2f(state.log_totals[index] - higher);
    top = higher;
    total = total * shrink + share;
#pragma unroll
    for (int i = 0; i < kCount; ++i) mixed.at[i] = mixed.at[i] * shrink + share * values.at[i];
  }
  const float inverse = 1 / total;
#pragma unroll
  for (float& value : mixed.at) value *= inverse;
  return mixed;
}

template <int kHeld, bool kIsGated>
__global__ void __launch_bounds__(kMostThreads)
    merge_parts_kernel(AttentionState state, Product qkv, PackedRows out) {
  const Row row = state.rows[block_x()];
  await_earlier_kernels();
  HeldRow<kHeld> mixed(out.width, [&](int column) {
    if (state.head_dim % kOctet == 0) return merged<kOctet>(state, row, column);
    Octet values;
#pragma unroll
    for (int i = 0; i < kOctet; ++i) {
      values.at[i] = merged<1>(state, row, column + i < out.width ? column + i : 0).at[0];
    }
    return values;
  });
  if constexpr (kIsGated) {
    mixed.for_octets([&](Octet& values, int column) {
#pragma unroll
      for (int i = 0; i < kOctet; ++i) {
        const int own = column + i < out.width ? column + i : 0;
        const int gate = own + (own / state.head_dim + 1) * state.head_dim;
        values.at[i] *= sigmoid(output_at(qkv, block_x(), gate));
      }
    });
  }
  mixed.pack(out, block_x());
}

template <int kDims>
void start_attention(const AttentionState& state, const AttentionTask* tasks, int count,
                     const PageId* pages) {
  const dim3 grid(count / kLoneWarps * state.kv_heads, state.padded_dim / kDims);
  if (state.window == 0 && state.cap == 0) {
    launch<attend_kernel<kDims, true>>(grid, kLoneThreads, state, tasks, pages);
  } else {
    launch<attend_kernel<kDims, false>>(grid, kLoneThreads, state, tasks, pages);
  }
}

}  // namespace

void attend(const AttentionState& state, const AttentionTask* tasks, int count,
            const PageId* pages) {
  constexpr int kWide = 2 * kHeadMultiple;
  const auto start =
      state.padded_dim % kWide == 0 ? start_attention<kWide> : start_attention<kHeadMultiple>;
  start(state, tasks, count, pages);
}

void merge_parts(const AttentionState& state, const Product& qkv, const PackedRows& out) {
  with_block_for(out, [&](auto held, int threads) {
    if (state.is_gated) {
      launch<merge_parts_kernel<held(), true>>(dim3(state.row_count), threads, state, qkv, out);
    } else {
      launch<merge_parts_kernel<held(), false>>(dim3(state.row_count), threads, state, qkv, out);
    }
  });
}

}  // namespace corral::engine::cuda
