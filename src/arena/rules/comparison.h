// Is A better than B? The answer stays valid however often it is asked for.
#pragma once

#include <cstdint>
#include <optional>

#include "arena/rating/measurement.h"

namespace corral::rules {

enum class Verdict { kBetter, kWorse, kUndecided };

struct Comparison {
  // Both intervals are 95% confidence sequences: they hold the truth at every look together.
  rating::Estimate gap;
  rating::Estimate chance;  // that A wins a battle, from 0 to 1; a tie is half a win
  Verdict verdict = Verdict::kUndecided;
  // About how many more head-to-head votes by other people would decide it, if the gap is real. 0
  // when decided; nothing when the gap is too near zero to say.
  std::optional<std::int64_t> votes_needed;
  rating::VoterSpread spread;
};

// `gap` is A minus B. If it is one of `questions` that are asked together, the intervals are wider,
// so that all of them hold together.
Comparison compare(const rating::Measurement& gap, int questions = 1);

}  // namespace corral::rules
