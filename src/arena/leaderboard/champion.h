// Who the champion is. The title is stored, so finding it needs no ratings.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "arena/leaderboard/leaderboard.h"
#include "arena/rules/title.h"

namespace corral::arena {

// The promoted submission if it is serving, else the title's holder if it still may be champion,
// or while that is being deployed again, its stand-in.
std::optional<Submission> find_champion(store::Sql& sql, const Settings& settings);
// Empty if there is none.
std::string champion_id(store::Sql& sql, const Settings& settings);

rules::Reliability reliability_of(const Submission& submission, const Standings& standings);

// Gives the title back if it was won by a verdict, and with an excluded voter's votes on these
// models gone, the holder no longer leads the one that it beat.
void undo_title(store::Sql& sql, const std::map<std::string, std::int64_t>& voted_on,
                const Standings& standings);

struct Reign {
  std::string champion;               // empty if there is none
  std::set<std::string> challengers;  // the eligible ones that `compare` calls better than it
  std::string best_challenger;        // one that a crowd backs comes before any other
  StandingsPtr standings;             // by which they were found
};

class Champion {
 public:
  Champion(const net::Executor& executor, const Settings& settings, store::Database& database,
           Leaderboard& leaderboard)
      : settings_(settings), database_(database), leaderboard_(leaderboard), locks_(executor) {}

  // It waits for the ratings only if the title is vacant. Throws kNotFound if there is none.
  net::Task<Submission> get();

  // Passes the title on if the votes say so, by the standings that a reader would get.
  net::Task<Reign> review();

  // Empty if there is none. While refits are quick, it counts every vote that was acknowledged.
  net::Task<std::string> current_id();

 private:
  struct Field {
    std::vector<Submission> eligible;  // oldest first
    std::string champion;
    bool is_promoted = false;
  };

  Field read_field(store::Sql& sql) const;
  net::Task<std::vector<rules::Claimant>> claimants_in(const Field& field, StandingsPtr standings);

  const Settings& settings_;
  store::Database& database_;
  Leaderboard& leaderboard_;
  net::Locks locks_;
  // A comparison reads every vote, so they are kept until the standings or the champion change.
  std::map<std::string, std::optional<rules::Comparison>> comparisons_;
  std::weak_ptr<const Standings> compared_in_;
  std::string compared_with_;
};

}  // namespace corral::arena
