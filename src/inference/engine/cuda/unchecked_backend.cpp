#include "inference/engine/cuda/unchecked_backend.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "inference/engine/cuda/card_lock.h"
#include "inference/engine/cuda/transformer.h"

namespace corral::engine::cuda {
namespace {

// A model that leaves less memory than this for its cache does not fit.
constexpr std::uint64_t kLeastCacheTokens = 4096;

class CudaBackend : public Backend {
 public:
  CudaBackend(const Architecture& model, std::unique_ptr<Transformer> transformer, CacheShape shape,
              std::uint64_t spare_bytes)
      : Backend(model, shape),
        transformer_(std::move(transformer)),
        page_size_(kv_bytes_per_token(model) * kPageTokens / sizeof(Bfloat16)),
        pages_(shape.pages * page_size_),
        states_(shape.states * Recurrence::state_stride(model)),
        spare_bytes_(spare_bytes) {}

  std::vector<ReadoutResult> run(const Step& step) override {
    const CardLock lock;
    try {
      for (const PageCopy& copy : step.copies) copy_page(copy);
      return transformer_->run(step, {pages_.data(), states_.data()});
    } catch (const Error& error) {
      // After a fault in a kernel CUDA fails every call of the process, so only a restart helps.
      if (cudaDeviceSynchronize() == cudaSuccess) throw;
      std::fprintf(stderr, "corral: %s\n", error.what());
      std::_Exit(1);
    }
  }

  [[nodiscard]] std::unique_ptr<Adapter> load_adapter(
      std::span<const LowRankChange> changes) const override {
    return std::make_unique<DeviceAdapter>(transformer_->layers(), changes, spare_bytes_);
  }

 private:
  void copy_page(const PageCopy& copy) const {
    if (page_size_ == 0) return;  // every layer is recurrent
    const auto page = [&](PageId id) { return pages_.data() + id * page_size_; };
    require_success(cudaMemcpyAsync(page(copy.to), page(copy.from), page_size_ * sizeof(Bfloat16),
                                    cudaMemcpyDeviceToDevice, cudaStreamPerThread),
                    "copy a page");
  }

  std::unique_ptr<Transformer> transformer_;
  std::size_t page_size_;  // in elements
  DeviceArray<Bfloat16> pages_;
  DeviceArray<float> states_;
  std::uint64_t spare_bytes_;  // that adapters leave free
};

// `before` is the memory as it was before anything was loaded.
void require_room(const Card& card, const DeviceMemory& before, std::uint64_t needed_bytes) {
  if (needed_bytes <= before.free_bytes) return;
  const std::string needs = "The model needs at least " + in_megabytes(needed_bytes) +
                            " of GPU memory, and the " + card.name + " has ";
  if (needed_bytes > before.total_bytes) {
    throw invalid(needs + in_megabytes(before.total_bytes) +
                  "; use 8-bit weights, a smaller model or a larger GPU.");
  }
  throw unavailable(needs + in_megabytes(before.free_bytes) + " free; stop what else uses it.");
}

}  // namespace

std::unique_ptr<Backend> make_unchecked_backend(const Architecture& architecture,
                                                const WeightSource& weights,
                                                const CudaOptions& options,
                                                std::uint64_t headroom_bytes) {
  require_runnable(architecture);
  const Card card = find_card();
  if (options.quantization == Quantization::kFp8 && !card.has_fp8) {
    throw invalid("The " + card.name + " has no FP8, which came with Ada and Hopper; use int8.");
  }
  const std::uint64_t token_bytes = cache_bytes_per_token(architecture);
  const auto shape_of = [&](std::uint64_t bytes) {
    return divide_cache(architecture, bytes, kv_bytes_per_token(architecture), kPageTokens);
  };
  const std::uint64_t limit_bytes =
      options.cache_limit_bytes.value_or(default_cache_bytes(architecture));
  shape_of(limit_bytes);  // so that a limit that is too low is refused before the weights are read
  const std::uint64_t besides_bytes =
      std::min(limit_bytes, kLeastCacheTokens * token_bytes) + headroom_bytes;

  const DeviceMemory before = device_memory();
  require_room(card, before, weight_bytes(architecture, options.quantization) + besides_bytes);
  auto transformer = std::make_unique<Transformer>(architecture, weights, options.quantization);
  require_success(cudaDeviceSynchronize(), "pack the weights");
  const std::uint64_t free_bytes = std::min(device_memory().free_bytes, before.free_bytes);
  require_room(card, before, before.free_bytes - free_bytes + besides_bytes);

  const std::uint64_t cache_bytes = std::min(limit_bytes, free_bytes - headroom_bytes);
  return std::make_unique<CudaBackend>(architecture, std::move(transformer), shape_of(cache_bytes),
                                       headroom_bytes / 2);
}

}  // namespace corral::engine::cuda
