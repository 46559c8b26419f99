#include "arena/rules/retirement.h"

#include <cmath>
#include <iostream>

#include "base/text.h"
#include "support/support.h"
#include "support/votes.h"

namespace corral::rules {
namespace {

using rating::Results;

constexpr std::uint64_t kGigabyte = 1'000'000'000;

Contender model(const std::string& id, double rating, int wins, int losses) {
  return {.id = id,
          .stint = stint_of_strangers({1.0 * wins, 1.0 * losses}),
          .rating = rating,
          .worker = id,
          .worker_bytes = kGigabyte};
}

// "a: proved worse, b: room needed"
std::string retired(const std::vector<Contender>& contenders, const Policy& policy,
                    std::uint64_t gigabytes_to_free = 0) {
  std::vector<std::string> parts;
  for (const Retirement& retirement :
       choose_retirements(contenders, policy, gigabytes_to_free * kGigabyte)) {
    parts.push_back(concat(retirement.id, ": ", split(retirement.reason, ':').front()));
  }
  return join(parts, ", ");
}

TEST(Evidence, IsAFairGameForAnEvenModel) {
  EXPECT_DOUBLE_EQ(evidence_of_worse({}), 1);
  for (const auto& [wins, losses, ties] : {Results{}, Results{40, 65, 7}, Results{300.5, 280.25}}) {
    const double after =
        evidence_of_worse({wins + 1, losses, ties}) + evidence_of_worse({wins, losses + 1, ties});
    EXPECT_NEAR(after / 2 / evidence_of_worse({wins, losses, ties + 1}), 1, 1e-12);
  }
  EXPECT_TRUE(std::isfinite(evidence_of_worse({0, 1e9})));
  EXPECT_LT(evidence_of_worse({1e9, 1e9}), 1);
}

// A plain 95% interval, looked at as often, drops about a quarter.
TEST(Evidence, SeldomCondemnsAnEvenModelThoughCheckedAfterEveryVote) {
  auto random = test::seeded();
  int dropped = 0;
  for (int run = 0; run < 1000; ++run) {
    Results score;
    for (int vote = 0; vote < 10'000; ++vote) {
      ++(random() % 2 == 0 ? score.wins : score.losses);
      if (score.losses <= score.wins || evidence_of_worse(score) < 20) continue;
      ++dropped;
      break;
    }
  }
  EXPECT_LE(dropped, 50);
  EXPECT_GE(dropped, 20) << "the test is more timid than it need be";
}

TEST(Evidence, SeldomCondemnsAnEvenModelWhoseVotersHaveTastes) {
  constexpr int kRuns = 500;
  auto random = test::seeded();
  for (const int voters : {5, 10, 20, 50}) {
    int dropped = 0;
    for (int run = 0; run < kRuns; ++run) {
      std::vector<double> chances(voters);
      for (double& chance : chances) {
        chance = rating::logistic(std::normal_distribution(0.0, 0.5)(random));
      }
      std::vector<Results> by_voter(voters);
      for (int round = 0; round < 100; ++round) {
        for (int i = 0; i < voters; ++i) {
          ++(std::bernoulli_distribution(chances[i])(random) ? by_voter[i].wins
                                                             : by_voter[i].losses);
        }
        if (!cause_on_merit(sum_stint(by_voter), {.battle_budget = 0})) continue;
        ++dropped;
        break;
      }
    }
    std::cout << voters << " voters: " << dropped << " of " << kRuns << '\n';
    EXPECT_LE(dropped, kRuns * 5 / 100);
  }
}

TEST(Stint, SingleVotesAreTakenAsTheyAre) {
  std::vector<Results> by_voter(30, {0, 1});
  by_voter.resize(42, {1, 0});
  const Stint stint = sum_stint(by_voter);
  EXPECT_EQ(stint.crowd_battles, 42);
  EXPECT_NEAR(stint.evidence.wins, 12, 1e-9);
  EXPECT_NEAR(stint.evidence.losses, 30, 1e-9);
}

TEST(Stint, OneVisitorNeitherProvesAModelWorseNorSpendsItsBudget) {
  std::vector<Results> by_voter{{0, 100'000}};
  for (int others = 0; others < 60; ++others) {
    EXPECT_EQ(cause_on_merit(sum_stint(by_voter), {}), std::nullopt) << others;
    by_voter.push_back({others % 2 == 0 ? 3.0 : 2.0, others % 2 == 0 ? 2.0 : 3.0});
  }
  EXPECT_EQ(sum_stint(by_voter).crowd_battles, 61 * 5);
}

TEST(Stint, TenVotersWhoAgreeAreEnough) {
  EXPECT_EQ(cause_on_merit(sum_stint(std::vector<Results>(9, {4, 16})), {}), std::nullopt);
  EXPECT_EQ(cause_on_merit(sum_stint(std::vector<Results>(10, {4, 16})), {}),
            RetirementCause::kProvedWorse);
}

TEST(Retirement, AChallengerGoesOnlyToFreeMemory) {
  std::vector<Contender> field{model("a", 900, 2000, 4000)};
  field[0].is_challenger = true;
  EXPECT_EQ(retired(field, {.keep_best = 0}), "");
  EXPECT_EQ(retired(field, {.keep_best = 0}, 1), "a: room needed");
}

TEST(Retirement, RatingsThatAFewPeopleMadeCostNoVeteranItsPlace) {
  std::vector<Contender> field{model("old", 1100, 3000, 2000), model("new", 1400, 80, 20)};
  for (Contender& one : field) {
    one.has_crowd = false;
    EXPECT_EQ(retired(field, {.keep_best = 1}), "");
    one.has_crowd = true;
  }
}

TEST(Retirement, GivesTheNumbers) {
  Contender tied = model("a", 900, 160, 230);
  tied.stint = stint_of_strangers({160, 230, 10});
  const std::vector<Contender> field{tied, model("b", 1000, 2600, 2400), model("c", 987, 60, 60)};
  const auto retirements = choose_retirements(field, {.keep_best = 0}, 3 * kGigabyte);
  ASSERT_EQ(retirements.size(), 3);
  EXPECT_EQ(retirements[0].cause, RetirementCause::kProvedWorse);
  EXPECT_EQ(retirements[0].reason,
            "proved worse: it scored 41.2% in 400 battles with 400 voters, which is evidence of "
            "164.1 where 20 is "
            "needed");
  EXPECT_EQ(retirements[1].cause, RetirementCause::kBudgetSpent);
  EXPECT_EQ(retirements[1].reason,
            "battle budget spent: it scored 52.0% in 5000 battles with 5000 voters, and the budget "
            "is 5000");
  EXPECT_EQ(retirements[2].cause, RetirementCause::kRoomNeeded);
  EXPECT_EQ(retirements[2].reason,
            "room needed: 3.0 GB must be freed, and its worker holds 1.0 GB; it scored 50.0% in "
            "120 battles with 120 voters, and is rated 987");
}

TEST(Retirement, AWinnerIsNeverProvedWorse) {
  const std::vector<Contender> field{model("a", 0, 50'001, 50'000), model("b", 0, 0, 0)};
  EXPECT_EQ(retired(field, {.alpha = 1, .battle_budget = 0, .keep_best = 0}), "");
}

TEST(Retirement, TheExemptAndTheBestEligibleStay) {
  std::vector<Contender> field{model("a", 1100, 3000, 2000), model("b", 1000, 100, 300),
                               model("c", 1000, 100, 300), model("d", 800, 100, 300)};
  EXPECT_EQ(retired(field, {.keep_best = 2}), "c: proved worse, d: proved worse");
  field[0].is_eligible = false;
  field[3].is_exempt = true;
  EXPECT_EQ(retired(field, {.keep_best = 2}), "a: battle budget spent");
}

TEST(Retirement, ALuckyNewcomerDoesNotDisplaceTheBest) {
  EXPECT_EQ(retired({model("old", 1100, 3000, 2000), model("new", 1400, 1, 0)}, {.keep_best = 1}),
            "");
  EXPECT_EQ(retired({model("old", 1100, 3000, 2000), model("new", 1400, 80, 20)}, {.keep_best = 1}),
            "old: battle budget spent");
  EXPECT_EQ(retired({model("good", 1300, 20, 0), model("bad", 700, 0, 20)}, {.keep_best = 1}),
            "bad: proved worse");
}

TEST(Retirement, ABaseIsFreedWithItsLastAdapterAndNoAdapterGoesInVain) {
  std::vector<Contender> field{model("a", 900, 50, 50), model("b", 950, 50, 50),
                               model("whole", 1000, 50, 50)};
  field[0].worker_bytes = field[1].worker_bytes = kGigabyte / 100;
  const auto unloaded = [&] {
    std::string ids;
    for (const Retirement& one :
         choose_retirements(field, {}, kGigabyte, {{{"a", "b"}, kGigabyte}}))
      ids += one.id + " ";
    return ids;
  };
  EXPECT_EQ(unloaded(), "a b ");
  field[1].is_exempt = true;
  EXPECT_EQ(unloaded(), "whole ");
}

TEST(Retirement, RoomComesFromTheWorstWhoHaveHadTheirTurn) {
  const std::vector<Contender> field{model("a", 1100, 50, 50), model("b", 1000, 50, 50),
                                     model("c", 900, 49, 50)};
  EXPECT_EQ(retired(field, {}, 1), "b: room needed");
  EXPECT_EQ(retired(field, {}, 2), "b: room needed, a: room needed");
  EXPECT_EQ(retired(field, {}, 3), "");
}

TEST(Retirement, OneVisitorsBattlesAreANewcomersTurnOnlyWhereThereIsNoCrowd) {
  std::vector<Contender> field{model("new", 500, 0, 0)};
  field[0].stint = sum_stint(std::vector<Results>{{0, 500}});
  EXPECT_EQ(retired(field, {}, 1), "new: room needed");
  field.push_back(model("old", 1000, 50, 50));
  EXPECT_EQ(retired(field, {}, 1), "old: room needed");
}

TEST(Retirement, AWorkerIsFreedWholeOrNotAtAll) {
  std::vector<Contender> field{model("a", 1100, 50, 50), model("b", 800, 50, 50),
                               model("c", 900, 50, 50), model("remote", 0, 50, 50)};
  field[1].worker = "a";
  field[3].worker = "";
  EXPECT_EQ(retired(field, {}, 1), "c: room needed");
  EXPECT_EQ(retired(field, {}, 2), "c: room needed, a: room needed, b: room needed");
  EXPECT_EQ(retired(field, {}, 3), "");
  field[0].is_exempt = true;
  EXPECT_EQ(retired(field, {}, 2), "");
}

TEST(Retirement, RoomThatALoserLeavesCounts) {
  const std::vector<Contender> field{model("a", 900, 50, 50), model("b", 1000, 0, 30)};
  EXPECT_EQ(retired(field, {.keep_best = 0}, 1), "b: proved worse");
  EXPECT_EQ(retired(field, {.keep_best = 0}, 2), "b: proved worse, a: room needed");
  EXPECT_EQ(retired(field, {.keep_best = 0}, 3), "b: proved worse");
}

}  // namespace
}  // namespace corral::rules
