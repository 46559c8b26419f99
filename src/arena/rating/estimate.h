// The rating scale, and an estimate on it with its confidence interval.
#pragma once

#include <cmath>
#include <numbers>
#include <string>

#include "base/json.h"
#include "base/text.h"

namespace corral::rating {

inline constexpr double kPointsPerLogOdds = 400 / std::numbers::ln10;
inline constexpr double kStandardErrorsFor95 = 1.959964;

// With its 95% interval. In rating points, unless said otherwise.
struct Estimate {
  double value = 0;
  double lower = 0;
  double upper = 0;

  [[nodiscard]] double standard_error() const {
    return (upper - lower) / (2 * kStandardErrorsFor95);
  }
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Estimate, value, lower, upper)

// For an estimate of a share: "55.0% to 67.0%".
inline std::string percent_range(const Estimate& share, int places = 1) {
  return percent(share.lower, places) + " to " + percent(share.upper, places);
}

// It follows "wins".
inline std::string chance_text(const Estimate& chance) {
  return concat(percent(chance.value), " of the time (95% interval ", percent_range(chance), ")");
}

inline double logistic(double log_odds) { return 1 / (1 + std::exp(-log_odds)); }

// The share of the votes, a tie being half, that a model takes from one it leads by these points.
inline double win_chance(double lead) { return logistic(lead / kPointsPerLogOdds); }

}  // namespace corral::rating
