// What the pages show beyond the live standings. All of it is costly to work out, so it is
// remembered: until the next refit in a small arena, and a little longer in a large one.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "arena/leaderboard/cache.h"
#include "arena/leaderboard/champion.h"
#include "arena/leaderboard/history.h"
#include "arena/leaderboard/leaderboard.h"

namespace corral::arena {

struct Roster {
  std::vector<Submission> submissions;  // oldest first
  std::string champion;                 // empty if there is none
  std::int64_t number = 0;              // tells it from every other
};

class Insights {
 public:
  // A history replays at most this many battles, the latest.
  static constexpr std::int64_t kMostReplayed = 20'000;

  Insights(const net::Executor& executor, store::Database& database, Leaderboard& leaderboard,
           Champion& champion);

  net::Task<std::shared_ptr<const Roster>> roster();
  // Of the votes in that time and with those tags, or with neither the live ones.
  net::Task<StandingsPtr> standings(std::optional<Window> window = {}, Tags tags = {});
  net::Task<StandingsPtr> standings_of(Competition competition, Tags tags = {});
  net::Task<std::shared_ptr<const History>> history(std::string id);
  // Whether the live standings are known, or become so within this time.
  net::Task<bool> has_standings_within(double seconds);
  net::Task<StandingsPtr> fitted_standings() { return leaderboard_.fitted_standings(); }
  // Of the first with the second, by fitted standings; nothing unless votes connect them.
  net::Task<std::optional<rules::Comparison>> comparison(StandingsPtr live, std::string id,
                                                         std::string other);
  // The same in each segment of the votes with those tags, whose standings those are. With
  // `is_fresh`, it counts every vote however large the arena.
  net::Task<std::shared_ptr<const rules::Segments>> segments(StandingsPtr standings, std::string id,
                                                             std::string other, Tags tags,
                                                             bool is_fresh);

  // What `render` makes of these two, on another thread, under a `key` that names all else that it
  // depends on. One is made at a time, so that visitors cannot take the threads that battles need.
  net::Task<std::string> rendering(std::string key, StandingsPtr standings, const Roster& roster,
                                   std::function<std::string()> render);

 private:
  net::Task<Cache::Question> question(std::string key);
  net::Task<Cache::Question> question_on_tags(std::string key, Tags tags);

  store::Database& database_;
  Leaderboard& leaderboard_;
  Champion& champion_;
  std::size_t roster_size_ = 0;
  std::int64_t rosters_read_ = 0;
  // Apart, so that a slow refit holds up no other page.
  Cache rosters_;
  Cache windows_;
  Cache competitions_;
  Cache histories_;
  Cache gaps_;
  Cache segments_;
  Cache renderings_;
};

}  // namespace corral::arena
