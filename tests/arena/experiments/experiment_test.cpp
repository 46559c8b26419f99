#include "arena/experiments/experiment.h"

#include <iostream>
#include <random>

#include "arena/experiments/request.h"
#include "base/text.h"
#include "support/support.h"
#include "support/votes.h"

namespace corral::experiments {
namespace {

constexpr std::int64_t kHourMs = 3'600'000;

// An experiment with its users in memory.
struct Trial {
  explicit Trial(const std::vector<int>& shares) {
    experiment.plan = {
        .metric = "turns", .arms = std::vector<Arm>(shares.size()), .split = Split(shares)};
    experiment.progress.totals = Totals(shares.size());
  }

  [[nodiscard]] int arm_at(int slot) const { return experiment.plan.split.slot(slot).arm; }

  // A user's slot is their number, modulo the slots.
  void chat(int number, std::int64_t time_ms, std::string context = "", bool has_failed = false) {
    const Split& split = experiment.plan.split;
    const int slot = number % kSlots;
    if (context.empty()) context = std::to_string(++contexts);
    const Turn turn{slot, split.phase(), arm_at(slot), time_ms, context, has_failed, 2};
    const auto [found, is_new] = users.try_emplace(number, User::entering_with(turn));
    if (!is_new) experiment.progress.totals.take_out(found->second);
    found->second.add(turn, split);
    found->second = User::decode(found->second.encoded());
    experiment.progress.totals.put_in(found->second);
  }

  void advance(std::int64_t time_ms) {
    for (auto& [number, user] : users) {
      experiment.progress.totals.take_out(user);
      user.advance(time_ms, experiment.plan.split);
      experiment.progress.totals.put_in(user);
    }
  }

  [[nodiscard]] Json metric(const char* name, int arm = 0) const {
    return experiment.metrics_of(arm)[name];
  }

