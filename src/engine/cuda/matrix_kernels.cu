// Packing weights, and the int8 product, which cuBLASLt lacks.
#include "engine/cuda/primitives.cuh"

namespace corral::engine::cuda {
namespace {

__global__ void __launch_bounds__(kMostThreads)
    pack_floats_kernel(const float* values, PackedRows out) {
  pack_row(out, block_x(), [&](int i) { return values[offset(block_x(), out.width, i)]; });
}

__global__ void __launch_bounds__(kMostThreads) widen_int8_kernel(PackedRows in, PackedRows out) {
  pack_row(out, block_x(), [&](int i) { return weight_at(in, block_x(), i); });
}

constexpr int kWarpOutputs = kOutputMultiple / kLoneWarps;
constexpr int kWarpTokens = 8;
constexpr int kLaneColumns = 8;
static_assert(kInt8Group % kLaneColumns == 0, "a lane's columns share a scale");

// A warp makes a few outputs for a few tokens. Its lanes divide the columns among them.
__global__ void __launch_bounds__(kLoneThreads)
    multiply_int8_kernel(PackedRows weights, int outputs, PackedRows in, int tokens, float* sums) {
  const int first_token = block_y() * kWarpTokens;
  const int first_output = block_x() * kOutputMultiple + warp_index() * kWarpOutputs;
  float own[kWarpTokens][kWarpOutputs] = {};
  for (int column = lane_index() * kLaneColumns; column < weights.width;
       column += kLanes * kLaneColumns) {
    float scaled[kWarpOutputs][kLaneColumns];
#pragma unroll
    for (int output = 0; output < kWarpOutputs; ++output) {
      const std::size_t at = offset(first_output + output, weights.stride, column);
      const auto chunk = load_chunk<kLaneColumns>(static_cast<std::int8_t*>(weights.values) + at);
      const float scale = widen(weights.group_scales[at / kInt8Group]);
#pragma unroll
      for (int i = 0; i < kLaneColumns; ++i) {
        scaled[output][i] = static_cast<float>(chunk.at[i]) * scale;
      }
    }
#pragma unroll
    for (int token = 0; token < kWarpTokens; ++token) {
      if (first_token + token >= tokens) continue;
      const auto chunk = load_chunk<kLaneColumns>(static_cast<Bfloat16*>(in.values) +
                                                  offset(first_token + token, in.stride, column));
#pragma unroll
      for (int output = 0; output < kWarpOutputs; ++output) {
#pragma unroll
        for (int i = 0; i < kLaneColumns; ++i) {
          own[token][output] += scaled[output][i] * widen(chunk.at[i]);
        }
      }
    }
  }
#pragma unroll
  for (int token = 0; token < kWarpTokens; ++token) {
    if (first_token + token >= tokens) continue;
#pragma unroll
    for (int output = 0; output < kWarpOutputs; ++output) {
      const float sum = reduce_warp(own[token][output], Sum());
      if (lane_index() == 0)
        sums[offset(first_token + token, outputs, first_output + output)] = sum;
    }
  }
}

}  // namespace

void pack_floats(const float* values, int rows, const PackedRows& out) {
  launch(pack_floats_kernel, dim3(rows), threads_for(out.width), values, out);
}

void widen_int8(const PackedRows& in, int rows, const PackedRows& out) {
  launch(widen_int8_kernel, dim3(rows), threads_for(out.width), in, out);
}

void multiply_int8(const PackedRows& weights, int outputs, const PackedRows& in, int tokens,
                   float* sums) {
  const dim3 grid(outputs / kOutputMultiple, divide_up(tokens, kWarpTokens));
  launch(multiply_int8_kernel, grid, kLoneThreads, weights, outputs, in, tokens, sums);
}

}  // namespace corral::engine::cuda
