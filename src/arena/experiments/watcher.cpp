#include "arena/experiments/watcher.h"

#include "arena/experiments/commands.h"
#include "arena/experiments/stored.h"
#include "base/clock.h"

namespace corral::experiments {

net::Task<> Watcher::run() {
  constexpr double kIntervalS = 0.5;
  return rounds_.run(kIntervalS, "Watching the experiment", [this] { return round(); });
}

// Its writes need no lease, since each decision is made again inside them.
net::Task<> Watcher::round() {
  if (!lease_.is_held()) co_return;
  store::Database& database = lease_.database();
  const bool has_work = co_await database.scan([](store::Sql& sql) {
    std::optional<Experiment> running = find_running(sql);
    return running && (Users(sql, *running).owes_advance(now_ms()) ||
                       calls_for_action(sql, *running, now_ms()));
  });
  if (!has_work) co_return;
  const bool has_more = co_await database.append([](store::Sql& sql) {
    std::optional<Experiment> running = find_running(sql);
    if (!running) return false;
    const bool is_behind = Users(sql, *running).advance(now_ms());
    act(sql, *running, now_ms());
    return is_behind;
  });
  if (!has_more) co_return;
  constexpr double kGapForOtherWritesS = 0.02;
  co_await net::sleep(kGapForOtherWritesS);
  rounds_.wake();
}

}  // namespace corral::experiments
