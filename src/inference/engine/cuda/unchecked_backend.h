// The back end without its check at start-up, for that check, the tests and the benchmark.
#pragma once

#include <memory>

#include "inference/engine/cuda/cuda_backend.h"
#include "inference/engine/cuda/weight_source.h"

namespace corral::engine::cuda {

// Left free for a step's lists, for graphs, and for the kernels that cuBLASLt loads as it meets new
// shapes. Adapters may take half of it.
inline constexpr std::uint64_t kHeadroomBytes = std::uint64_t{1} << 30;

std::unique_ptr<Backend> make_unchecked_backend(const Architecture& architecture,
                                                const WeightSource& weights,
                                                const CudaOptions& options,
                                                std::uint64_t headroom_bytes = kHeadroomBytes);

}  // namespace corral::engine::cuda
