// Applies the retirement rule, and starts the grace period that pipeline::GracePeriods ends. It
// also brings back a model whose reason for retiring has gone.
#pragma once

#include <functional>
#include <vector>

#include "arena/leaderboard/champion.h"
#include "arena/rules/retirement.h"
#include "fleet/platforms/host.h"
#include "store/lease.h"

namespace corral::arena {

class Retirer {
 public:
  // `on_change` is called after it has changed a status.
  Retirer(const net::Executor& executor, const Settings& settings, const platforms::Host& host,
          const store::Lease& lease, Leaderboard& leaderboard, Champion& champion,
          std::function<void()> on_change);

  // Works until it is cancelled. Each round first has the title reviewed.
  net::Task<> run();

  // Whom the rule retires now. Unless this is a dry run, they become inactive.
  net::Task<std::vector<rules::Retirement>> apply(bool dry_run);

  // Returns once the standings show it, and what only that voter's votes caused is undone. Throws
  // kNotFound for a pseudonym that has no vote.
  net::Task<> set_excluded(std::string voter, bool is_excluded);

 private:
  net::Task<> round();
  net::Task<> undo_exclusions(StandingsPtr standings);

  const Settings& settings_;
  const platforms::Host& host_;
  store::Database& database_;
  const store::Lease& lease_;
  Leaderboard& leaderboard_;
  Champion& champion_;
  std::function<void()> on_change_;
  net::PeriodicTask rounds_;
};

}  // namespace corral::arena
