// An estimate with all that is known of its error, from which an interval of any kind can be made.
#pragma once

#include <cstdint>
#include <functional>

#include "arena/rating/estimate.h"

namespace corral::rating {

// Nothing automatic follows from the votes of fewer people than this.
inline constexpr int kLeastCrowd = 10;

// In natural log-odds.
struct VoterSpread {
  std::int64_t voters = 0;      // those whose names are known
  double effective_voters = 0;  // so many voters of equal weight would be as many
  double excess = 0;            // the variance that their tastes add
  double unit = 0;              // the variance with no tastes and no ties
  double below = 0;             // how far the least favourable voter's own estimate lies
  double above = 0;
  // Errors are measured along the tangent of the logistic curve. This brings them to its chord
  // towards even odds, without which a lopsided result would look less sure than a close one.
  double flatness = 1;

  [[nodiscard]] bool is_crowd() const { return effective_voters >= kLeastCrowd - 0.5; }
  // For an estimate whose errors are this many times as large.
  [[nodiscard]] VoterSpread scaled(double factor) const;
};

struct Measurement {
  double log_odds = 0;
  double variance = 0;  // if every vote were another person's
  VoterSpread spread;

  // In rating points. `margin` turns a standard error in log-odds into half of an interval. The
  // interval widens for the voters' tastes, but never past the voter whose own estimate is furthest
  // out. So while all of them favour one side, a further vote for that side cannot undo a result.
  [[nodiscard]] Estimate interval(const std::function<double(double)>& margin) const;
  // The 95% interval for one look.
  [[nodiscard]] Estimate interval() const;
};

}  // namespace corral::rating
