#include "random_model.h"

#include <random>

#include "inference/engine/cpu/cpu_backend.h"
#include "inference/engine/reference_backend.h"

namespace corral::test {

std::unique_ptr<engine::Backend> cpu_backend(const engine::Architecture& model, bool int8,
                                             int cache_tokens, int threads) {
  const std::uint64_t bytes = cache_tokens * engine::cpu::cache_bytes_per_token(model, int8);
  return engine::cpu::make_cpu_backend(model, RandomWeights(), {int8, threads, bytes});
}

std::unique_ptr<engine::Backend> reference_backend(const engine::Architecture& model) {
  return engine::make_reference_backend(
      model, RandomWeights(),
      {.pages = 400, .page_tokens = 5, .states = model.recurrent_layers() > 0 ? 24 : 0});
}

Tokens random_tokens(int count, unsigned seed) {
  std::mt19937 random(seed);
  Tokens tokens(count);
  for (engine::TokenId& id : tokens) id = static_cast<engine::TokenId>(random() % kSmallVocab);
  return tokens;
}

}  // namespace corral::test
