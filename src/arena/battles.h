// Blind battles and their votes.
#pragma once

#include <random>
#include <string>

#include "arena/leaderboard.h"
#include "auth/vault.h"
#include "domain/battle.h"
#include "serving/replier.h"

namespace corral::arena {

// Nothing in it tells which model is which.
struct OpenedBattle {
  std::string id;
  std::string reply_a;
  std::string reply_b;
};

struct Contestants {
  Submission a;
  Submission b;
};

// An `opener` names a key or a cookie, and a `voter` a person. Only pseudonyms of them are stored.
class Battles {
 public:
  Battles(const Settings& settings, store::Database& database, const auth::Vault& vault,
          serving::Replier& replier, const Leaderboard& leaderboard);

  // Returns once both models have replied. If either fails, nothing is stored or rated, and the
  // error does not say which.
  net::Task<OpenedBattle> open(std::string opener, std::string voter,
                               chat::Conversation conversation);

  // Returns once the vote is on disk. The same vote again changes nothing; another is a kConflict.
  net::Task<Contestants> vote(std::string opener, std::string battle_id, Winner winner);

 private:
  struct Rest {
    std::int64_t length_ms = 0;
    std::int64_t until_ms = 0;
  };

  net::Task<Contestants> choose();
  net::Task<> reply(const Submission& submission, const chat::Conversation& conversation,
                    std::string& text);

  const Settings& settings_;
  store::Database& database_;
  const auth::Vault& vault_;
  serving::Replier& replier_;
  const Leaderboard& leaderboard_;
  std::mt19937_64 random_;
  std::map<std::string, Rest> resting_;  // those whose last battle failed, by id
};

}  // namespace corral::arena
