#include "arena/experiments/effect.h"

#include <algorithm>
#include <cmath>

#include "arena/rating/measurement.h"

namespace corral::experiments {
namespace {

// Robbins's normal mixture, in standard errors. `spread` is the variance of the effects that it is
// tuned for, over that of the estimate.
double boundary(double spread, double alpha) {
  return std::sqrt((1 + 1 / spread) * (std::log1p(spread) - 2 * std::log(alpha)));
}

// A small arm that has yet to meet a heavy user looks surer than it is, and pooling mends that.
// Pooling alone would be too sure of a small arm that has just met one.
double variance_of_difference(const Stratum& stratum) {
  const auto& [control, arm] = stratum;
  const Moments both{control.count + arm.count, control.sum + arm.sum,
                     control.squares + arm.squares};
  return std::max(both.variance() * (1 / control.count + 1 / arm.count),
                  control.variance() / control.count + arm.variance() / arm.count);
}

}  // namespace

double Moments::variance() const {
  return count < 2 ? 0 : std::max(0.0, (squares - sum * mean()) / (count - 1));
}

std::optional<rating::Estimate> effect_of(std::span<const Stratum> strata, int comparisons) {
  double weights = 0;
  double difference = 0;
  double variance = 0;
  double in_control = 0;
  double in_arm = 0;
  for (const Stratum& stratum : strata) {
    const auto& [control, arm] = stratum;
    if (control.count == 0 || arm.count == 0) continue;
    const double weight = control.count * arm.count / (control.count + arm.count);
    weights += weight;
    difference += weight * (arm.mean() - control.mean());
    variance += weight * weight * variance_of_difference(stratum);
    in_control += control.count;
    in_arm += arm.count;
  }
  if (weights == 0) return std::nullopt;
  difference /= weights;
  // That no user has differed yet does not show that none will. It is as if one had, by 1.
  constexpr double kRoundingVariance = 1e-12;
  if (variance / weights < kRoundingVariance) variance = weights / (in_control + in_arm);
  // Most of the 5% is spent on effects of about a tenth of the users' standard deviation, and the
  // rest on those as large as it, which a guardrail must catch early.
  const double errors =
      std::min(boundary(0.01 * weights, 0.04 / comparisons), boundary(weights, 0.01 / comparisons));
  const double margin = errors * std::sqrt(variance) / weights;
  rating::Estimate effect{difference, difference - margin, difference + margin};
  if (std::min(in_control, in_arm) < rating::kLeastCrowd) {
    effect = {difference, std::min(effect.lower, 0.0), std::max(effect.upper, 0.0)};
  }
  return effect;
}

}  // namespace corral::experiments
