// Blind battles and their votes.
#pragma once

#include <map>
#include <memory>
#include <random>
#include <string>

#include "arena/battles/lineup.h"
#include "arena/battles/pairing.h"
#include "arena/battles/turnout.h"
#include "arena/leaderboard/champion.h"
#include "base/vault.h"
#include "domain/battle.h"
#include "domain/feedback.h"
#include "fleet/serving/replier.h"

namespace corral::arena {

// Only pseudonyms of the two names are stored.
struct Participant {
  std::string opener;  // the key or cookie that may vote
  std::string voter;   // the person
  bool is_keyless = false;
  Tags tags;  // what their app says of this battle
};

// Nothing in it tells which model is which.
struct OpenedBattle {
  std::string id;
  std::string reply_a;
  std::string reply_b;
  std::string writer;  // set only if the two replies are the same, so that no vote on them is rated
};

// Who fought, as a vote reveals it.
struct Revealed {
  std::shared_ptr<const Submission> a;
  std::shared_ptr<const Submission> b;
};

// Since this process started.
struct BattleCounts {
  std::int64_t opened = 0;
  std::int64_t failed = 0;  // a model did not answer, or not in time
  std::map<Winner, std::int64_t> votes;
};

class Battles {
 public:
  Battles(const net::Executor& executor, const Settings& settings, store::Database& database,
          const Vault& vault, serving::Replier& replier, const Leaderboard& leaderboard,
          Champion& champion);

  // Returns once both models have replied. If either fails or takes over `timeout_s`, there is
  // no battle. The failure goes into that model's record, but the error does not say which it was.
  net::Task<OpenedBattle> open(Participant who, chat::Conversation conversation, double timeout_s);

  // Returns once the vote is on disk. The same vote again changes nothing; another is a kConflict.
  net::Task<Revealed> vote(std::string opener, std::string battle_id, Winner winner);

  // Stores a thumb, and returns it with its id and its voter's pseudonym. One person has one thumb
  // for a `conversation`, unless that is empty.
  net::Task<Feedback> give_feedback(Feedback feedback, std::string voter, std::string conversation);

  // Who to ask, in order, for a turn that has no battle: the champion and the best-rated other
  // entrant. A champion that has just failed a battle comes last.
  net::Task<std::vector<Submission>> answerers(Submission champion);

  // A draw by the setting arena.battle_share, for an app that leaves the choice to the operator.
  bool is_battle_turn();

  [[nodiscard]] const BattleCounts& counts() const { return counts_; }

 private:
  struct Backoff {
    std::int64_t length_ms = 0;
    std::int64_t until_ms = 0;
  };
  struct Match : Contestants {
    std::string competition_id;
  };
  struct Side {
    std::string text;
    bool is_blind = true;
    ReplyLosses losses;
    ReplyUsage usage;
    bool was_refused = false;
  };

  [[nodiscard]] rules::Entrant as_matchmaker_sees(const Submission& entrant,
                                                  const Lineup& lineup) const;
  Match choose(const Lineup& lineup);
  net::Task<std::shared_ptr<const Submission>> contestant(std::string id);
  net::Task<Side> reply(const Submission& submission, const std::string& voter,
                        const chat::Conversation& conversation, double timeout_s);
  net::Task<OpenedBattle> keep(const Participant& who, const Match& match,
                               const chat::Conversation& conversation, const Side& a,
                               const Side& b);
  net::Task<> record_failure(const std::string& id, const std::string& voter);
  [[nodiscard]] bool is_backed_off(const std::string& id) const;
  void back_off(const std::string& id, bool was_refused);

  const Settings& settings_;
  store::Database& database_;
  const Vault& vault_;
  serving::Replier& replier_;
  const Leaderboard& leaderboard_;
  Champion& champion_;
  Lineups lineups_;
  std::mt19937_64 random_;
  std::map<std::string, Backoff> backoffs_;       // those whose last battle failed, by id
  std::map<std::string, std::int64_t> answered_;  // not yet stored, by id
  Turnout turnout_;
  BattleCounts counts_;
};

}  // namespace corral::arena
