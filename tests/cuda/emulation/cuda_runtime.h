// For tests only: as much of CUDA as src/engine/cuda uses, on the host, so that an ordinary
// compiler builds those sources and they run with no GPU. It proves nothing about a real card.
//
// CUDA_VISIBLE_DEVICES picks the card. If it has "ampere" in it there is no FP8, with "faulty" the
// products are wrong, and with "-1" there is no card.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <functional>
#include <type_traits>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __shared__ static  // one block runs at a time

struct dim3 {
  dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1)
      : x(width), y(height), z(depth) {}
  unsigned x, y, z;
};
inline dim3 threadIdx, blockIdx, blockDim;

enum cudaError_t {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorInvalidConfiguration,
  cudaErrorNoDevice,
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
using cudaStream_t = struct Stream*;

struct cudaDeviceProp {
  const char* name;
  int major, minor;
};

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
};

const char* cudaGetErrorString(cudaError_t status);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaMemGetInfo(std::size_t* free_bytes, std::size_t* total_bytes);
// Fills the memory with NaN, so that reading what was never written shows.
cudaError_t cudaMalloc(void** memory, std::size_t bytes);
cudaError_t cudaFree(void* memory);
cudaError_t cudaMemset(void* memory, int value, std::size_t bytes);
cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind);

namespace emulation {

bool card_is(const char* word);
// Whether all of it lies in one allocation.
bool is_on_device(const void* memory, std::size_t bytes);

// Ends the program if some threads wait at a barrier that others of their warp or block do not.
cudaError_t run_grid(dim3 grid, dim3 block, const std::function<void()>& thread);

using Word = std::array<std::byte, 8>;
Word exchange_in_warp(unsigned mask, Word own, int lane_xor);

template <typename T>
bool can_reach_device(const T& argument) {
  if constexpr (std::is_pointer_v<T>) {
    return argument == nullptr || is_on_device(argument, 1);
  } else {
    return std::is_trivially_copyable_v<T>;
  }
}

}  // namespace emulation

template <typename... Parameters, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               const Arguments&... arguments) {
  if (!(emulation::can_reach_device(arguments) && ...)) return cudaErrorInvalidValue;
  return emulation::run_grid(config->gridDim, config->blockDim, [&] { kernel(arguments...); });
}

void __syncthreads();
void __syncwarp();

template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int lane_xor) {
  emulation::Word word{};
  std::memcpy(word.data(), &value, sizeof value);
  word = emulation::exchange_in_warp(mask, word, lane_xor);
  std::memcpy(&value, word.data(), sizeof value);
  return value;
}

inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline float rsqrtf(float value) noexcept { return 1 / __builtin_sqrtf(value); }
