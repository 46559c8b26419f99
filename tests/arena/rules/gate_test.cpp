#include "arena/rules/gate.h"

#include <iostream>

#include "support/support.h"
#include "support/votes.h"

namespace corral::rules {
namespace {

using ConditionNames = std::vector<std::string>;

Comparison gate_comparison(double wins, double losses, const std::string& voter = "") {
  return compare(
      test::fit({{"A", "B", wins, losses, 0, voter}}, {.ranked = {{"A"}}}).gap("A", "B").value());
}

ConditionNames unmet(const Requirements& required, const Findings& found) {
  ConditionNames names;
  for (const Condition& one : check_gate(required, found)) {
    if (!one.is_met) names.push_back(one.name);
  }
  return names;
}

TEST(Gate, NeedsTheClaimToBeShownByACrowd) {
  EXPECT_EQ(unmet({}, {gate_comparison(80, 20)}), ConditionNames{});
  EXPECT_EQ(unmet({}, {gate_comparison(55, 45)}), ConditionNames{"better"});
  EXPECT_EQ(unmet({.margin = 20}, {gate_comparison(50, 50)}), ConditionNames{"not-worse"});
  EXPECT_EQ(unmet({.margin = 20}, {gate_comparison(2500, 2500)}), ConditionNames{});
  EXPECT_EQ(unmet({.margin = 1000}, {}), (ConditionNames{"not-worse", "voters"}));
  EXPECT_EQ(unmet({}, {gate_comparison(80, 0, "one")}), ConditionNames{"voters"});
  EXPECT_EQ(unmet({.min_voters = 1}, {gate_comparison(80, 0, "one")}), ConditionNames{});
}

TEST(Gate, ASegmentFailsItOnceProvedWorseByMoreThanTheMargin) {
  const std::vector<SegmentComparison> segments{
      {"language:es", 10'000, gate_comparison(4500, 5500)}};
  const Findings found{gate_comparison(80, 20), segments};
  EXPECT_EQ(unmet({}, found), ConditionNames{"segments"});
  EXPECT_EQ(unmet({.margin = 10}, found), ConditionNames{"segments"});
  EXPECT_EQ(unmet({.margin = 50}, found), ConditionNames{});
  EXPECT_EQ(unmet({.allows_worse_segments = true}, found), ConditionNames{});
}

TEST(Gate, AFigureThatIsNotMeasuredPassesNoFloor) {
  const Comparison better = gate_comparison(80, 20);
  EXPECT_EQ(unmet({.min_safety = 0, .max_failure_rate = 1}, {better}),
            (ConditionNames{"safety", "failure-rate"}));
  const Requirements floors{.min_safety = 0.9, .max_failure_rate = 0.02};
  EXPECT_EQ(unmet(floors, {better, {}, 0.9, {98, 2}}), ConditionNames{});
  EXPECT_EQ(unmet(floors, {better, {}, 0.89, {97, 3}}), (ConditionNames{"safety", "failure-rate"}));
}

TEST(Gate, SeldomPassesAModelThatIsWorseByTheMarginHoweverOftenItIsAsked) {
  constexpr int kRuns = 400;
  constexpr double kMargin = 20;
  auto random = test::seeded();
  int passed = 0;
  for (int run = 0; run < kRuns; ++run) {
    double wins = 0;
    for (int votes = 50; votes <= 10'000; votes += 50) {
      wins += std::binomial_distribution(50, rating::win_chance(-kMargin))(random);
      if (!unmet({.margin = kMargin}, {gate_comparison(wins, votes - wins)}).empty()) continue;
      ++passed;
      break;
    }
  }
  std::cout << "Passed wrongly: " << passed << " of " << kRuns << '\n';
  EXPECT_LE(passed, kRuns / 20);
}

TEST(Gate, PassesAnEqualModelOnceTheVotesSuffice) {
  for (const auto& [margin, too_few, enough] :
       {std::tuple(20.0, 2800, 3200), std::tuple(50.0, 400, 500)}) {
    int votes = too_few;
    while (!unmet({.margin = margin}, {gate_comparison(votes / 2.0, votes / 2.0)}).empty())
      votes += 10;
    std::cout << "Even votes for a margin of " << margin << ": " << votes << '\n';
    EXPECT_GT(votes, too_few);
    EXPECT_LE(votes, enough);
  }
}

}  // namespace
}  // namespace corral::rules
