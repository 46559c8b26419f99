// The GPU's memory and errors. A thread's work goes to its own default stream, so it runs in the
// order in which it was asked for, and a copy to the host waits for what came before.
#pragma once

#include <cuda_runtime.h>

#include <bit>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace corral::engine::cuda {

// `doing` ends the sentence "The GPU failed to ...".
void require_success(cudaError_t status, const char* doing);

struct DeviceMemory {
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
};
DeviceMemory device_memory();
std::string in_megabytes(std::size_t bytes);

// Aligned to 256 bytes. Throws kUnavailable if there is too little left.
void* allocate_on_device(std::size_t bytes);

// `from` is not pinned, so CUDA has read it by the time this returns.
template <typename T>
void copy_to_device(std::span<const T> from, T* to) {
  require_success(cudaMemcpyAsync(to, from.data(), from.size_bytes(), cudaMemcpyHostToDevice,
                                  cudaStreamPerThread),
                  "take data");
}

template <typename T>
std::vector<T> copy_to_host(const T* from, std::size_t count) {
  std::vector<T> values(count);
  require_success(cudaMemcpy(values.data(), from, count * sizeof(T), cudaMemcpyDeviceToHost),
                  "compute a result");
  return values;
}

// Owns device memory, which starts undefined. An empty one's data is null.
template <typename T>
class DeviceArray {
 public:
  DeviceArray() = default;
  explicit DeviceArray(std::size_t count) { reserve(count); }

  [[nodiscard]] T* data() const { return data_.get(); }

  // Loses the contents if it has to grow.
  T* reserve(std::size_t count) {
    if (count <= capacity_) return data();
    data_.reset(static_cast<T*>(allocate_on_device(count * sizeof(T))));
    capacity_ = count;
    return data();
  }

  // It grows by doubling, since growing waits for the GPU.
  T* upload(const std::vector<T>& values) {
    if (!values.empty()) copy_to_device<T>(values, reserve(std::bit_ceil(values.size())));
    return data();
  }

  void zero() {
    if (capacity_ > 0)
      require_success(cudaMemset(data(), 0, capacity_ * sizeof(T)), "clear memory");
  }

 private:
  struct Free {
    void operator()(T* memory) const { cudaFree(memory); }
  };

  std::unique_ptr<T, Free> data_;
  std::size_t capacity_ = 0;
};

}  // namespace corral::engine::cuda
