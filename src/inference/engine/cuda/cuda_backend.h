// The back end for NVIDIA GPUs. This header needs no toolkit, and a build without one still has
// these functions, which then find no GPU.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "inference/engine/backend.h"
#include "inference/engine/cuda/footprint.h"
#include "inference/engine/tensors.h"

namespace corral::engine::cuda {

// The first GPU that CUDA_VISIBLE_DEVICES leaves.
struct Card {
  std::string name;
  bool has_fp8 = false;
};

struct CudaOptions {
  Quantization quantization = Quantization::kNone;
  // The cache takes the memory that the weights leave free, up to this. Nothing means
  // default_cache_bytes.
  std::optional<std::uint64_t> cache_limit_bytes;
};

// Touches no GPU.
bool is_cuda_build();

// Whether find_card would find one.
bool has_card();

// Throws unless there is a driver, and a GPU that the kernels run on.
Card find_card();

// First refuses a GPU on which a miniature of the model disagrees with the reference back end, then
// reads every weight. Refuses a model that does not fit: as kUnavailable if it would, were the GPU
// not in use. A step may have up to kStepTokens rows. The first adapter is checked likewise, while
// steps wait.
std::unique_ptr<Backend> make_cuda_backend(const Architecture& architecture,
                                           const WeightReader& weights, const CudaOptions& options);

}  // namespace corral::engine::cuda
