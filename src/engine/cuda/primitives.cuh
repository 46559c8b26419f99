// What the kernels are built from. A block is always whole warps, along x alone.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "engine/cuda/device.h"
#include "engine/cuda/kernels.h"

namespace corral::engine::cuda {

inline constexpr int kLanes = 32;
inline constexpr int kMostThreads = 1024;
// In a block of a kernel whose warps each work alone.
inline constexpr int kLoneWarps = 4;
inline constexpr int kLoneThreads = kLoneWarps * kLanes;

template <typename... Parameters, typename... Arguments>
void launch(void (*kernel)(Parameters...), dim3 grid, int threads, const Arguments&... arguments) {
  cudaLaunchConfig_t config{};
  config.gridDim = grid;
  config.blockDim = dim3(threads);
  require_success(cudaLaunchKernelEx(&config, kernel, arguments...), "start a kernel");
}

// For a block that works along one row.
inline int threads_for(int width) {
  return std::min(round_up(divide_up(width, 2), kLanes), kMostThreads);
}

__device__ inline int block_x() { return static_cast<int>(blockIdx.x); }
__device__ inline int block_y() { return static_cast<int>(blockIdx.y); }
__device__ inline int block_z() { return static_cast<int>(blockIdx.z); }
__device__ inline int thread_index() { return static_cast<int>(threadIdx.x); }
__device__ inline int thread_count() { return static_cast<int>(blockDim.x); }
__device__ inline int lane_index() { return thread_index() % kLanes; }
__device__ inline int warp_index() { return thread_index() / kLanes; }

// Matrices and the cache have more than 2^31 elements.
__device__ inline std::size_t offset(std::size_t row, std::size_t stride, std::size_t column = 0) {
  return row * stride + column;
}

__device__ inline float widen(Bfloat16 bits) {
  return __uint_as_float(static_cast<unsigned>(bits) << 16);
}
__device__ inline Bfloat16 narrow(float value) {
  return __bfloat16_as_ushort(__float2bfloat16_rn(value));
}

// Neighbours that are read together. Their address must be aligned as this is.
template <typename T, int kCount>
struct alignas(sizeof(T) * kCount < 16 ? sizeof(T) * kCount : 16) Chunk {
  T at[kCount];
};

template <int kCount, typename T>
__device__ Chunk<T, kCount> load_chunk(const T* first) {
  return *reinterpret_cast<const Chunk<T, kCount>*>(first);
}

struct Sum {
  template <typename T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};

struct Max {
  template <typename T>
  __device__ T operator()(T a, T b) const {
    return a < b ? b : a;
  }
};

// Every lane must call it, and gets the result.
template <typename T, typename Combine>
__device__ T reduce_warp(T value, Combine combine) {
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(0xffffffffU, value, distance));
  }
  return value;
}

// Every thread must call it, and gets the very same result. It is a barrier too.
template <typename T, typename Combine>
__device__ T reduce_block(T value, Combine combine) {
  __shared__ T of_warps[kMostThreads / kLanes];
  value = reduce_warp(value, combine);
  if (lane_index() == 0) of_warps[warp_index()] = value;
  __syncthreads();
  value = of_warps[0];
  for (int warp = 1; warp < thread_count() / kLanes; ++warp) value = combine(value, of_warps[warp]);
  __syncthreads();  // before the next call overwrites them
  return value;
}

__device__ inline float output_at(const Product& product, int token, int output) {
  float value = product.sums[offset(token, product.stride, output)];
  if (product.token_scales != nullptr) {
    value *= product.token_scales[token] * product.output_scales[output];
  }
  return product.bias != nullptr ? value + product.bias[output] : value;
}

// Of bfloat16 or int8 rows.
__device__ inline float weight_at(const PackedRows& rows, int row, int column) {
  const std::size_t at = offset(row, rows.stride, column);
  if (rows.precision != Precision::kInt8) return widen(static_cast<Bfloat16*>(rows.values)[at]);
  return static_cast<float>(static_cast<std::int8_t*>(rows.values)[at]) *
         widen(rows.group_scales[at / kInt8Group]);
}

// The whole block writes one row of bfloat16 or FP8. It may ask for a column's value twice.
template <typename Value>
__device__ void pack_row(const PackedRows& out, int row, Value value_at) {
  constexpr float kLargestFp8 = 448;
  const bool is_fp8 = out.precision == Precision::kFp8;
  float inverse_scale = 1;
  if (is_fp8) {
    float largest = 1e-20F;  // so that a row of zeros has a scale too
    for (int i = thread_index(); i < out.width; i += thread_count()) {
      largest = fmaxf(largest, fabsf(value_at(i)));
    }
    largest = reduce_block(largest, Max());
    inverse_scale = kLargestFp8 / largest;
    if (thread_index() == 0) out.row_scales[row] = largest / kLargestFp8;
  }
  for (int i = thread_index(); i < out.stride; i += thread_count()) {
    const float value = i < out.width ? value_at(i) * inverse_scale : 0.0F;
    const std::size_t at = offset(row, out.stride, i);
    if (is_fp8) {
      static_cast<std::uint8_t*>(out.values)[at] =
          __nv_cvt_float_to_fp8(value, __NV_SATFINITE, __NV_E4M3);
    } else {
      static_cast<Bfloat16*>(out.values)[at] = narrow(value);
    }
  }
}

}  // namespace corral::engine::cuda
