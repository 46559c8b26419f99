#include "arena/replay/runner.h"

#include <algorithm>

#include "store/replays.h"

namespace corral::replay {

net::Task<> Runner::run() {
  constexpr double kIntervalS = 1;
  return net::with_cleanup(rounds_.run(kIntervalS, "Replaying", [this] { return round(); }),
                           tasks_.stop());
}

net::Task<> Runner::round() {
  std::vector<Replay> running;
  if (lease_.is_held()) running = co_await tools_.database.read(store::running_replays);
  for (const auto& [id, cancel] : std::map(cancels_)) {
    if (std::ranges::count(running, id, &Replay::id) == 0) cancel();
  }
  for (const Replay& replay : running) {
    if (cancels_.contains(replay.id)) continue;
    net::Guard listed([this, id = replay.id] { cancels_.erase(id); });
    cancels_[replay.id] = tasks_.spawn(run_one(replay.id, std::move(listed)));
  }
}

net::Task<> Runner::run_one(std::string id, [[maybe_unused]] net::Guard listed) {
  // It may have ended since the round read it.
  const std::optional<Replay> replay =
      co_await tools_.database.read([&](store::Sql& sql) { return store::find_replay(sql, id); });
  if (replay && replay->status == ReplayStatus::kRunning) co_await run_replay(tools_, *replay);
}

}  // namespace corral::replay
