#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "domain/settings.h"
#include "domain/submission.h"
#include "net/async.h"
#include "rating/ratings.h"
#include "store/database.h"

namespace corral::arena {

// The first of the operator's rules that the submission fails. It still battles, but takes no rank.
std::optional<std::string> ineligible_reason(const Submission& submission,
                                             const Settings& settings);

struct Standing {
  std::int64_t battles = 0;
  std::int64_t wins = 0;
  std::int64_t ties = 0;  // "both bad" included
  std::int64_t both_bad = 0;
  std::optional<rating::ModelRating> rating;  // nothing before the first vote
};

// Immutable.
struct Standings {
  std::map<std::string, Standing> by_id;

  [[nodiscard]] Standing of(const std::string& id) const;
};

// From `from_ms` up to but not at `to_ms`.
struct Window {
  std::int64_t from_ms;
  std::int64_t to_ms;
};

class Leaderboard {
 public:
  Leaderboard(const net::Executor& executor, const Settings& settings, store::Database& database)
      : settings_(settings), database_(database), refitted_(executor) {}

  // Counts every vote that was acknowledged before the call. It refits only after a new vote, off
  // the event loop, and callers who arrive together share the fit.
  net::Task<std::shared_ptr<const Standings>> standings();

  // Fitted to the votes of that time alone.
  net::Task<std::shared_ptr<const Standings>> standings_in(Window window);

  // The last fit, however old.
  [[nodiscard]] const Standings& last_standings() const { return *latest_; }

 private:
  net::Task<std::shared_ptr<const Standings>> fit(std::optional<Window> window);

  const Settings& settings_;
  store::Database& database_;
  std::shared_ptr<const Standings> latest_ = std::make_shared<Standings>();
  std::int64_t latest_vote_ = 0;
  bool refitting_ = false;
  net::Signal refitted_;
};

}  // namespace corral::arena
