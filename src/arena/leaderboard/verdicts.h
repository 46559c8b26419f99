// Tells the feed when the votes prove a model better or worse than the champion.
#pragma once

#include <memory>
#include <string>

#include "arena/leaderboard/leaderboard.h"
#include "arena/rules/comparison.h"
#include "store/lease.h"

namespace corral::arena {

// Appends the event, unless the comparison is undecided, is a few people's, or has been announced
// before from either side.
void announce_verdict(store::Sql& sql, const std::string& id, const std::string& champion,
                      const rules::Comparison& comparison);

class VerdictWatch {
 public:
  VerdictWatch(const net::Executor& executor, const Settings& settings, const store::Lease& lease,
               const Leaderboard& leaderboard)
      : settings_(settings), lease_(lease), leaderboard_(leaderboard), rounds_(executor) {}

  // Until it is cancelled. It works only on the server that leads.
  net::Task<> run();

 private:
  net::Task<> round();

  const Settings& settings_;
  const store::Lease& lease_;
  const Leaderboard& leaderboard_;
  net::PeriodicTask rounds_;
  // What the last round looked at.
  std::weak_ptr<const Standings> standings_;
  std::string champion_;
};

}  // namespace corral::arena
