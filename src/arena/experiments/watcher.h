#pragma once

#include "base/net/periodic_task.h"
#include "store/lease.h"

namespace corral::experiments {

// Applies the running experiment's guardrails, and keeps its totals up with the clock, on the
// server that leads.
class Watcher {
 public:
  Watcher(const net::Executor& executor, const store::Lease& lease)
      : lease_(lease), rounds_(executor) {}

  // Until it is cancelled.
  net::Task<> run();

 private:
  net::Task<> round();

  const store::Lease& lease_;
  net::PeriodicTask rounds_;
};

}  // namespace corral::experiments
