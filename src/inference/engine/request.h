// What goes into the engine and what comes out: token ids, never text.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/error.h"

namespace corral::engine {

struct Adapter;

using TokenId = std::int32_t;
using RequestId = std::uint64_t;

// With vLLM's meaning and in its order: penalties, temperature, min-p, top-k, top-p.
struct SamplingParams {
  float temperature = 1;  // 0 takes the likeliest token
  float top_p = 1;
  int top_k = 0;  // 0 or -1 keeps every token
  float min_p = 0;
  float presence_penalty = 0;  // both penalties count a candidate's own tokens, not the prompt's
  float frequency_penalty = 0;
  float repetition_penalty = 1;  // comes before those two, and covers the prompt's tokens as well
};

struct GenerateRequest {
  std::vector<TokenId> prompt;
  int n = 1;
  int max_tokens = 16;  // the prompt and these must fit the model's context
  SamplingParams sampling;
  std::optional<std::uint64_t> seed;  // each candidate derives a stream of its own from it
  std::vector<TokenId> stop_token_ids;
  bool ignore_eos = false;  // goes on past EngineOptions::eos_ids, but not past stop_token_ids
  std::shared_ptr<const Adapter> adapter;  // from this engine's `load_adapter`; null for the base
};

enum class FinishReason {
  kNone,    // the candidate goes on
  kStop,    // this token is an end-of-text or stop id, so it is no part of the text
  kLength,  // this token is the last that max_tokens allows
};

struct SampledToken {
  int candidate = 0;
  TokenId id = 0;
  float logprob = 0;  // under the raw model, before any sampling parameter
  FinishReason finish = FinishReason::kNone;
};

struct Outcome {
  std::optional<Error> error;  // the back end failed, or the engine was destroyed first
  bool cancelled = false;
  int cached_tokens = 0;  // input tokens that were not computed, since the cache had them
  std::vector<std::vector<float>> scores;  // from Engine::score: [sequence][label]
};

// Both run on the engine's thread, between steps. They must be quick and must not throw; they may
// call the engine's methods, but not destroy it.
// Returning false stops that candidate at once, and nothing more is reported for it.
using TokenCallback = std::function<bool(const SampledToken&)>;
// Runs exactly once for each accepted request, after its last token.
using DoneCallback = std::function<void(Outcome)>;

}  // namespace corral::engine
