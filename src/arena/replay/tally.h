// What a replay's rounds add up to. docs/replays.md gives the method.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "arena/rating/estimate.h"
#include "arena/rating/vote_book.h"
#include "arena/replay/round.h"

namespace corral::replay {

// The mean of scores from 0 to 1, where those of one chat are not independent.
class ShareByChat {
 public:
  void add(const std::string& chat_id, double score);
  // Wilson's interval, at the number of independent scores that these are worth.
  [[nodiscard]] std::optional<rating::Estimate> estimate() const;

 private:
  struct Sums {
    double count = 0;
    double score = 0;
  };
  std::map<std::string, Sums> chats_;
};

class Tally {
 public:
  explicit Tally(const ReplayDefinition& definition)
      : definition_(definition), records_(definition.models.size()) {}

  void add(const Round& round);
  [[nodiscard]] std::int64_t pairs(Basis basis) const {
    return pairs_.at(static_cast<std::size_t>(basis));
  }
  // The fields that `GET /replays/{id}` has once it is done.
  Json result();

 private:
  struct Record {
    rating::Results results;
    std::int64_t replies = 0;
    std::int64_t characters = 0;
    std::int64_t empty = 0;
    std::int64_t cut_off = 0;
    std::int64_t missing = 0;

    void count(const std::optional<ReplayReply>& reply);
  };

  void add_outcome(const Round& round, const Match& match, rating::Outcome outcome);
  Json rows();

  const ReplayDefinition& definition_;
  std::vector<Record> records_;  // by model
  std::array<std::int64_t, Names<Basis>::kAll.size()> pairs_{};
  rating::VoteBook votes_;
  ShareByChat first_position_;
  ShareByChat agreement_;
  ShareByChat longer_reply_;
};

}  // namespace corral::replay
