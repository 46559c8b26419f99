// Packing weights, and the int8 product, which cuBLASLt lacks.
#include "inference/engine/cuda/held_row.cuh"
#include "inference/engine/cuda/product_tiles.cuh"

namespace corral::engine::cuda {
namespace {

template <int kHeld>
__global__ void __launch_bounds__(kMostThreads)
    pack_floats_kernel(const float* values, int stride, PackedRows out) {
  await_earlier_kernels();
  const float* row = values + offset(block_x(), stride);
  HeldRow<kHeld>(out.width, [&](int column) {
    Octet read;
#pragma unroll
    for (int i = 0; i < kOctet; ++i) read.at[i] = column + i < out.width ? row[column + i] : 0.0F;
    return read;
  }).pack(out, block_x());
}

__global__ void __launch_bounds__(kMostThreads) widen_int8_kernel(PackedRows in, PackedRows out) {
  await_earlier_kernels();
  for (int i = thread_index() * kRunColumns; i < in.width; i += thread_count() * kRunColumns) {
    const auto run = Int8Run::at(in, block_x(), i);
    Bfloat16* to = static_cast<Bfloat16*>(out.values) + offset(block_x(), out.stride, i);
    store(to, Chunk<NarrowOctet, kRunOctets>{run.octet(0), run.octet(1)});
  }
}

// A block makes kTileOutputs outputs for kTiles of tokens.
template <int kTiles>
__global__ void __launch_bounds__(kProductThreads, 2)
    multiply_int8_kernel(PackedRows weights, int outputs, PackedRows in, int tokens, float* sums) {
  await_earlier_kernels();
  const int first_token = block_y() * kTiles * kTileTokens;
  multiply_in_block<Int8Run, kTiles>(
      weights, block_x() * kTileOutputs, in,
      [&](int token) { return first_token + token < tokens ? first_token + token : 0; },
      [&](int token, int output, float sum) {
        if (first_token + token >= tokens) return;
        sums[offset(first_token + token, outputs, block_x() * kTileOutputs + output)] = sum;
      });
}

template <int kTiles>
void start_int8_product(const PackedRows& weights, int outputs, const PackedRows& in, int tokens,
                        float* sums) {
  const dim3 grid(outputs / kTileOutputs, divide_up(tokens, kTiles * kTileTokens));
  launch<multiply_int8_kernel<kTiles>>(grid, kProductThreads, weights, outputs, in, tokens, sums);
}

}  // namespace

void pack_floats(const float* values, int stride, int rows, const PackedRows& out) {
  with_block_for(out, [&](auto held, int threads) {
    launch<pack_floats_kernel<held()>>(dim3(rows), threads, values, stride, out);
  });
}

void widen_int8(const PackedRows& in, int rows, const PackedRows& out) {
  launch<widen_int8_kernel>(dim3(rows), threads_for(in.width / kOctet), in, out);
}

void multiply_int8(const PackedRows& weights, int outputs, const PackedRows& in, int tokens,
                   float* sums) {
  const auto start = tokens <= kTileTokens       ? start_int8_product<1>
                     : tokens <= 2 * kTileTokens ? start_int8_product<2>
                                                 : start_int8_product<4>;
  start(weights, outputs, in, tokens, sums);
}

}  // namespace corral::engine::cuda
