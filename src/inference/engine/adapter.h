// A LoRA adapter that is served beside its base, so that one step can hold rows of many.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "inference/engine/request.h"
#include "inference/engine/tensor_names.h"

namespace corral::engine {

// Adds B x A to some consecutive rows of one of the base's matrices. The rows of two changes never
// overlap.
struct LowRankChange {
  Role role = Role::kQkv;
  int layer = 0;
  int first_output = 0;  // among the role's stacked rows
  int outputs = 0;
  int inputs = 0;
  int rank = 0;
  // Fills A, which is [rank][inputs], and B, which is [outputs][rank] and includes LoRA's scale.
  std::function<void(std::span<float> a, std::span<float> b)> read;
};

// A change to any other matrix has to be merged into the base.
constexpr bool takes_adapters(Role role) {
  using enum Role;
  return role == kQkv || role == kAttentionOut || role == kRecurrentIn || role == kRecurrentOut ||
         role == kMlpIn || role == kMlpOut;
}

// Each back end derives its own form of the changes from this. The memory is freed, on any thread,
// once the last request that uses it has ended.
struct Adapter {
  virtual ~Adapter() = default;

  int number = 0;  // from 1, and never reused: it keeps this adapter's cached prompts apart
  std::vector<TokenId> eos_ids;  // in place of the base's
};

}  // namespace corral::engine
