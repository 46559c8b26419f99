// Adds B x A x input to a product's raw sums, so the kernels that read those know of no adapters.
#include "inference/engine/cuda/product_tiles.cuh"

namespace corral::engine::cuda {
namespace {

static_assert(kRankMultiple % kRunColumns == 0 && kAdapterBatch % kTileTokens == 0);
constexpr int kAdapterTiles = kAdapterBatch / kTileTokens;

// A spare token repeats the batch's first.
__device__ int row_in_batch(const AdapterState& state, const AdapterBatch& batch, int token) {
  return state.rows[batch.first + (token < batch.count ? token : 0)];
}

// Multiplies by A. The grid's x is the batch, and its y a tile of the ranks.
template <typename Input>
__global__ void __launch_bounds__(kProductThreads, 2)
    reduce_inputs_kernel(AdapterState state, int matrix, PackedRows in) {
  await_earlier_kernels();
  const AdapterBatch batch = state.batches[block_x()];
  if (batch.count == 0) return;
  const Factors factors = batch.factors[matrix];
  const int first = block_y() * kTileOutputs;
  if (first >= factors.ranks) return;
  const auto row_of = [&](int token) { return row_in_batch(state, batch, token); };
  multiply_in_block<Bfloat16Run, kAdapterTiles, Input>(
      {Quantization::kNone, in.stride, in.stride, factors.values}, first, in, row_of,
      [&](int token, int rank, float sum) {
        if (token >= batch.count) return;
        state.reduced[offset(row_of(token), state.reduced_stride, first + rank)] = narrow(sum);
      });
}

// Multiplies by B, with a warp for each tile of the outputs. The grid's x is the batch.
template <bool kIsFp8>
__global__ void __launch_bounds__(kLoneThreads)
    add_changes_kernel(AdapterState state, int matrix, RawSums sums) {
  await_earlier_kernels();
  const AdapterBatch batch = state.batches[block_x()];
  const int first = (block_y() * kLoneWarps + warp_index()) * kTileOutputs;
  if (batch.count == 0 || first >= sums.stride) return;
  const Factors factors = batch.factors[matrix];
  if (factors.ranks == 0) return;
  const FactorTile tile = factors.tiles[first / kTileOutputs];
  if (tile.ranks == 0) return;
  const auto row_of = [&](int token) { return row_in_batch(state, batch, token); };
  multiply_in_warp<Bfloat16Run, kAdapterTiles>(
      {Quantization::kNone, tile.ranks, tile.ranks, factors.values + tile.first_value}, 0,
      {Quantization::kNone, tile.ranks, state.reduced_stride, state.reduced + tile.first_rank},
      row_of, [&](int token, int output, float change) {
        // The padding's outputs have no change, and a scale of 0.
        if (token >= batch.count || change == 0) return;
        const std::size_t at = offset(row_of(token), sums.stride, first + output);
        if constexpr (kIsFp8) {
          // Like the sum, the change already lacks its token's scale.
          Bfloat16& sum = static_cast<Bfloat16*>(sums.values)[at];
          sum = narrow(widen(sum) + change / sums.output_scales[first + output]);
        } else {
          static_cast<float*>(sums.values)[at] += change;
        }
      });
}

}  // namespace

void add_changes(const AdapterState& state, int matrix, const PackedRows& in, const RawSums& sums) {
  const dim3 ranks(state.batch_count, state.reduced_stride / kTileOutputs);
  const dim3 outputs(state.batch_count, divide_up(sums.stride / kTileOutputs, kLoneWarps));
  if (in.quantization == Quantization::kFp8) {
    launch<reduce_inputs_kernel<Fp8Input>>(ranks, kProductThreads, state, matrix, in);
    launch<add_changes_kernel<true>>(outputs, kLoneThreads, state, matrix, sums);
  } else {
    launch<reduce_inputs_kernel<Bfloat16Input>>(ranks, kProductThreads, state, matrix, in);
    launch<add_changes_kernel<false>>(outputs, kLoneThreads, state, matrix, sums);
  }
}

}  // namespace corral::engine::cuda
