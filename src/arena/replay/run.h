#pragma once

#include <functional>

#include "domain/replay.h"
#include "fleet/pipeline/resolver.h"
#include "fleet/pipeline/stage.h"

namespace corral::replay {

struct RunTools {
  store::Database& database;
  pipeline::Resolver& resolver;
  pipeline::StageTools fleet;
  std::function<void()> wake_reconciler;
};

// Does what the replay still owes, and stores its result or why it failed. Each reply and verdict
// is stored as it comes, so it can be cancelled at any time and called again. It throws only if the
// database fails.
net::Task<> run_replay(RunTools tools, Replay replay);

}  // namespace corral::replay
