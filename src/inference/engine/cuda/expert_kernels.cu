// Mixtures of experts: choosing them, grouping the rows by expert, the products, and their sum.
#include "inference/engine/cuda/held_row.cuh"
#include "inference/engine/cuda/product_outputs.cuh"
#include "inference/engine/cuda/product_tiles.cuh"

namespace corral::engine::cuda {
namespace {

static_assert(kMostExperts <= kMostThreads);
static_assert(kLightBatch % kTileTokens == 0 && kHeavyBatch % kTileTokens == 0);

// How many of the merits beat that one, with ties going to the lower index. None may be NaN, so
// each has a rank of its own.
__device__ int rank_among(const float* merits, int count, int index) {
  const float own = merits[index];
  int rank = 0;
  for (int i = 0; i < count; ++i) rank += merits[i] > own || (merits[i] == own && i < index);
  return rank;
}

__device__ float sum_of_best_two(const float* merits, int count) {
  float best = -INFINITY;
  float second = -INFINITY;
  for (int i = 0; i < count; ++i) {
    second = fmaxf(second, fminf(best, merits[i]));
    best = fmaxf(best, merits[i]);
  }
  return best + second;
}

// A block for each row, and a thread for each expert.
__global__ void __launch_bounds__(kMostThreads)
    route_kernel(Product logits, const float* bias, const float* scales, Routing routing) {
  __shared__ float merits[kMostExperts];
  __shared__ float group_merits[kMostExperts];
  await_earlier_kernels();
  const ExpertsSpec& spec = routing.spec;
  const bool is_spare = thread_index() >= spec.count;
  const int expert = is_spare ? 0 : thread_index();
  const float logit = output_at(logits, block_x(), expert);
  float score = sigmoid(logit * spec.logit_scale);
  if (!spec.sigmoid) {
    score = expf((logit - reduce_block(logit, Max())) * spec.logit_scale);
    score /= reduce_block(is_spare ? 0.0F : score, Sum());
  }
  // fmaxf drops a NaN, which still reaches the output through the weight.
  merits[thread_index()] = fmaxf(score + (bias != nullptr ? bias[expert] : 0.0F), -INFINITY);
  __syncthreads();

  if (spec.chosen_groups < spec.groups) {
    const int size = spec.count / spec.groups;
    if (thread_index() < spec.groups) {
      group_merits[thread_index()] = sum_of_best_two(merits + offset(thread_index(), size), size);
    }
    __syncthreads();
    if (rank_among(group_merits, spec.groups, expert / size) >= spec.chosen_groups) {
      merits[thread_index()] = -INFINITY;
    }
    __syncthreads();
  }

  const int rank = rank_among(merits, spec.count, expert);
  const bool is_chosen = !is_spare && rank < spec.chosen;
  const float total = reduce_block(is_chosen ? score : 0.0F, Sum()) + 1e-20F;
  if (!is_chosen) return;
  const float weight = score / (spec.normalized ? total : 1.0F) * spec.scale;
  routing.routes[offset(block_x(), spec.chosen, rank)] = {
      expert, scales != nullptr ? weight * scales[expert] : weight};
}

// A counting sort by one block, with a thread for each expert. The order of an expert's visits
// varies from run to run, but no sum depends on its place in a batch.
__global__ void __launch_bounds__(kMostThreads)
    group_visits_kernel(Routing routing, int visit_count, int batch_size, int batch_count) {
  __shared__ int counts[kMostExperts];
  __shared__ int next[kMostExperts];
  await_earlier_kernels();
  const int expert = thread_index();
  counts[expert] = 0;
  __syncthreads();
  for (int visit = thread_index(); visit < visit_count; visit += thread_count()) {
    atomicAdd(&counts[routing.routes[visit].expert], 1);
  }
  __syncthreads();

  // The batch size is a power of two.
  const int shift = __popc(batch_size - 1);
  int first = 0;
  int batch = 0;
  int used_batches = 0;
  for (int i = 0; i < routing.spec.count; ++i) {
    const int batches = (counts[i] + batch_size - 1) >> shift;
    first += i < expert ? counts[i] : 0;
    batch += i < expert ? batches : 0;
    used_batches += batches;
  }
  next[expert] = first;
  for (int done = 0; done < counts[expert]; done += batch_size) {
    const int left = counts[expert] - done;
    routing.batches[batch++] = {expert, first + done, left < batch_size ? left : batch_size};
  }
  for (int i = used_batches + thread_index(); i < batch_count; i += thread_count()) {
    routing.batches[i] = {};
  }
  __syncthreads();
  for (int visit = thread_index(); visit < visit_count; visit += thread_count()) {
    routing.visits[atomicAdd(&next[routing.routes[visit].expert], 1)] = visit;
  }
}

// The grid's x is the batch, so that batches of one expert find its weights in the L2 cache. A
// light step waits for the weights, so a block's warps divide the columns of kTileOutputs outputs.
// In a heavy one each warp has that many outputs of its own, and they share the inputs.
template <typename Run, int kBatch>
__global__ void __launch_bounds__(kProductThreads, 2)
    multiply_experts_kernel(PackedRows weights, int outputs, PackedRows in, int visits_per_row,
                            Routing routing, float* sums) {
  constexpr bool kIsLight = kBatch == kLightBatch;
  await_earlier_kernels();
  const ExpertBatch batch = routing.batches[block_x()];
  const int first =
      (kIsLight ? block_y() : block_y() * kProductWarps + warp_index()) * kTileOutputs;
  if (batch.count == 0 || first >= outputs) return;
  const int* visits = routing.visits + batch.first;
  const int first_row = batch.expert * outputs + first;
  const auto row_of = [&](int token) {
    return visits[token < batch.count ? token : 0] / visits_per_row;
  };
  const auto write = [&](int token, int output, float sum) {
    if (token >= batch.count) return;
    if constexpr (std::is_same_v<Run, Fp8Run>) sum *= weights.row_scales[first_row + output];
    sums[offset(visits[token], outputs, first + output)] = sum;
  };
  if constexpr (kIsLight) {
    multiply_in_block<Run, kBatch / kTileTokens>(weights, first_row, in, row_of, write);
  } else {
    multiply_in_warp<Run, kBatch / kTileTokens>(weights, first_row, in, row_of, write);
  }
}

template <typename Run>
void start_experts(const PackedRows& weights, int outputs, const PackedRows& in, int visits_per_row,
                   const Routing& routing, float* sums) {
  const int tiles = outputs / kTileOutputs;
  if (routing.batch_size() == kLightBatch) {
    launch<multiply_experts_kernel<Run, kLightBatch>>(dim3(routing.batch_count(), tiles),
                                                      kProductThreads, weights, outputs, in,
                                                      visits_per_row, routing, sums);
  } else {
    launch<multiply_experts_kernel<Run, kHeavyBatch>>(
        dim3(routing.batch_count(), divide_up(tiles, kProductWarps)), kProductThreads, weights,
        outputs, in, visits_per_row, routing, sums);
  }
}

// Every thread must call it.
__device__ float share_of(const DenseBranch& dense) {
  if (dense.gate.values == nullptr) return 1;
  const auto* gate = static_cast<const Bfloat16*>(dense.gate.values);
  const auto* in =
      static_cast<const Bfloat16*>(dense.in.values) + offset(block_x(), dense.in.stride);
  float sum = 0;
  for (int i = thread_index(); i < dense.in.width; i += thread_count()) {
    sum += widen(gate[i]) * widen(in[i]);
  }
  return sigmoid(reduce_block(sum, Sum()));
}

// A block for each row. A thread has the same columns of both branches.
template <int kHeld>
__global__ void __launch_bounds__(kMostThreads)
    mix_experts_kernel(const float* sums, Routing routing, NormWeights norm, DenseBranch dense,
                       Residual out) {
  await_earlier_kernels();
  float* to = out.values + offset(block_x(), out.stride);
  HeldRow<kHeld> mixed(out.width, [&](int column) {
    Octet values{};
    for (int i = 0; i < routing.spec.chosen; ++i) {
      const std::size_t visit = offset(block_x(), routing.spec.chosen, i);
      add_octet(values, load<Octet>(sums + offset(visit, out.stride, column)),
                routing.routes[visit].weight);
    }
    return values;
  });
  if (norm.weight != nullptr) mixed.normalize(norm);
  mixed.for_octets([&](const Octet& values, int column) { store(to + column, values); });
  if (dense.product.sums == nullptr) return;

  const float share = share_of(dense);
  HeldRow<kHeld> beside(out.width, [&](int column) {
    Octet values = outputs_from(dense.product, block_x(), column);
#pragma unroll
    for (float& value : values.at) value *= share;
    return values;
  });
  if (dense.norm.weight != nullptr) beside.normalize(dense.norm);
  beside.for_octets([&](Octet& values, int column) {
    add_octet(values, load<Octet>(to + column));
    store(to + column, values);
  });
}

}  // namespace

void route_rows(const Product& logits, const float* bias, const float* scales,
                const Routing& routing) {
  static_assert(std::has_single_bit(unsigned{kLightBatch}) &&
                std::has_single_bit(unsigned{kHeavyBatch}));
  const int threads = round_up(routing.spec.count, kLanes);
  launch<route_kernel>(dim3(routing.rows), threads, logits, bias, scales, routing);
  launch<group_visits_kernel>(dim3(1), std::max(threads, threads_for(routing.visit_count())),
                              routing, routing.visit_count(), routing.batch_size(),
                              routing.batch_count());
}

void multiply_experts(const PackedRows& weights, int outputs, const PackedRows& in,
                      int visits_per_row, const Routing& routing, float* sums) {
  const auto start = weights.quantization == Quantization::kInt8  ? start_experts<Int8Run>
                     : weights.quantization == Quantization::kFp8 ? start_experts<Fp8Run>
                                                                  : start_experts<Bfloat16Run>;
  start(weights, outputs, in, visits_per_row, routing, sums);
}

void mix_experts(const float* sums, const Routing& routing, const NormWeights& norm,
                 const DenseBranch& dense, const Residual& out) {
  with_block_for(out, [&](auto held, int threads) {
    launch<mix_experts_kernel<held()>>(dim3(routing.rows), threads, sums, routing, norm, dense,
                                       out);
  });
}

}  // namespace corral::engine::cuda