  Experiment experiment;
  std::map<int, User> users;
  int contexts = 0;
};

TEST(Split, AChangeGivesTheNewSharesAndMovesNobodyOutOfAnArmThatDoesNotShrink) {
  std::mt19937_64 random = test::seeded();
  Split split({800, 100, 100});
  for (int change = 0; change < 30; ++change) {
    const Split before = Json(split).get<Split>();
    const int second = static_cast<int>(random() % 500);
    const int third = static_cast<int>(random() % 500);
    split.change({kSlots - second - third, second, third});
    std::vector<int> held(3);
    for (int slot = 0; slot < kSlots; ++slot) {
      const int was = before.slot(slot).arm;
      ++held[split.slot(slot).arm];
      ASSERT_TRUE(split.slot(slot).arm == was || split.shares()[was] < before.shares()[was]);
    }
    ASSERT_EQ(held, split.shares());
  }
}

TEST(Metrics, ARepeatedRequestIsARegenerationUnlessItFailedOrIsLate) {
  Trial trial({1000, 0});
  trial.chat(0, 0, "hello", true);
  trial.chat(0, 1, "hello");
  trial.chat(0, 2, "hello");
  trial.chat(0, 3, "more");
  trial.chat(0, kHourMs, "more");
  EXPECT_EQ(trial.metric("turns")["mean"], 3);
  EXPECT_EQ(trial.metric("regenerations")["mean"], 1);
  EXPECT_EQ(trial.metric("regeneration_rate")["mean"], 0.25);
  EXPECT_EQ(trial.metric("failure_rate")["mean"], 0.2);
  EXPECT_EQ(trial.metric("latency_s")["mean"], 2);
  EXPECT_EQ(trial.metric("thumbs_up")["mean"], 0);
}

TEST(Metrics, AReturnCountsOnlyForUsersWhoHaveHadTheTime) {
  Trial trial({1000, 0});
  for (const int hour : {0, 30}) trial.chat(0, hour * kHourMs);
  for (const int hour : {0, 23, 7 * 24 + 1}) trial.chat(1, hour * kHourMs);
  for (const int hour : {0, 49}) trial.chat(2, hour * kHourMs);
  for (const int hour : {170, 195}) trial.chat(3, hour * kHourMs);
  trial.advance(200 * kHourMs);
  for (const char* name : {"next_day_return", "week_return"}) {
    EXPECT_EQ(trial.metric(name)["users"], 3);
    EXPECT_DOUBLE_EQ(trial.metric(name)["mean"], 1.0 / 3);
  }
  trial.advance(218 * kHourMs);
  EXPECT_EQ(trial.metric("next_day_return")["mean"], 0.5);
}

// Users differ widely in how often they come, more arrive each day, and everyone chats more as the
// days pass. The arm goes from 10% to 50%, back to 20%, and to 80%. `lift` is its effect.
int verdict_of_a_rollout(double lift, std::mt19937_64& random) {
  Trial trial({900, 100});
  std::vector<std::pair<int, double>> people;
  for (int day = 0; day < 8; ++day) {
    const std::map<int, int> shares{{2, 500}, {4, 200}, {6, 800}};
    if (shares.contains(day))
      trial.experiment.change_shares({kSlots - shares.at(day), shares.at(day)});
    trial.advance(24 * kHourMs * day);
    for (int i = 0; i < (day == 0 ? 400 : 40); ++i) {
      people.emplace_back(static_cast<int>(random() % 100'000'000),
                          std::lognormal_distribution<double>(-1.5, 1)(random));
    }
    for (const auto& [number, rate] : people) {
      const double mean = rate * (1 + day / 4.0) * (trial.arm_at(number % kSlots) == 1 ? lift : 1);
      for (int turns = std::poisson_distribution<int>(mean)(random); turns > 0; --turns) {
        trial.chat(number, 24 * kHourMs * day);
      }
      if (number % 50 != 0) continue;
      if (const int standing = trial.experiment.standing_of(1); standing != 0) return standing;
    }
  }
  return 0;
}

TEST(Experiment, MovingReturningUsersBetweenArmsIsNoDifference) {
  std::mt19937_64 random = test::seeded();
  int verdicts = 0;
  for (int run = 0; run < 100; ++run) verdicts += std::abs(verdict_of_a_rollout(1, random));
  std::cout << "A verdict in " << verdicts << " of 100 rollouts of an equal arm\n";
  EXPECT_LE(verdicts, 7);
  EXPECT_EQ(verdict_of_a_rollout(3, random), 1);
}

TEST(Experiment, UsersWhoAreMovedToAnArmAddToItsEvidence) {
  Trial trial({1000, 0});
  for (int user = 0; user < 1000; ++user) trial.chat(user, 0);
  trial.experiment.change_shares({700, 300});
  trial.advance(1);
  for (int user = 0; user < 1000; ++user) {
    for (int turn = 0; turn < 2 + trial.arm_at(user); ++turn) trial.chat(user, 2);
  }
  const Json turns = trial.metric("turns", 1);
  EXPECT_EQ(turns["users"], 300);
  EXPECT_EQ(turns["difference"]["value"], 1);
  EXPECT_EQ(turns["verdict"], "higher");

  // At 100% there is no control to compare with, so the last result stands.
  trial.experiment.change_shares({0, 1000});
  for (int user = 0; user < 1000; ++user) trial.chat(user, 3);
  EXPECT_EQ(trial.metric("turns", 1), turns);
  EXPECT_EQ(trial.experiment.progress.totals.users(1), 1000);
}

TEST(Experiment, AnArmThatEqualsTheControlKeepsItsMeanWhenAnotherIsRaised) {
  Trial trial({800, 100, 100});
  for (int user = 0; user < 1000; ++user) trial.chat(user, 0);
  trial.experiment.change_shares({500, 400, 100});
  trial.advance(1);
  for (int user = 0; user < 1000; ++user) trial.chat(user, 2);
  for (const int arm : {0, 1, 2}) EXPECT_EQ(trial.metric("turns", arm)["mean"], 2);
}

TEST(Experiment, AGuardrailNeedsProofOfMoreThanItsMargin) {
  Trial trial({500, 500});
  trial.experiment.plan.guardrails = {{"failure_rate", true, 0.3}, {"turns", true, 0}};
  for (int user = 0; user < 1000; ++user) trial.chat(user, 0, "", user >= 500 && user % 4 == 0);
  EXPECT_FALSE(trial.experiment.breach_by(1));
  trial.experiment.plan.guardrails.push_back({"turns", false, 0.1});
  EXPECT_TRUE(trial.experiment.breach_by(1).value().starts_with("its turns differs"));
  trial.experiment.stop_arm(1, "it harmed");
  EXPECT_EQ(trial.arm_at(999), 0);
  EXPECT_EQ(trial.metric("failure_rate", 1)["mean"], 0.25);
}

TEST(Experiment, ASplitThatDepartsFromItsSharesIsFlagged) {
  std::mt19937_64 random = test::seeded();
  const auto is_flagged = [&](double kept_in_arm) {
    const Split split({800, 200});
    Totals totals(2);
    for (int user = 1; user <= 10'000; ++user) {
      const int arm = split.slot(static_cast<int>(random() % kSlots)).arm;
      if (arm == 0 || std::bernoulli_distribution(kept_in_arm)(random))
        totals.put_in(User::entering_with({.arm = arm}));
      if (user % 100 == 0 && !totals.fits(split)) return true;
    }
    return false;
  };
  for (int run = 0; run < 50; ++run) {
    EXPECT_FALSE(is_flagged(1));
    EXPECT_TRUE(is_flagged(0.8));
  }
}

TEST(Request, ASignalIsTheSameOnlyIfAllOfItIs) {
  constexpr std::int64_t kNowMs = 1'700'000'000'000;
  const auto digest = [](const char* json) {
    return parse_signal(Json::parse(json), kNowMs).digest;
  };
  EXPECT_EQ(digest(R"({"name": "paid"})"), digest(R"({"name": "paid", "value": 1.0})"));
  EXPECT_EQ(digest(R"({"name": "paid", "timestamp": 60})"),
            digest(R"({"name": "paid", "timestamp": "1970-01-01T00:01:00Z"})"));
  for (const char* other :
       {R"({"name": "paid", "value": 2})", R"({"name": "paid", "timestamp": 60})",
        R"({"name": "paid", "completion_id": "c"})"}) {
    EXPECT_NE(digest(R"({"name": "paid"})"), digest(other));
  }
  for (const char* bad :
       {R"({"name": "turns"})", R"({"name": ""})", R"({"name": "paid", "valeu": 2})",
        R"({"name": "paid", "value": "2"})", R"({"name": "paid", "timestamp": 1700000000000})"}) {
    EXPECT_THROW(digest(bad), Error) << bad;
  }
}

}  // namespace
}  // namespace corral::experiments
