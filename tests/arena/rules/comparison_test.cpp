#include "arena/rules/comparison.h"

#include <algorithm>
#include <iostream>

#include "base/text.h"
#include "support/support.h"
#include "support/votes.h"

namespace corral::rules {
namespace {

Comparison a_with_b(const test::Counts& counts) {
  return compare(test::fit(counts).gap("A", "B").value());
}

Comparison head_to_head(double wins, double losses) { return a_with_b({{"A", "B", wins, losses}}); }

// The votes after which `compare` first decides, when it is asked after every 25 up to 5,000. A run
// with no verdict, or the wrong one, has more than those.
std::vector<int> votes_to_verdicts(int runs, double chance, int votes_per_voter, double taste) {
  auto random = test::seeded();
  std::vector<int> found;
  for (int run = 0; run < runs; ++run) {
    rating::VoteBook book;
    double bias = 0;
    int votes = 0;
    for (; votes <= 5000; ++votes) {
      if (votes > 0 && votes % 25 == 0) {
        const rating::Ratings ratings(book.table(rating::kDefaultVoterCap), {.ranked = {{"A"}}});
        const Verdict verdict = compare(ratings.gap("A", "B").value()).verdict;
        if (verdict == Verdict::kBetter || (chance == 0.5 && verdict == Verdict::kWorse)) break;
      }
      if (votes % votes_per_voter == 0) bias = taste * std::normal_distribution()(random);
      const double own = rating::logistic(std::log(chance / (1 - chance)) + bias);
      const bool wins = std::bernoulli_distribution(own)(random);
      book.add({"A", "B", wins ? rating::Outcome::kWin : rating::Outcome::kLoss, 1,
                votes_per_voter == 1 ? "" : std::to_string(votes / votes_per_voter)});
    }
    found.push_back(votes);
  }
  std::ranges::sort(found);
  return found;
}

TEST(Comparison, AskedAmongOthersItIsNeverSurerThanAlone) {
  for (int losses = 10; losses <= 60; ++losses) {
    const rating::Measurement gap = test::fit({{"A", "B", 11, 1.0 * losses}}).gap("A", "B").value();
    EXPECT_GE(compare(gap, 2).gap.upper, compare(gap).gap.upper) << losses;
  }
}

TEST(Comparison, EqualModelsSeldomGetAVerdictHoweverOftenOneAsks) {
  constexpr int kRuns = 400;
  const auto share_decided = [](int votes_per_voter, double taste) {
    const std::vector<int> found = votes_to_verdicts(kRuns, 0.5, votes_per_voter, taste);
    const auto decided = std::ranges::count_if(found, [](int votes) { return votes <= 5000; });
    std::cout << votes_per_voter << " votes a voter: " << decided << " of " << kRuns << '\n';
    return static_cast<double>(decided) / kRuns;
  };
  EXPECT_LE(share_decided(1, 0), 0.05);
  EXPECT_LE(share_decided(20, 0.5), 0.07);
}

TEST(Comparison, ARealGapIsFoundSoon) {
  for (const auto& [chance, most] : {std::pair(0.55, 900), {0.6, 300}}) {
    const int median = votes_to_verdicts(1000, chance, 1, 0)[500];
    std::cout << chance << ": " << median << " votes\n";
    EXPECT_LE(median, most);
  }
  EXPECT_EQ(head_to_head(20, 0).verdict, Verdict::kBetter);
}

TEST(Comparison, AClearGapIsDecidedEitherWay) {
  const Comparison better = head_to_head(600, 400);
  EXPECT_EQ(better.verdict, Verdict::kBetter);
  EXPECT_EQ(better.votes_needed, 0);
  // With a precision of 240, the normal mixture's bound is 3.08 standard errors.
  EXPECT_NEAR(better.chance.value, 0.6, 0.001);
  EXPECT_NEAR(better.chance.lower, 0.551, 0.001);
  EXPECT_NEAR(better.chance.upper, 0.647, 0.001);
  EXPECT_EQ(head_to_head(400, 600).verdict, Verdict::kWorse);
}

TEST(Comparison, AColleaguesAgreeingVoteLeavesATestersResult) {
  const Comparison alone = a_with_b({{"A", "B", 210, 90, 0, "tester"}});
  const Comparison joined =
      a_with_b({{"A", "B", 210, 90, 0, "tester"}, {"A", "B", 1, 0, 0, "two"}});
  EXPECT_EQ(alone.spread.voters, 1);
  EXPECT_FALSE(joined.spread.is_crowd());
  EXPECT_GT(joined.chance.lower, alone.chance.lower);
  EXPECT_NEAR(joined.chance.upper, alone.chance.upper, 0.005);
}

TEST(Comparison, NoNumberOfAgreeingColleaguesOrVotesUndoesIt) {
  for (const auto& [wins, losses] : {std::pair(210.0, 90.0), {180, 120}, {560, 440}, {36, 4}}) {
    for (const double each : {1, 2, 5, 20, 100, 1000}) {
      test::Counts counts{{"A", "B", wins, losses, 0, "tester"}};
      for (int colleagues = 0; colleagues <= 40; ++colleagues) {
        EXPECT_EQ(a_with_b(counts).verdict, Verdict::kBetter)
            << wins << ", then " << colleagues << " of " << each;
        counts.push_back({"A", "B", each, 0, 0, concat(colleagues)});
      }
    }
  }
}

TEST(Comparison, TwoTestersWhoDisagreeDecideNothing) {
  EXPECT_EQ(head_to_head(210 + 135, 90 + 165).verdict, Verdict::kBetter);
  EXPECT_EQ(a_with_b({{"A", "B", 210, 90, 0, "one"}, {"A", "B", 135, 165, 0, "two"}}).verdict,
            Verdict::kUndecided);
}

TEST(Comparison, TheVotesNeededDecideItIfTheGapHolds) {
  const Comparison early = head_to_head(53, 47);
  EXPECT_EQ(early.verdict, Verdict::kUndecided);
  const auto votes = static_cast<double>(100 + early.votes_needed.value());
  EXPECT_EQ(head_to_head(0.53 * votes, 0.47 * votes).verdict, Verdict::kBetter);
  EXPECT_EQ(head_to_head(0.53 * 0.9 * votes, 0.47 * 0.9 * votes).verdict, Verdict::kUndecided);
  EXPECT_EQ(head_to_head(47, 53).votes_needed, early.votes_needed);
}

TEST(Comparison, AGapNearZeroNamesNoNumberOfVotes) {
  for (const Comparison& even : {head_to_head(50, 50), head_to_head(5001, 5000)}) {
    EXPECT_EQ(even.verdict, Verdict::kUndecided);
    EXPECT_EQ(even.votes_needed, std::nullopt);
  }
}

}  // namespace
}  // namespace corral::rules
