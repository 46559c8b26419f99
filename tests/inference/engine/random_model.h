// Back ends with random weights, for tests that need no checkpoint.
#pragma once

#include <memory>

#include "inference/engine/backend.h"
#include "inference/engine/harness.h"
#include "inference/engine/random_weights.h"
#include "inference/engine/small_models.h"

namespace corral::test {

using engine::RandomWeights;

std::unique_ptr<engine::Backend> cpu_backend(const engine::Architecture& model, bool int8 = false,
                                             int cache_tokens = 4096, int threads = 2);
std::unique_ptr<engine::Backend> reference_backend(const engine::Architecture& model);

Tokens random_tokens(int count, unsigned seed);

}  // namespace corral::test
