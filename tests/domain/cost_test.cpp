#include "domain/cost.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace corral {
namespace {

TEST(LatencyHistogram, PercentilesOfMergedHalvesAreCloseToTheExactOnes) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat  //
                              // NOLINT(bugprone-random-generator-seed)
  std::lognormal_distribution<double> draw(7, 1.5);
  std::vector<std::int64_t> times_ms;
  std::array<LatencyHistogram, 2> halves;
  for (int i = 0; i < 10'000; ++i) {
    halves.at(i % 2).add(times_ms.emplace_back(1 + std::llround(draw(random))));
  }
  LatencyHistogram all = Json(halves[0]);
  all += halves[1];
  std::ranges::sort(times_ms);
  for (const int percent : {1, 50, 90, 99, 100}) {
    const double exact_s = static_cast<double>(times_ms[100 * percent - 1]) / 1000;
    EXPECT_NEAR(all.percentile_s(percent / 100.0).value_or(0) / exact_s, 1, 0.022) << percent;
  }
  for (const int bound_ms : {125, 1000, 8000}) {
    EXPECT_EQ(all.count_up_to(bound_ms / 1000.0),
              std::ranges::upper_bound(times_ms, bound_ms) - times_ms.begin());
  }
  EXPECT_EQ(LatencyHistogram().percentile_s(0.5), std::nullopt);
}

class Costs : public testing::Test {
 protected:
  Costs() {
    settings_.cost.hardware_per_hour = 3.6;
    own_.evaluation.profile.state = MeasurementState::kDone;
    own_.evaluation.profile.latencies = {{1, 0.5, 2}, {12, 3, 4}, {36, 6, 6}, {40, 5, 8}};
    priced_.spec.price = Price{1, 1};
  }
  double of(const Submission& submission) {
    return cost_of_replies(submission, usage_, settings_).per_thousand_replies.value_or(-1);
  }
  double at_budget(double budget_s) {
    settings_.profile.budget_s = budget_s;
    return of(own_);
  }

  Settings settings_;
  LiveUsage usage_;
  Submission own_;
  Submission priced_;
};

TEST_F(Costs, HardwareIsSpreadOverTheThroughputAtTheBudgetOrTheNearestThatWasMeasured) {
  EXPECT_DOUBLE_EQ(at_budget(5), 1 / 4.8);
  EXPECT_DOUBLE_EQ(at_budget(1), 1 / 0.5);
  EXPECT_DOUBLE_EQ(at_budget(60), 1 / 6.0);
}

TEST_F(Costs, WhatIsNotKnownIsNotZero) {
  EXPECT_EQ(of(priced_), -1);
  EXPECT_EQ(of(Submission()), -1);
  EXPECT_EQ(of({.model = Remote{}, .evaluation = own_.evaluation}), -1);
  EXPECT_EQ(of({.model = Blend{{own_, Submission()}}}), -1);
  settings_.cost.hardware_per_hour = 0;
  EXPECT_EQ(of(own_), -1);
}

TEST_F(Costs, APriceComesFirstAndABlendCostsTheMeanOfItsMembers) {
  settings_.profile.budget_s = 1;
  usage_.count_reply({.cost = 0.005}, false);
  usage_.count_reply({}, false);  // by the member with no price
  const Submission blend{.model = Blend{{own_, own_, priced_}}};
  EXPECT_DOUBLE_EQ(of(blend), (2 + 2 + 5) / 3.0);
  EXPECT_EQ(cost_of_replies(blend, usage_, settings_).basis, "mixed");
  own_.spec.price = priced_.spec.price;
  EXPECT_DOUBLE_EQ(of(own_), 5);
}

}  // namespace
}  // namespace corral
