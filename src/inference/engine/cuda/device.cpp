#include "inference/engine/cuda/device.h"

#include <string>

#include "inference/engine/cuda/cuda_backend.h"

namespace corral::engine::cuda {

void require_success(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  const std::string cause =
      std::string("The GPU failed to ") + doing + ": " + cudaGetErrorString(status) + ".";
  throw status == cudaErrorMemoryAllocation ? unavailable(cause) : internal(cause);
}

DeviceMemory device_memory() {
  DeviceMemory memory;
  require_success(cudaMemGetInfo(&memory.free_bytes, &memory.total_bytes), "count its memory");
  return memory;
}

std::string in_megabytes(std::size_t bytes) { return std::to_string(bytes / 1'000'000) + " MB"; }

void* allocate_on_device(std::size_t bytes) {
  void* memory = nullptr;
  require_success(cudaMalloc(&memory, bytes), "allocate memory for the model");
  return memory;
}

bool is_cuda_build() { return true; }

bool has_card() {
  try {
    find_card();
    return true;
  } catch (const Error&) {
    return false;
  }
}

Card find_card() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) {
    throw invalid(std::string("There is no NVIDIA GPU with a driver that this build can use (") +
                  cudaGetErrorString(status) + "); check nvidia-smi, or use the CPU.");
  }
  cudaDeviceProp properties{};
  require_success(cudaGetDeviceProperties(&properties, 0), "describe itself");
  const std::string name = properties.name;
  if (!has_bfloat16(properties.major)) {
    throw invalid("The " + name +
                  " has no bfloat16; the engine needs an Ampere GPU or a later one.");
  }
  return {name, has_fp8(properties.major, properties.minor)};
}

}  // namespace corral::engine::cuda
