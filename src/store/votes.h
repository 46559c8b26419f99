// The append-only log of votes, and the voters whom the operator has excluded.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "domain/battle.h"

namespace corral::store {

class Sql;

// The condition on any row with a `voter` that they are not excluded.
inline const std::string kVoterCounts = "voter NOT IN (SELECT voter FROM excluded_voters)";
// The condition on a row of `votes` that it counts.
inline const std::string kIsRated = "(is_blind <> 0 AND " + kVoterCounts + ")";

// Appends the vote, unless the battle has one; then it returns that one's winner.
std::optional<Winner> record_vote(Sql& sql, const Battle& battle, Winner winner);

// At most `limit` votes that follow the one numbered `sequence`, in order.
std::vector<Vote> votes_after(Sql& sql, std::int64_t sequence, std::int64_t limit,
                              const Tags& filter = {});
// The same, with the imported ones among them.
std::vector<Vote> all_votes_after(Sql& sql, std::int64_t sequence, std::int64_t limit,
                                  const Tags& filter = {});
bool has_votes(Sql& sql, const std::string& id);
// Imported votes take numbers too. 0 if there is no vote.
std::int64_t last_vote_sequence(Sql& sql);
std::optional<Vote> first_rated_vote(Sql& sql);

// Which votes to count; by default all.
struct VoteScope {
  Window window;
  std::string competition_id;  // if set, only those of its battles
  Tags tags;
};

// Its texts last only as long as the call that is given it.
struct RatedVote {
  std::int64_t sequence = 0;
  std::string_view voter;
  std::string_view model_a;
  std::string_view model_b;
  Winner winner = Winner::kTie;
  int style_length = 0;
  int style_markdown = 0;
  std::int64_t count = 1;  // an imported row may stand for several
};

// Those that follow the one numbered `sequence`, in order. Few are held at a time.
void for_each_rated_vote(Sql& sql, std::int64_t sequence, const VoteScope& scope,
                         const std::function<void(const RatedVote&)>& take);

// The rated votes that have a tag, and all of `filter`, in which those two were shown in that
// order. `take` is also given the vote's columns `tags` and `character_tag`, as store/tags.h has
// them.
using TakeTaggedVote = std::function<void(const RatedVote&, std::string_view, std::string_view)>;
void for_each_tagged_vote(Sql& sql, const std::string& model_a, const std::string& model_b,
                          const Tags& filter, const TakeTaggedVote& take);

// The number of the voter's last vote on each submission, by its id. It is 0 if they have only
// imported votes on it, which belong to no deployment.
std::map<std::string, std::int64_t> last_votes_of(Sql& sql, const std::string& voter);

struct VoterCount {
  std::string voter;
  std::int64_t votes = 0;
  bool is_excluded = false;
};

// The excluded, then those with the most votes.
std::vector<VoterCount> busiest_voters(Sql& sql, std::int64_t limit);
// What has taken votes out of the ratings: the excluded voters, and the imports that were undone.
std::vector<std::string> exclusions(Sql& sql);
// The voters whose votes' effects have yet to be undone, and the note that one's have been.
std::vector<std::string> new_exclusions(Sql& sql);
void settle_exclusion(Sql& sql, const std::string& voter);
// Throws kNotFound for a pseudonym that has no vote.
void set_excluded(Sql& sql, const std::string& voter, bool excluded);

}  // namespace corral::store
