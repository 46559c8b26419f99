#include "arena/experiments/effect.h"

#include <algorithm>
#include <functional>
#include <iostream>
#include <random>

#include "support/support.h"
#include "support/votes.h"

namespace corral::experiments {
namespace {

using Random = std::mt19937_64;
using Figure = std::function<double(Random&, bool is_in_arm, int phase)>;

struct Phase {
  double share = 0.5;
  int users = 0;
};

// How many users there were at the first verdict, or 0. It looks after every tenth, and early on
// after each.
int users_at_verdict(const std::vector<Phase>& phases, const Figure& figure, Random& random) {
  std::vector<Stratum> strata;
  int users = 0;
  for (const Phase& phase : phases) {
    strata.emplace_back();
    for (int i = 0; i < phase.users; ++i) {
      const bool is_in_arm = std::bernoulli_distribution(phase.share)(random);
      (is_in_arm ? strata.back().arm : strata.back().control)
          .add(figure(random, is_in_arm, static_cast<int>(strata.size())));
      ++users;
      if (users > 500 && users % 10 != 0) continue;
      const auto effect = effect_of(strata);
      if (effect && (effect->lower > 0 || effect->upper < 0)) return users;
    }
  }
  return 0;
}

double false_verdicts(const char* what, const std::vector<Phase>& phases, const Figure& figure) {
  constexpr int kRuns = 500;
  std::mt19937_64 random = test::seeded();
  int verdicts = 0;
  for (int run = 0; run < kRuns; ++run)
    verdicts += users_at_verdict(phases, figure, random) > 0 ? 1 : 0;
  std::cout << what << ", at " << 100 * phases[0].share << "%: " << 100.0 * verdicts / kRuns
            << "% of runs\n";
  return static_cast<double>(verdicts) / kRuns;
}

double chance(Random& random, double share) {
  return std::bernoulli_distribution(share)(random) ? 1 : 0;
}

TEST(Effect, EqualArmsSeldomGetAVerdictHoweverOftenOneLooks) {
  for (const double share : {0.5, 0.1}) {
    const std::vector<Phase> phases{{share, 20'000}};
    EXPECT_LE(false_verdicts("Yes or no", phases,
                             [](Random& random, bool, int) { return chance(random, 0.3); }),
              0.05);
    EXPECT_LE(false_verdicts("Rare", phases,
                             [](Random& random, bool, int) { return chance(random, 0.005); }),
              0.05);
    const auto turns = [](Random& random, bool, int) {
      return std::ceil(std::lognormal_distribution<double>(1, 1.5)(random));
    };
    EXPECT_LE(false_verdicts("Heavy-tailed", phases, turns), 0.07);
  }
}

TEST(Effect, AChangeOfSharesWhileTheMetricDriftsIsNoDifference) {
  const auto drifting = [](Random& random, bool, int phase) {
    return chance(random, 0.15 * phase);
  };
  EXPECT_LE(false_verdicts("Drifting", {{0.1, 5000}, {0.5, 5000}, {0.9, 5000}}, drifting), 0.07);
}

TEST(Effect, ThreePointsOfReturnAreFoundWithinAFewThousandUsers) {
  std::mt19937_64 random = test::seeded();
  const auto returns = [](Random& drawn, bool is_in_arm, int) {
    return chance(drawn, is_in_arm ? 0.33 : 0.3);
  };
  std::vector<int> users(501);
  for (int& one : users) one = users_at_verdict({{0.5, 100'000}}, returns, random);
  std::ranges::sort(users);
  std::cout << "Median users in each arm: " << users[250] / 2 << '\n';
  EXPECT_GT(users.front(), 0);
  EXPECT_LE(users[250] / 2, 4500);
}

TEST(Effect, AHandfulOfUsersProvesNothingAndNoEventsAreNoCertainty) {
  Stratum few;
  few.control.add(0, 1000);
  few.arm.add(1, 9);
  EXPECT_EQ(effect_of({&few, 1}).value().lower, 0);
  few.arm.add(1);
  EXPECT_GT(effect_of({&few, 1}).value().lower, 0.5);

  Stratum none;
  none.control.add(0, 100);
  EXPECT_FALSE(effect_of({&none, 1}));
  none.arm.add(0, 100);
  EXPECT_GT(effect_of({&none, 1}).value().upper, 0.03);
  EXPECT_GT(effect_of({&none, 1}, 5).value().upper, effect_of({&none, 1}).value().upper);
}

}  // namespace
}  // namespace corral::experiments
