// Small models with random weights, for tests that need no checkpoint.
#pragma once

#include <memory>

#include "engine/backend.h"
#include "engine/harness.h"
#include "engine/tensors.h"

namespace corral::test {

// No width is a multiple of a tile, except where int8 needs it.
engine::Architecture small_llama();
engine::Architecture small_gpt2();

// The same on every run. Quantizable tensors are exact in int8, so both reads give the same model.
class RandomWeights : public engine::WeightReader {
 public:
  void read_floats(const engine::TensorSpec& tensor, int first_row,
                   std::span<float> values) const override;
  void read_int8(const engine::TensorSpec& tensor, int first_row, std::span<std::int8_t> values,
                 std::span<engine::Bfloat16> scales) const override;
};

std::unique_ptr<engine::Backend> cpu_backend(const engine::Architecture& model, bool int8 = false,
                                             int cache_tokens = 4096, int threads = 2);
std::unique_ptr<engine::Backend> reference_backend(const engine::Architecture& model);

Tokens random_tokens(int count, unsigned seed);

}  // namespace corral::test
