// Keeps the standings in step with the votes.
#pragma once

#include <memory>

#include "arena/leaderboard/vote_log.h"
#include "arena/rules/segments.h"
#include "base/net/async.h"
#include "base/net/locks.h"
#include "base/net/periodic_task.h"
#include "domain/competition.h"
#include "store/database.h"

namespace corral::arena {

using StandingsPtr = std::shared_ptr<const Standings>;

class Leaderboard {
 public:
  // Throws an Error if the setting arena.anchor is malformed.
  Leaderboard(const net::Executor& executor, const Settings& settings, store::Database& database);

  // Call it before `run`. A large arena then shows the standings that it last saved, until its
  // first fit is done.
  net::Task<> load_saved();
  // Refits after new votes, off the event loop, until it is cancelled.
  net::Task<> run();

  // While refits are quick, this counts every vote that was acknowledged before the call. Once they
  // are slow, it answers at once from the last fit. Throws kUnavailable if the first fit failed.
  net::Task<StandingsPtr> standings();
  // Always waits for those votes.
  net::Task<StandingsPtr> fresh_standings();
  // As `standings`, but never saved ones, so they have their `fit`.
  net::Task<StandingsPtr> fitted_standings();
  [[nodiscard]] bool is_slow() const { return is_slow_; }
  // The last, however old; empty before the first.
  [[nodiscard]] StandingsPtr last_standings() const { return latest_; }

  // Anyone may ask for these fits, so they take turns and leave the other threads to battles.

  // Fitted to the votes of that time, with those tags, alone.
  net::Task<StandingsPtr> standings_in(Window window, Tags tags);
  // Fitted to the votes of its own battles, with a mean of 1000. Only the enrolled take a rank.
  net::Task<StandingsPtr> standings_of(Competition competition, Tags tags);
  // Of the first against the second, among the votes with those tags, whose standings those are.
  net::Task<rules::Segments> segments(StandingsPtr standings, std::string id, std::string other,
                                      Tags tags);

 private:
  net::Task<> refit();
  net::Task<> save();
  net::Task<StandingsPtr> update(VoteLog& log, const Competition* competition = nullptr);

  const Settings& settings_;
  store::Database& database_;
  std::optional<rating::Anchor> anchor_;
  VoteLog log_;                                      // only `run` touches it
  std::map<std::string, VoteLog> competition_logs_;  // by id; touched only in turn
  std::weak_ptr<const Standings> saved_;
  std::vector<std::string> saved_exclusions_;
  std::int64_t next_save_ms_ = 0;
  StandingsPtr latest_ = std::make_shared<Standings>();
  bool is_slow_ = false;
  double last_refit_s_ = 0;
  net::PeriodicTask rounds_;
  net::PeriodicTask saves_;
  net::Locks locks_;
};

}  // namespace corral::arena
