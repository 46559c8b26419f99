// Whether a GPU computes what the reference back end does.
#pragma once

#include "inference/engine/agreement.h"
#include "inference/engine/cuda/footprint.h"

namespace corral::engine::cuda {

// What rounding explains in a small model whose weights are random, and exact in int8. A wrong
// index or a missing term gives about 1. FP8 throws an unlucky token far off, so there the overall
// error tells more.
constexpr Agreement tolerated(Quantization quantization) {
  return quantization == Quantization::kFp8 ? Agreement{0.7, 0.25} : Agreement{0.06, 0.025};
}

// Of the GPU, for that architecture with RandomWeights, and with a random adapter of each rank.
Agreement agreement_on_device(const Architecture& model, Quantization quantization,
                              const std::vector<int>& ranks = {});

// A narrow layer of each kind that the model has, with its switches and the size of its heads, and
// a generator's head. Every expert is chosen, so that rounding cannot change a route.
Architecture miniature_of(Architecture model);

}  // namespace corral::engine::cuda
