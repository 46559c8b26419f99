#include "arena/rating/measurement.h"

#include <algorithm>
#include <cmath>

namespace corral::rating {

VoterSpread VoterSpread::scaled(double factor) const {
  VoterSpread result = *this;
  result.excess *= factor * factor;
  result.unit *= factor * factor;
  result.below *= factor;
  result.above *= factor;
  return result;
}

Estimate Measurement::interval(const std::function<double(double)>& margin) const {
  const double own_variance = std::max(0.0, variance);
  const double least = margin(std::sqrt(own_variance));
  const auto side = [&](double furthest_voter, bool is_towards_even) {
    const double scale = is_towards_even ? spread.flatness : 1;
    const double widened = margin(std::sqrt(own_variance + scale * scale * spread.excess));
    return std::max(least, std::min(widened, scale * furthest_voter));
  };
  return {kPointsPerLogOdds * log_odds,
          kPointsPerLogOdds * (log_odds - side(spread.below, log_odds > 0)),
          kPointsPerLogOdds * (log_odds + side(spread.above, log_odds < 0))};
}

Estimate Measurement::interval() const {
  return interval([](double standard_error) { return kStandardErrorsFor95 * standard_error; });
}

}  // namespace corral::rating
