// engine/sampler.cpp's rules, with a block for each draw. Nothing is sorted: a cut-off is found by
// bisection. Until the last pass, a thread touches only the ids that are its index plus a multiple
// of the block's size.
#include "engine/cuda/primitives.cuh"

namespace corral::engine::cuda {
namespace {

// Orders tokens as the host does: by value, and the lower id first among equals.
using Rank = unsigned long long;
constexpr int kIdBits = 24;
constexpr Rank kIdMask = (Rank{1} << kIdBits) - 1;

__device__ Rank rank_of(float value, int id) {
  const unsigned bits = __float_as_uint(value == 0 ? 0.0F : value);  // -0 equals 0
  const unsigned ordered = bits >> 31 != 0 ? ~bits : bits | 0x80000000U;
  return Rank{ordered} << kIdBits | (kIdMask - id);
}

__device__ TokenId likeliest_of(const float* values, int size) {
  Rank best = 0;
  for (int id = thread_index(); id < size; id += thread_count()) {
    best = Max()(best, rank_of(values[id], id));
  }
  return static_cast<TokenId>(kIdMask - (reduce_block(best, Max()) & kIdMask));
}

// The sum of `measure` over the values of rank `least` and above.
template <typename Measure>
__device__ auto held_from(Rank least, const float* values, int size, Measure measure) {
  decltype(measure(0.0F)) held = 0;
  for (int id = thread_index(); id < size; id += thread_count()) {
    if (rank_of(values[id], id) >= least) held += measure(values[id]);
  }
  return reduce_block(held, Sum());
}

// A rank from which the fewest tokens hold at least `wanted`.
template <typename Amount, typename Measure>
__device__ Rank cut_off(const float* values, int size, Amount wanted, Measure measure) {
  Rank cut = 0;
  for (int bit = 32 + kIdBits - 1; bit >= 0; --bit) {
    const Rank trial = cut | Rank{1} << bit;
    const Amount held = held_from(trial, values, size, measure);
    if (held >= wanted) cut = trial;
    if (held == wanted) break;
  }
  return cut;
}

__device__ float block_log_sum_exp(const float* logits, int size) {
  const float top = logits[likeliest_of(logits, size)];
  return top + logf(held_from(0, logits, size, [&](float logit) { return expf(logit - top); }));
}

// Turns logits into weights, which are 0 for the tokens that min-p, top-k or top-p drops.
__device__ void weigh_tokens(float* values, int size, float top, const SamplingParams& params) {
  const bool has_top_k = params.top_k > 0 && params.top_k < size;
  const Rank k_cut = has_top_k ? cut_off(values, size, params.top_k, [](float) { return 1; }) : 0;
  for (int id = thread_index(); id < size; id += thread_count()) {
    const float weight = relative_weight(values[id], top, params.temperature);
    values[id] = rank_of(values[id], id) >= k_cut && weight >= params.min_p ? weight : 0.0F;
  }
  if (params.top_p >= 1) return;
  const auto itself = [](float weight) { return static_cast<double>(weight); };
  const double wanted = params.top_p * held_from(0, values, size, itself);
  const Rank p_cut = cut_off(values, size, wanted, itself);
  for (int id = thread_index(); id < size; id += thread_count()) {
    if (rank_of(values[id], id) < p_cut) values[id] = 0;
  }
}

// The token in whose share `uniform` falls, going by id. Only thread 0 gets it.
__device__ TokenId pick_token(const float* weights, int size, double uniform, TokenId fallback) {
  __shared__ double of_runs[kMostThreads];
  const int run = (size + thread_count() - 1) / thread_count();
  double own = 0;
  for (int id = thread_index() * run; id < size && id < (thread_index() + 1) * run; ++id) {
    own += weights[id];
  }
  of_runs[thread_index()] = own;
  double left = uniform * reduce_block(own, Sum());
  if (thread_index() != 0) return fallback;
  int skipped = 0;
  while (skipped < thread_count() && left >= of_runs[skipped]) left -= of_runs[skipped++];
  for (int id = skipped * run; id < size; ++id) {
    left -= weights[id];
    if (left < 0) return id;
  }
  return fallback;
}

__global__ void __launch_bounds__(kMostThreads)
    draw_samples_kernel(Logits logits, const DeviceDraw* draws, const Penalty* penalties,
                        float* scratch, Sample* samples) {
  const DeviceDraw draw = draws[block_x()];
  const int size = logits.sampleable_ids;
  const float* raw = logits.values + offset(draw.row, logits.stride);
  const float log_total = block_log_sum_exp(raw, logits.vocab);

  float* values = scratch + offset(block_x(), size);
  for (int id = thread_index(); id < size; id += thread_count()) values[id] = raw[id];
  __syncthreads();
  for (int i = draw.first_penalty + thread_index(); i < draw.end_penalty; i += thread_count()) {
    values[penalties[i].id] -= penalties[i].amount;
  }
  __syncthreads();

  TokenId id = likeliest_of(values, size);
  if (!is_greedy(draw.params)) {
    const float top = values[id];
    __syncthreads();  // all have read it before it becomes a weight
    weigh_tokens(values, size, top, draw.params);
    __syncthreads();
    id = pick_token(values, size, draw.uniform, id);
  }
  if (thread_index() == 0) samples[block_x()] = {id, raw[id] - log_total};
}

}  // namespace

void draw_samples(const Logits& logits, const DeviceDraw* draws, int count,
                  const Penalty* penalties, float* scratch, Sample* samples) {
  launch(draw_samples_kernel, dim3(count), threads_for(logits.vocab), logits, draws, penalties,
         scratch, samples);
}

}  // namespace corral::engine::cuda
