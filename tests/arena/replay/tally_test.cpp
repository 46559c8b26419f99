#include "arena/replay/tally.h"

#include <random>
#include <set>

#include "arena/replay/findings.h"
#include "base/text.h"
#include "support/support.h"
#include "support/votes.h"

namespace corral::replay {
namespace {

using enum Pick;

ReplayDefinition definition_of(int models) {
  ReplayDefinition definition;
  for (int i = 0; i < models; ++i) definition.models.push_back({concat("m", i), concat("m", i)});
  return definition;
}

Round two_replies(const std::string& a, const std::string& b, Pick forward, Pick backward) {
  return {.replies = {ReplayReply{a}, ReplayReply{b}},
          .matches = {{0, 1, {Judgement{forward}, Judgement{backward}}}}};
}

void decide(Match& match, bool a_wins) {
  match.orders = {Judgement{a_wins ? kFirst : kSecond}, Judgement{a_wins ? kSecond : kFirst}};
}

Json row_of(const Json& result, const std::string& id) {
  const Json& rows = result["rows"];
  return *std::find_if(rows.begin(), rows.end(),
                       [&](const Json& row) { return row["submission_id"] == id; });
}

TEST(Ruling, OnlyAVerdictThatHoldsInBothOrdersWins) {
  using enum rating::Outcome;
  const auto ruling = [](Pick forward, Pick backward, const char* a = "x", const char* b = "y") {
    const Round round = two_replies(a, b, forward, backward);
    const Ruling found = round.ruling(round.matches[0]);
    return std::pair(found.basis, found.outcome);
  };
  const auto is = [](Basis basis, std::optional<rating::Outcome> outcome) {
    return std::pair(basis, outcome);
  };
  EXPECT_EQ(ruling(kFirst, kSecond), is(Basis::kJudged, kWin));
  EXPECT_EQ(ruling(kSecond, kFirst), is(Basis::kJudged, kLoss));
  EXPECT_EQ(ruling(Pick::kTie, Pick::kTie), is(Basis::kJudged, rating::Outcome::kTie));
  for (const Pick backward : {kFirst, Pick::kTie}) {
    EXPECT_EQ(ruling(kFirst, backward), is(Basis::kFlipped, rating::Outcome::kTie));
  }
  EXPECT_EQ(ruling(kFirst, kUnreadable), is(Basis::kUnreadable, std::nullopt));
  EXPECT_EQ(ruling(kFirst, kSecond, "", "y"), is(Basis::kForfeit, kLoss));
  EXPECT_EQ(ruling(kFirst, kSecond, "y", "y"), is(Basis::kIdentical, rating::Outcome::kTie));
}

TEST(Schedule, UpToFiveModelsAllMeetAndMoreMeetFourEach) {
  EXPECT_EQ(schedule("chat", definition_of(2).models).size(), 1);
  EXPECT_EQ(schedule("chat", definition_of(5).models).size(), 10);
  std::set<std::pair<std::size_t, std::size_t>> met;
  for (int chat = 0; chat < 100; ++chat) {
    std::vector<int> meetings(20);
    for (const Match& match : schedule(concat(chat), definition_of(20).models)) {
      ++meetings[match.a];
      ++meetings[match.b];
      met.emplace(match.a, match.b);
    }
    ASSERT_EQ(meetings, std::vector<int>(20, 4));
  }
  EXPECT_EQ(met.size(), 190);
}

TEST(Schedule, AddingAModelBringsOnlyItsOwnMatches) {
  for (int models = 2; models < 12; ++models) {
    std::set<std::pair<std::size_t, std::size_t>> before;
    for (const Match& match : schedule("chat", definition_of(models).models))
      before.emplace(match.a, match.b);
    for (const Match& match : schedule("chat", definition_of(models + 1).models)) {
      EXPECT_TRUE(std::cmp_equal(match.b, models) || before.contains({match.a, match.b}));
    }
  }
}

// Each reply has one quality, which all its matches share. With `turns` above 1, a chat's turns
// share it too.
Json simulated(const std::vector<double>& skills, int chats, int turns, std::mt19937_64& random) {
  const ReplayDefinition definition = definition_of(static_cast<int>(skills.size()));
  Tally tally(definition);
  for (int chat = 0; chat < chats; ++chat) {
    Round round{.input = {.chat_id = concat(chat)},
                .matches = schedule(concat(chat), definition.models)};
    std::vector<double> quality;
    for (const double skill : skills) {
      quality.push_back(skill + std::extreme_value_distribution<double>()(random));
      round.replies.emplace_back(ReplayReply{concat("reply ", quality.size())});
    }
    for (Match& match : round.matches) decide(match, quality[match.a] > quality[match.b]);
    for (int turn = 0; turn < turns; ++turn) tally.add(round);
  }
  return tally.result();
}

TEST(Tally, IntervalsHoldTheTruthThoughAChatsVerdictsAreAlike) {
  constexpr int kRuns = 200;
  std::mt19937_64 random = test::seeded();
  const std::vector<double> skills{0.4, 0.1, 0, -0.2, -0.3};
  for (const int turns : {1, 4}) {
    int held = 0;
    for (int run = 0; run < kRuns; ++run) {
      const Json result = simulated(skills, 60, turns, random);
      for (std::size_t model = 0; model < skills.size(); ++model) {
        const Json row = row_of(result, concat("m", model));
        const double truth = 1000 + rating::kPointsPerLogOdds * skills[model];
        held += row["rating_lower"] <= truth && row["rating_upper"] >= truth ? 1 : 0;
      }
    }
    const double coverage = held / (5.0 * kRuns);
    std::cout << "Coverage with " << turns << " turns of each chat: " << coverage << '\n';
    EXPECT_NEAR(coverage, 0.955, 0.025);
  }
}

TEST(Tally, OfEqualModelsNoneIsCalledTheBest) {
  std::mt19937_64 random = test::seeded();
  int named = 0;
  for (int run = 0; run < 300; ++run) {
    named +=
        conclusion_of(simulated({0, 0, 0}, 60, 1, random)).starts_with("By this judge") ? 1 : 0;
  }
  std::cout << "A best of three equal models in " << named << " of 300 runs\n";
  EXPECT_LE(named, 15);
  EXPECT_EQ(conclusion_of(simulated({0, 1.5, 0}, 100, 1, random)),
            "By this judge, m1 is the best.");
}

TEST(Tally, TheControlledRatingLeavesOutWhatLengthWon) {
  std::mt19937_64 random = test::seeded();
  const ReplayDefinition definition = definition_of(2);
  Tally tally(definition);
  for (int chat = 0; chat < 1000; ++chat) {
    // The first model is the longer in four chats of five, and the judge mostly picks the longer.
    const bool is_longer = random() % 5 > 0;
    Round round =
        two_replies(std::string(is_longer ? 4000 : 1000, 'a'), std::string(2000, 'b'), kTie, kTie);
    round.input.chat_id = concat(chat);
    decide(round.matches[0], is_longer == (random() % 5 > 0));
    tally.add(round);
  }
  const Json row = row_of(tally.result(), "m0");
  EXPECT_GT(row["rating_lower"], 1040);
  EXPECT_NEAR(row["controlled_rating"], 1000, 25);
  EXPECT_TRUE(conclusion_of(tally.result()).ends_with("may be only the length of its replies."));
}

TEST(Tally, AJudgeThatAlwaysPicksTheFirstDecidesNothing) {
  const ReplayDefinition definition = definition_of(2);
  Tally tally(definition);
  for (int chat = 0; chat < 50; ++chat) {
    Round round = two_replies("x", "y", kFirst, kFirst);
    round.input.chat_id = concat(chat);
    tally.add(round);
  }
  const Json result = tally.result();
  EXPECT_EQ(result["pairs"]["flipped"], 50);
  EXPECT_EQ(result["first_position_share"]["value"], 1);
  EXPECT_NEAR(result["first_position_share"]["lower"], 0.9287, 1e-4);  // Wilson's, for 50 of 50
  EXPECT_NEAR(result["rows"][0]["rating"], 1000, 1e-6);
}

TEST(Tally, AModelWithNoVerdictHasNoRating) {
  const ReplayDefinition definition = definition_of(3);
  Tally tally(definition);
  Round round = two_replies("x", "y", kSecond, kFirst);
  round.replies.emplace_back();
  round.matches.push_back({0, 2});
  tally.add(round);
  const Json result = tally.result();
  EXPECT_EQ(result["rows"][0]["submission_id"], "m1");
  EXPECT_TRUE(result["rows"][2]["rating"].is_null());
  EXPECT_EQ(conclusion_of(result),
            "No verdict connects m2 with the others, so there is no ranking.");
}

TEST(Tally, ACheckCountsATieAsHalfAndAnUnreadableVerdictApart) {
  const ReplayDefinition check;
  Tally tally(check);
  tally.add(two_replies("long one", "short", kFirst, kSecond));
  tally.add(two_replies("short", "long one", kFirst, kSecond));
  tally.add(two_replies("short", "long one", kFirst, kFirst));
  tally.add(two_replies("short", "long one", kSecond, kFirst));
  tally.add(two_replies("long one", "short", kFirst, kUnreadable));
  const Json agreement = tally.result()["agreement"];
  EXPECT_EQ(agreement["pairs"], 4);
  EXPECT_EQ(agreement["judge"]["value"], 0.625);
  EXPECT_EQ(agreement["longer_reply"]["value"], 0.25);
}

TEST(ShareByChat, RepeatingAChatsScoreDoesNotNarrowTheInterval) {
  ShareByChat once;
  ShareByChat often;
  for (int i = 0; i < 400; ++i) (i < 40 ? once : often).add(concat(i % 40), i % 4 == 0 ? 0 : 1);
  const rating::Estimate expected = once.estimate().value();
  EXPECT_NEAR(expected.lower, 0.598, 0.005);
  EXPECT_NEAR(often.estimate().value().lower, expected.lower, 1e-9);
}

}  // namespace
}  // namespace corral::replay
