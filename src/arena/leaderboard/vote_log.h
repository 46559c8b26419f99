// The rated votes of one scope, held in memory, so that a refit reads only the new ones.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "arena/leaderboard/standings.h"
#include "store/votes.h"

namespace corral::arena {

rating::CastVotes cast_votes_of(const store::RatedVote& vote);
std::optional<double> voter_cap_of(const Settings& settings);

// For one thread at a time. If `read` fails, it can be called again.
class VoteLog {
 public:
  VoteLog(const Settings& settings, store::VoteScope scope)
      : settings_(settings), scope_(std::move(scope)) {}

  // Takes in what is new. If other voters are excluded now, it starts again.
  void read(store::Sql& sql);
  // The options' `ranked`, if set, is narrowed to the eligible.
  Standings fit(rating::Options options);

  // Whether `read` and `fit` would give what they last gave.
  [[nodiscard]] bool is_current(store::Sql& sql) const;
  // The votes on the pairs that the last fit had to weigh again.
  [[nodiscard]] double votes_weighed() const { return votes_weighed_; }

 private:
  struct Contents {
    std::vector<std::string> excluded;
    std::int64_t last_vote = 0;
    std::int64_t last_imported = 0;
    bool has_imported_votes = false;
    rating::VoteBook book;
    std::set<std::string> eligible;
    std::map<std::string, std::int64_t> to_sum;  // deployed_after_vote, of those with new votes
    std::map<std::string, Standing> stints;
  };

  const Settings& settings_;
  store::VoteScope scope_;
  Contents contents_;
  bool is_fitted_ = false;
  double votes_weighed_ = 0;
};

}  // namespace corral::arena
