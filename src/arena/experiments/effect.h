// The difference that an arm makes to a metric. docs/experiments.md gives the method.
#pragma once

#include <optional>
#include <span>

#include "arena/rating/estimate.h"
#include "base/json.h"

namespace corral::experiments {

// Of one figure from each user.
struct Moments {
  double count = 0;
  double sum = 0;
  double squares = 0;

  void add(double figure, double times = 1) {
    *this = {count + times, sum + times * figure, squares + times * figure * figure};
  }
  [[nodiscard]] double mean() const { return sum / count; }
  [[nodiscard]] double variance() const;  // 0 for fewer than two
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Moments, count, sum, squares)

// Users whom only chance put in one arm or the other.
struct Stratum {
  Moments control;
  Moments arm;
};

// The arm's mean less the control's, with a 95% confidence sequence that holds together with those
// of the other `comparisons`. Nothing unless some stratum has both.
std::optional<rating::Estimate> effect_of(std::span<const Stratum> strata, int comparisons = 1);

}  // namespace corral::experiments
