#include "inference/engine/cache_shape.h"

#include <algorithm>
#include <string>

#include "base/error.h"

namespace corral::engine {
namespace {

constexpr std::uint64_t kLeastPages = 2;
// A snapshot to start from, the trunk's own state, and a branch's.
constexpr std::uint64_t kLeastStates = 3;
constexpr std::uint64_t kMostPages = 1 << 22;
constexpr std::uint64_t kMostStates = 1 << 12;

}  // namespace

std::uint64_t state_bytes(const Architecture& model) {
  return sizeof(float) * model.recurrence.state_floats() * model.recurrent_layers();
}

std::uint64_t bytes_with_states(const Architecture& model, std::uint64_t kv_bytes) {
  return kv_bytes + (state_bytes(model) + kTokensPerState - 1) / kTokensPerState;
}

CacheShape divide_cache(const Architecture& model, std::uint64_t cache_bytes,
                        std::uint64_t kv_bytes, int page_tokens) {
  const std::uint64_t each_state = state_bytes(model);
  const std::uint64_t each_page = std::max<std::uint64_t>(kv_bytes * page_tokens, 1);
  const std::uint64_t least = kLeastPages * each_page + kLeastStates * each_state;
  if (cache_bytes < least) {
    throw invalid("A cache of " + std::to_string(cache_bytes) +
                  " bytes is too small for this model, which needs at least " +
                  std::to_string(least) + ".");
  }
  const std::uint64_t tokens = cache_bytes / bytes_with_states(model, kv_bytes);
  const std::uint64_t states =
      each_state == 0 ? 0 : std::clamp(tokens / kTokensPerState, kLeastStates, kMostStates);
  // If every layer is recurrent, pages take no memory and only name the prompts' snapshots.
  const std::uint64_t pages =
      kv_bytes == 0 ? tokens / page_tokens : (cache_bytes - states * each_state) / each_page;
  return {static_cast<int>(std::clamp(pages, kLeastPages, kMostPages)), page_tokens,
          static_cast<int>(states)};
}

}  // namespace corral::engine
