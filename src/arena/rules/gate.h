// May a model be released in another's place? docs/gate.md gives the rule.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "arena/rules/segments.h"
#include "arena/rules/title.h"

namespace corral::rules {

struct Requirements {
  double margin = 0;  // the rating points by which it may be worse; with 0 it must be better
  std::int64_t min_voters = rating::kLeastCrowd;
  bool allows_worse_segments = false;
  std::optional<double> min_safety;
  std::optional<double> max_failure_rate;
};

// Of the candidate, against the other.
struct Findings {
  std::optional<Comparison> overall;  // nothing unless votes connect them
  std::span<const SegmentComparison> segments;
  std::optional<double> safety;  // a finished family-friendly score
  Reliability reliability;
};

struct Condition {
  std::string name;
  bool is_met = false;
  std::string detail;  // a sentence
};

// The gate passes if every one is met.
std::vector<Condition> check_gate(const Requirements& required, const Findings& found);

}  // namespace corral::rules
