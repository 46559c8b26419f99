#include "arena/rules/segments.h"

#include <algorithm>
#include <iostream>

#include "base/text.h"
#include "support/support.h"
#include "support/votes.h"

namespace corral::rules {
namespace {

struct TaggedVotes {
  // With no `voter`, it is a new person's.
  void cast(bool a_wins, const std::vector<std::string>& tags, std::string voter = "",
            const char* a = "A", const char* b = "B") {
    if (voter.empty()) voter = concat("person ", ++people);
    book.add({a, b, a_wins ? rating::Outcome::kWin : rating::Outcome::kLoss, 1, voter});
    for (const std::string& tag : tags) book.tag_last(tag);
  }
  void cast_many(int wins, int losses, const std::string& tag) {
    for (int vote = 0; vote < wins + losses; ++vote) cast(vote < wins, {tag});
  }
  [[nodiscard]] Segments segments() const {
    return book.compare("A", "B", rating::kDefaultVoterCap);
  }
  [[nodiscard]] std::vector<std::string> tags(std::optional<Verdict> wanted = {}) const {
    std::vector<std::string> found;
    for (const SegmentComparison& one : segments().compared) {
      if (!wanted || one.comparison.verdict == wanted) found.push_back(one.tag);
    }
    return found;
  }

  SegmentBook book;
  int people = 0;
};

using TagList = std::vector<std::string>;

// Of runs with 20 even segments, the share that names one as worse at any look. With a
// lead, the two never meet, and both battle an opponent that is stronger by so many log-odds.
double share_of_false_alarms(int runs, int votes_per_voter, double taste,
                             double opponents_lead = 0) {
  auto random = test::seeded();
  int alarms = 0;
  for (int run = 0; run < runs; ++run) {
    TaggedVotes votes;
    std::string segment;
    double chance = 0.5;
    for (int vote = 0, look = 25 * votes_per_voter; look <= 4000; ++vote) {
      if (vote % votes_per_voter == 0) {
        // Some are much rarer than others, so the number that is compared grows between looks.
        segment = concat("topic:", std::min(random() % 20, random() % 20));
        chance = rating::logistic(taste * std::normal_distribution()(random) - opponents_lead);
      }
      votes.cast(std::bernoulli_distribution(chance)(random), {segment},
                 concat(vote / votes_per_voter), opponents_lead > 0 && vote % 2 == 0 ? "B" : "A",
                 opponents_lead > 0 ? "C" : "B");
      if (vote < look) continue;
      look += look / 4;
      if (votes.tags(Verdict::kWorse).empty()) continue;
      ++alarms;
      break;
    }
  }
  std::cout << "False alarms with " << votes_per_voter << " votes a voter: " << alarms << " of "
            << runs << '\n';
  return static_cast<double>(alarms) / runs;
}

TEST(Segments, TwentyEvenOnesSeldomHaveOneNamedHoweverOftenOneLooks) {
  EXPECT_LE(share_of_false_alarms(400, 1, 0), 0.05);
  EXPECT_LE(share_of_false_alarms(400, 5, 1), 0.05);
  EXPECT_LE(share_of_false_alarms(400, 20, 1), 0.05);
  EXPECT_LE(share_of_false_alarms(400, 1, 0, 2), 0.05);
}

TEST(Segments, OneWithAChanceOf22PercentIsFoundAmongTwenty) {
  auto random = test::seeded();
  std::vector<int> needed;
  for (int run = 0; run < 200; ++run) {
    TaggedVotes votes;
    for (int other = 0; other < 19; ++other) votes.cast_many(11, 7, concat("language:", other));
    int cast = 0;
    while (cast < 1000 && votes.tags(Verdict::kWorse).empty()) {
      for (int i = 0; i < 5; ++i, ++cast)
        votes.cast(std::bernoulli_distribution(0.22)(random), {"language:es"});
    }
    needed.push_back(cast);
  }
  std::ranges::sort(needed);
  std::cout << "Votes in the segment: median " << needed[100] << ", 90% " << needed[180] << '\n';
  EXPECT_LE(needed[100], 80);
  EXPECT_LE(needed[180], 130);
}

TEST(Segments, SpanishIsNamedBesideEnglishAndCorralsOwnTags) {
  auto random = test::seeded();
  std::vector<int> needed;
  for (int run = 0; run < 200; ++run) {
    TaggedVotes votes;
    int spanish = 0;
    while (spanish < 1000 && std::ranges::count(votes.tags(Verdict::kWorse), "language:es") == 0) {
      for (int i = 0; i < 25; ++i) {
        const bool is_spanish = i % 5 == 0;
        spanish += is_spanish ? 1 : 0;
        votes.cast(std::bernoulli_distribution(is_spanish ? 0.22 : 0.61)(random),
                   {is_spanish ? "language:es" : "language:en", concat("character:", random() % 4),
                    concat("depth:", random() % 4)});
      }
    }
    needed.push_back(spanish);
  }
  std::ranges::sort(needed);
  std::cout << "Spanish votes: median " << needed[100] << ", 90% " << needed[180] << '\n';
  EXPECT_LE(needed[180], 100);
}

TEST(Segments, TheBarRisesWithTheirNumber) {
  TaggedVotes votes;
  votes.cast_many(30, 70, "language:es");
  EXPECT_EQ(votes.tags(Verdict::kWorse), TagList{"language:es"});
  for (int other = 0; other < 49; ++other) votes.cast_many(5, 5, concat("language:", other));
  EXPECT_EQ(votes.tags(Verdict::kWorse), TagList{});
}

TEST(Segments, ARoutIsNamedAsSoonAsAMilderDefeat) {
  for (int wins = 0; wins <= 3; ++wins) {
    TaggedVotes votes;
    for (int other = 0; other < 19; ++other) votes.cast_many(5, 5, concat("language:", other));
    votes.cast_many(wins, 32 - wins, "language:es");
    EXPECT_EQ(votes.tags(Verdict::kWorse), TagList{"language:es"}) << wins;
  }
}

TEST(Segments, ACommonOpponentConnectsTheTwo) {
  TaggedVotes votes;
  for (int vote = 0; vote < 100; ++vote) {
    votes.cast(vote < 20, {"language:es"}, "", "A", "C");
    votes.cast(vote < 70, {"language:es"}, "", "B", "C");
    votes.cast(vote < 50, {"language:fr"}, "", "B", "C");
  }
  EXPECT_EQ(votes.tags(), TagList{"language:es"});
  EXPECT_EQ(votes.tags(Verdict::kWorse), TagList{"language:es"});
}

TEST(Segments, IdsNeitherFillMemoryNorDrownARareSegment) {
  TaggedVotes votes;
  for (int vote = 0; vote < 60'000; ++vote) {
    const bool is_spanish = vote % 1000 == 999;
    votes.cast(!is_spanish && vote % 2 == 0,
               {is_spanish ? "language:es" : "language:en", concat("request:", vote),
                concat("key-", vote, ":x")});
    ASSERT_LE(votes.book.tags_held(), SegmentBook::kMaxTagsHeld);
  }
  const Segments found = votes.segments();
  EXPECT_EQ(votes.tags(), (TagList{"language:es", "language:en"}));
  EXPECT_EQ(found.compared[0].votes, 60);
  EXPECT_EQ(found.compared[0].comparison.verdict, Verdict::kWorse);
}

TEST(Segments, ANameWithManyValuesLeavesRoomForTheOthers) {
  TaggedVotes votes;
  for (const char* name : {"character:", "city:", "school:"}) {
    for (int value = 0; value < 60; ++value) votes.cast_many(20, 20, concat(name, value));
  }
  votes.cast_many(0, 30, "language:es");
  EXPECT_EQ(votes.tags().size(), kMaxSegments);
  EXPECT_EQ(votes.segments().left_out, 81);
  EXPECT_EQ(votes.tags(Verdict::kWorse), TagList{"language:es"});
}

TEST(Segments, OneVisitorMakesNoSegmentInACrowdButALoneTesterDoes) {
  TaggedVotes votes;
  for (int vote = 0; vote < 50; ++vote) votes.cast(false, {"character:Mine"}, "visitor");
  EXPECT_EQ(votes.tags(Verdict::kWorse), TagList{"character:Mine"});
  votes.cast_many(10, 10, "character:Ada");
  EXPECT_EQ(votes.tags(), TagList{"character:Ada"});
}

}  // namespace
}  // namespace corral::rules
