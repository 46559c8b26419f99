#pragma once

#include <random>
#include <set>
#include <string>

#include "base/net/client.h"
#include "base/net/locks.h"
#include "base/net/periodic_task.h"
#include "base/vault.h"
#include "store/lease.h"

namespace corral::events {

// Sends webhooks what they are owed, on the server that leads. Each has a task of its own, so that
// none waits for another. A delivery stays stored until its receiver has taken it.
class Sender {
 public:
  Sender(const net::Executor& executor, const store::Lease& lease, const Vault& vault,
         net::Client& client)
      : lease_(lease), vault_(vault), client_(client), rounds_(executor), tasks_(executor) {}

  // Until it is cancelled.
  net::Task<> run();

 private:
  struct Outcome {
    std::string failure;  // empty if it was taken
    double pause_s = 0;
    bool is_gone = false;
  };
  struct Due;

  net::Task<> round();
  // `listed` lasts as long as the task.
  net::Task<> send_due(std::string id, net::Guard listed);
  net::Task<Outcome> attempt(const Due& due);
  net::Task<> record(const Due& due, const Outcome& outcome);

  const store::Lease& lease_;
  store::Database& database_ = lease_.database();
  const Vault& vault_;
  net::Client& client_;
  std::mt19937_64 random_{std::random_device()()};
  net::PeriodicTask rounds_;
  std::set<std::string> sending_;
  net::TaskGroup tasks_;
};

}  // namespace corral::events
