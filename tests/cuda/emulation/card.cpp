// The emulated card and its memory. One host thread at a time may run kernels.
#include <cuda_runtime.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <new>

namespace {

constexpr std::size_t kCardBytes = 3'000'000'000;
constexpr std::align_val_t kDeviceAlignment{256};

std::mutex memory_mutex;
std::map<const std::byte*, std::size_t, std::greater<>> allocations;  // with their sizes
std::size_t allocated_bytes = 0;

}  // namespace

bool emulation::card_is(const char* word) {
  const char* chosen = std::getenv("CUDA_VISIBLE_DEVICES");
  return chosen != nullptr && std::strstr(chosen, word) != nullptr;
}

bool emulation::is_on_device(const void* memory, std::size_t bytes) {
  const auto* first = static_cast<const std::byte*>(memory);
  const std::lock_guard lock(memory_mutex);
  const auto found = allocations.lower_bound(first);
  return found != allocations.end() && first + bytes <= found->first + found->second;
}

const char* cudaGetErrorString(cudaError_t status) {
  return std::array{"no error", "invalid argument", "out of memory", "invalid configuration",
                    "no device"}
      .at(status);
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = emulation::card_is("-1") ? 0 : 1;
  return *count == 0 ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  *properties = emulation::card_is("ampere") ? cudaDeviceProp{"emulated Ampere", 8, 6}
                                             : cudaDeviceProp{"emulated Hopper", 9, 0};
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  return emulation::interrupts_capture() ? cudaErrorInvalidValue : cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) {
  return emulation::is_capturing() ? cudaErrorInvalidValue : cudaSuccess;
}

cudaError_t cudaMemGetInfo(std::size_t* free_bytes, std::size_t* total_bytes) {
  const std::lock_guard lock(memory_mutex);
  *free_bytes = kCardBytes - allocated_bytes;
  *total_bytes = kCardBytes;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  if (emulation::interrupts_capture()) return cudaErrorInvalidValue;
  const std::lock_guard lock(memory_mutex);
  if (allocated_bytes + bytes > kCardBytes) return cudaErrorMemoryAllocation;
  *memory = std::memset(operator new(bytes, kDeviceAlignment), 0xff, bytes);
  allocations[static_cast<std::byte*>(*memory)] = bytes;
  allocated_bytes += bytes;
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  if (emulation::interrupts_capture()) return cudaErrorInvalidValue;
  const std::lock_guard lock(memory_mutex);
  const auto freed = allocations.extract(static_cast<std::byte*>(memory));
  if (!freed) return cudaErrorInvalidValue;
  allocated_bytes -= freed.mapped();
  operator delete(memory, kDeviceAlignment);
  return cudaSuccess;
}

cudaError_t cudaMemset(void* memory, int value, std::size_t bytes) {
  if (emulation::interrupts_capture() || !emulation::is_on_device(memory, bytes))
    return cudaErrorInvalidValue;
  std::memset(memory, value, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t /*stream*/) {
  if (emulation::is_capturing() ||
      emulation::is_on_device(to, bytes) == (kind == cudaMemcpyDeviceToHost) ||
      emulation::is_on_device(from, bytes) == (kind == cudaMemcpyHostToDevice)) {
    return cudaErrorInvalidValue;
  }
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  if (emulation::interrupts_capture()) return cudaErrorInvalidValue;
  return cudaMemcpyAsync(to, from, bytes, kind, cudaStreamPerThread);
}
