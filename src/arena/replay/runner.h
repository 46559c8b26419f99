#pragma once

#include <functional>
#include <map>
#include <string>

#include "arena/replay/run.h"
#include "base/net/periodic_task.h"

namespace corral::replay {

// Keeps one task for each running replay, on the server that leads.
class Runner {
 public:
  Runner(const net::Executor& executor, const store::Lease& lease, RunTools tools)
      : lease_(lease), tools_(std::move(tools)), rounds_(executor), tasks_(executor) {}

  // Until it is cancelled.
  net::Task<> run();
  void wake() { rounds_.wake(); }

 private:
  net::Task<> round();
  // `listed` lasts as long as the task, even one that is cancelled before it starts.
  net::Task<> run_one(std::string id, net::Guard listed);

  const store::Lease& lease_;
  RunTools tools_;
  net::PeriodicTask rounds_;
  std::map<std::string, std::function<void()>> cancels_;  // by replay
  net::TaskGroup tasks_;
};

}  // namespace corral::replay
