// For tests only: as much of CUDA as src/inference/engine/cuda uses, on the host, so that an
// ordinary compiler builds those sources and they run with no GPU. It proves nothing about a real
// card.
//
// CUDA_VISIBLE_DEVICES picks the card. If it has "ampere" in it there is no FP8, with "faulty"
// cuBLASLt's products are wrong, and with "-1" there is no card.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <functional>
#include <type_traits>
#include <vector>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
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
inline constexpr cudaStream_t cudaStreamPerThread = nullptr;

struct float2 {
  float x, y;
};

struct cudaDeviceProp {
  const char* name;
  int major, minor;
};

struct cudaFuncAttributes {
  int ptxVersion;
};

enum cudaLaunchAttributeID { cudaLaunchAttributeProgrammaticStreamSerialization };
struct cudaLaunchAttribute {
  cudaLaunchAttributeID id;
  struct {
    int programmaticStreamSerializationAllowed;
  } val;
};

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  cudaStream_t stream;
  cudaLaunchAttribute* attrs;
  unsigned numAttrs;
};

// A graph is the calls that were made while it was captured, with the arguments that they had then.
using cudaGraph_t = std::vector<std::function<cudaError_t()>>*;
using cudaGraphExec_t = cudaGraph_t;
enum cudaStreamCaptureMode { cudaStreamCaptureModeThreadLocal };

const char* cudaGetErrorString(cudaError_t status);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaMemGetInfo(std::size_t* free_bytes, std::size_t* total_bytes);
// Fills the memory with NaN, so that reading what was never written shows.
cudaError_t cudaMalloc(void** memory, std::size_t bytes);
cudaError_t cudaFree(void* memory);
cudaError_t cudaMemset(void* memory, int value, std::size_t bytes);
cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind);
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* made);
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* made, cudaGraph_t graph, unsigned flags);
cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph);

template <typename Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, Kernel* /*kernel*/) {
  attributes->ptxVersion = 90;
  return cudaSuccess;
}

namespace emulation {

bool card_is(const char* word);
// Whether all of it lies in one allocation.
bool is_on_device(const void* memory, std::size_t bytes);

// Does it now, or adds it to the graph that is being captured.
cudaError_t queue(const std::function<cudaError_t()>& work);
// By this thread.
bool is_capturing();
// For the calls that involve the whole card. If any thread is capturing, this spoils its graph.
bool interrupts_capture();
inline long launched_kernels = 0;  // with the replays

// Ends the program if some threads wait at a barrier that others of their warp or block do not, or
// if one never calls note_awaited.
cudaError_t run_grid(dim3 grid, dim3 block, const std::function<void()>& thread);
void note_awaited();

// Waits for the warp, then gives what each lane offered.
using Offer = std::array<unsigned, 6>;
const std::array<Offer, 32>& exchange_in_warp(unsigned mask, const Offer& own);

// Makes the graph that is being captured fail once any device memory that the argument points to,
// even from inside a struct, has been freed.
void watch_pointers(const void* argument, std::size_t bytes);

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
  (emulation::watch_pointers(static_cast<const void*>(&arguments), sizeof(Arguments)), ...);
  return emulation::queue([=, grid = config->gridDim, block = config->blockDim] {
    return emulation::run_grid(grid, block, [&] { kernel(arguments...); });
  });
}

void __syncthreads();

template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int lane_xor) {
  emulation::Offer own{};
  std::memcpy(own.data(), &value, sizeof value);
  const auto& offers = emulation::exchange_in_warp(mask, own);
  std::memcpy(&value, offers.at(threadIdx.x % 32 ^ lane_xor).data(), sizeof value);
  return value;
}

inline int atomicAdd(int* sum, int more) { return (*sum += more) - more; }

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned picks) {
  const unsigned long long both = static_cast<unsigned long long>(high) << 32 | low;
  unsigned picked = 0;
  for (int i = 0; i < 4; ++i) picked |= (both >> 8 * (picks >> 4 * i & 7) & 0xff) << 8 * i;
  return picked;
}

// The C library declares a function of this name for itself.
#define __expf expf
inline float __fdividef(float a, float b) { return a / b; }
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline float rsqrtf(float value) noexcept { return 1 / __builtin_sqrtf(value); }
