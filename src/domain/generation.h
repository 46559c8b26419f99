#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/fields.h"

namespace corral {

inline constexpr std::size_t kMaxStoppingWords = 32;

// Each has vLLM's meaning on every platform. The values here are Chaiverse's defaults.
struct GenerationParams {
  double temperature = 1;
  double top_p = 1;
  double min_p = 0;
  int top_k = 40;  // 0 is off
  double presence_penalty = 0;
  double frequency_penalty = 0;
  double repetition_penalty = 1;
  std::vector<std::string> stopping_words{"\n"};
  int max_input_tokens = 1024;
  int max_output_tokens = 64;
  int best_of = 8;

  // The names of those that nobody set. It is no part of the JSON.
  std::set<std::string, std::less<>> defaulted;

  [[nodiscard]] bool is_set(std::string_view name) const { return !defaulted.contains(name); }
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(GenerationParams, temperature, top_p, min_p, top_k,
                                                presence_penalty, frequency_penalty,
                                                repetition_penalty, stopping_words,
                                                max_input_tokens, max_output_tokens, best_of)

// The upper limits, which the operator can move.
struct GenerationLimits {
  int max_input_tokens = 32768;
  int max_output_tokens = 4096;
  int best_of = 16;
};

// Chaiverse's defaults, with none set.
GenerationParams default_generation_params();

// Sets those that `json` gives. The others stay as in `params`, within the limits.
GenerationParams parse_generation_params(const Json& json, GenerationParams params,
                                         const GenerationLimits& limits, Problems& problems);

}  // namespace corral
