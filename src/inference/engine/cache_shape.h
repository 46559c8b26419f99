// How a back end's cache is divided: into pages of keys and values, and into recurrent states.
#pragma once

#include <cstdint>

#include "inference/engine/architecture.h"

namespace corral::engine {

// A model with recurrent layers has a state for each this many tokens of pages. Best-of-8 on a
// prompt of 1,024 tokens then runs out of both at about the same load.
inline constexpr int kTokensPerState = 256;

struct CacheShape {
  int pages = 0;
  int page_tokens = 0;
  int states = 0;  // none if no layer is recurrent

  [[nodiscard]] int pages_for(int tokens) const { return (tokens + page_tokens - 1) / page_tokens; }
};

// Of one sequence. States are float32 on every device, since their rounding would add up.
std::uint64_t state_bytes(const Architecture& model);

// What a token costs with its share of the states, if its keys and values take `kv_bytes`.
std::uint64_t bytes_with_states(const Architecture& model, std::uint64_t kv_bytes);

// Throws a kInvalid Error if `cache_bytes` cannot hold a trunk and one branch.
CacheShape divide_cache(const Architecture& model, std::uint64_t cache_bytes,
                        std::uint64_t kv_bytes, int page_tokens);

}  // namespace corral::engine
