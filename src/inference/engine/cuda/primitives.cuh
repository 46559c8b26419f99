// What the kernels are built from. A block is always whole warps, along x alone.
#pragma once

#include <cuda_bf16.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "inference/engine/cuda/device.h"
#include "inference/engine/cuda/instructions.cuh"
#include "inference/engine/cuda/kernels.h"

namespace corral::engine::cuda {

inline constexpr int kLanes = 32;
inline constexpr int kMostThreads = 1024;
// In a block of a kernel whose warps each work alone.
inline constexpr int kLoneWarps = 4;
inline constexpr int kLoneThreads = kLoneWarps * kLanes;

template <auto kKernel, typename... Arguments>
void launch(dim3 grid, int threads, const Arguments&... arguments) {
  // Only if await_earlier_kernels does wait, which depends on the build as well as on the chip.
  static const bool may_start_early = [] {
    cudaFuncAttributes compiled{};
    require_success(cudaFuncGetAttributes(&compiled, kKernel), "load a kernel");
    return compiled.ptxVersion >= 90;
  }();
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config{};
  config.gridDim = grid;
  config.blockDim = dim3(threads);
  config.stream = cudaStreamPerThread;
  config.attrs = &early;
  config.numAttrs = may_start_early ? 1 : 0;
  require_success(cudaLaunchKernelEx(&config, kKernel, arguments...), "start a kernel");
}

// For a block that works along one row.
inline int threads_for(int width) {
  return std::min(round_up(divide_up(width, 2), kLanes), kMostThreads);
}

__device__ inline int block_x() { return static_cast<int>(blockIdx.x); }
__device__ inline int block_y() { return static_cast<int>(blockIdx.y); }
__device__ inline int thread_index() { return static_cast<int>(threadIdx.x); }
__device__ inline int thread_count() { return static_cast<int>(blockDim.x); }
__device__ inline int lane_index() { return static_cast<int>(threadIdx.x % kLanes); }
__device__ inline int warp_index() { return static_cast<int>(threadIdx.x / kLanes); }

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

// Neighbours that are read or written together. Their address must be aligned as this is.
template <typename T, int kCount>
struct alignas(sizeof(T) * kCount < 16 ? sizeof(T) * kCount : 16) Chunk {
  T at[kCount];
};

template <typename Whole>
__device__ Whole load(const void* first) {
  return *static_cast<const Whole*>(first);
}

template <typename Whole>
__device__ void store(void* first, const Whole& whole) {
  *static_cast<Whole*>(first) = whole;
}

// Eight neighbouring columns, which as bfloat16 are the most that one instruction reads.
inline constexpr int kOctet = 8;
using Octet = Chunk<float, kOctet>;
using NarrowOctet = Chunk<unsigned, kOctet / 2>;

__device__ inline Octet widen(const NarrowOctet& pairs) {
  Octet values;
#pragma unroll
  for (int i = 0; i < kOctet; ++i) {
    values.at[i] = __uint_as_float(i % 2 == 0 ? pairs.at[i / 2] << 16 : pairs.at[i / 2] & ~0xffffU);
  }
  return values;
}

__device__ inline NarrowOctet narrow(const Octet& values) {
  NarrowOctet pairs;
#pragma unroll
  for (int i = 0; i < kOctet; i += 2) pairs.at[i / 2] = narrow_pair(values.at[i], values.at[i + 1]);
  return pairs;
}

__device__ inline void add_octet(Octet& sums, const Octet& more, float scale = 1) {
#pragma unroll
  for (int i = 0; i < kOctet; ++i) sums.at[i] += scale * more.at[i];
}

__device__ inline float sigmoid(float x) { return 1 / (1 + expf(-x)); }

// On tensor cores, a warp is eight quads of four lanes.
__device__ inline int quad_index() { return lane_index() / 4; }
__device__ inline int index_in_quad() { return lane_index() % 4; }

// Multiplies 16 rows by 8 rows, each of 32 columns. Quad q holds rows q and q + 8 of the first as
// `upper` and `lower`, and row q of the second. A lane may hold any 8 columns, if they are the same
// in all three and in each quad. Lane i of the quad adds to `sums` the products with the second's
// rows 2i and 2i + 1: those of `upper`, then those of `lower`.
__device__ inline void multiply_tile(float (&sums)[4], const NarrowOctet& upper,
                                     const NarrowOctet& lower, const NarrowOctet& second) {
#pragma unroll
  for (int i = 0; i < kOctet / 2; i += 2) {
    multiply_fragments(sums, {upper.at[i], lower.at[i], upper.at[i + 1], lower.at[i + 1]},
                       {second.at[i], second.at[i + 1]});
  }
}

// Each of these has a `neutral` value, which changes nothing when it is combined with `member`.
struct Sum {
  template <typename T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
  template <typename T>
  __device__ static T neutral(T /*member*/) {
    return 0;
  }
};

struct Max {
  template <typename T>
  __device__ T operator()(T a, T b) const {
    return a < b ? b : a;
  }
  template <typename T>
  __device__ static T neutral(T member) {
    return member;
  }
};

// Over each run of kSpan lanes. Every lane must call it, and gets its run's result.
template <int kSpan = kLanes, typename T, typename Combine>
__device__ T reduce_lanes(T value, Combine combine) {
#pragma unroll
  for (int distance = kSpan / 2; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(0xffffffffU, value, distance));
  }
  return value;
}

// Every thread must call it, and gets the very same result. It is a barrier too.
template <typename T, typename Combine>
__device__ T reduce_block(T value, Combine combine) {
  __shared__ T of_warps[kMostThreads / kLanes];
  value = reduce_lanes(value, combine);
  if (lane_index() == 0) of_warps[warp_index()] = value;
  __syncthreads();
  const bool has_warp = lane_index() < thread_count() / kLanes;
  value = has_warp ? of_warps[lane_index()] : Combine::neutral(of_warps[0]);
  __syncthreads();  // before the next call overwrites them
  return reduce_lanes(value, combine);
}

}  // namespace corral::engine::cuda
