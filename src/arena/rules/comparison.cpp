#include "arena/rules/comparison.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace corral::rules {
namespace {

constexpr double kEvidenceForVerdict = 20;
// What a gap of about one point needs. A larger figure would be noise, and no use as a plan.
constexpr double kMostVotesWorthNaming = 500'000;

// The likelihood ratio against no gap, averaged over the gaps that there may be. If there is none,
// it is a martingale, and by Ville's inequality ever reaches 20 with a chance of at most 5%.
double evidence_of_gap(double log_odds, double precision, int questions) {
  struct Prior {
    double precision;
    double share;
  };
  // Most is staked on gaps of some tens of points. The rest decides a rout within twenty votes.
  // Questions that are asked together have fewer votes each, so more is staked on routs.
  const double on_routs = questions == 1 ? 0.1 : 0.5;
  const std::array<Prior, 2> priors{{{25, 1 - on_routs}, {0.3, on_routs}}};
  double evidence = 0;
  for (const Prior& prior : priors) {
    const double total = precision + prior.precision;
    evidence += prior.share * std::sqrt(prior.precision / total) *
                std::exp(std::pow(log_odds * precision, 2) / (2 * total));
  }
  return evidence / questions;
}

// The least value from `low` to `high` at which a rising `evidence` gives a verdict.
template <typename Evidence>
double least_that_decides(double low, double high, const Evidence& evidence) {
  for (int step = 0; step < 50; ++step) {
    const double middle = (low + high) / 2;
    (evidence(middle) >= kEvidenceForVerdict ? high : low) = middle;
  }
  return high;
}

double margin_at_all_times(double standard_error, int questions) {
  if (standard_error == 0) return 0;
  const double precision = std::pow(standard_error, -2);
  return least_that_decides(0, 10 * (standard_error + 1 / precision), [&](double log_odds) {
    return evidence_of_gap(log_odds, precision, questions);
  });
}

// The variance at a lopsided estimate is far above that at even odds, so against a high bar, 0 of
// 30 would not be decided where 3 of 30 is. On the side towards even odds, this takes out most of
// that difference, and always less than a likelihood ratio would.
rating::Estimate interval_among(const rating::Measurement& gap, int questions) {
  const auto margin = [&](double error) { return margin_at_all_times(error, questions); };
  rating::Estimate points = gap.interval(margin);
  if (questions == 1) return points;
  const double flatness = gap.log_odds == 0 ? 1 : gap.log_odds / std::sinh(gap.log_odds);
  rating::Measurement nearer = gap;
  nearer.variance *= std::sqrt(std::max(gap.spread.flatness, flatness));
  const rating::Estimate narrower = nearer.interval(margin);
  if (gap.log_odds < 0) points.upper = narrower.upper;
  if (gap.log_odds > 0) points.lower = narrower.lower;
  // What is decided among others must still be decided when it is asked alone.
  const rating::Estimate alone = interval_among(gap, 1);
  return {points.value, std::min(points.lower, alone.lower), std::max(points.upper, alone.upper)};
}

}  // namespace

Comparison compare(const rating::Measurement& gap, int questions) {
  using rating::win_chance;
  const rating::Estimate points = interval_among(gap, questions);
  Comparison result{
      .gap = points,
      .chance = {win_chance(points.value), win_chance(points.lower), win_chance(points.upper)},
      .spread = gap.spread};
  if (points.lower > 0 || points.upper < 0) {
    result.verdict = points.lower > 0 ? Verdict::kBetter : Verdict::kWorse;
    result.votes_needed = 0;
    return result;
  }
  const double precision = 1 / (gap.variance + gap.spread.excess);
  const double per_vote = result.chance.value * (1 - result.chance.value);
  const double votes = least_that_decides(0, kMostVotesWorthNaming, [&](double more) {
    return evidence_of_gap(gap.log_odds, precision + more * per_vote, questions);
  });
  if (votes < kMostVotesWorthNaming) result.votes_needed = std::llround(std::ceil(votes));
  return result;
}

}  // namespace corral::rules
