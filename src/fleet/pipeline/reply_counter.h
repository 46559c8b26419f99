// Stores the counts and usage of each submission's replies, and the versions that they reported,
// many to a write.
#pragma once

#include "base/net/periodic_task.h"
#include "fleet/serving/replier.h"
#include "store/database.h"

namespace corral::pipeline {

class ReplyCounter {
 public:
  ReplyCounter(const net::Executor& executor, serving::Replier& replier, store::Database& database)
      : replier_(replier), database_(database), saving_(executor) {}

  // Runs until it is cancelled. If the server is killed, the last few seconds go uncounted.
  net::Task<> run();
  // Returns once this server's replies so far are stored, or that has failed.
  net::Task<> catch_up() { return saving_.catch_up(); }

 private:
  net::Task<> save();
  net::Task<> save_counts();
  net::Task<> save_versions();

  serving::Replier& replier_;
  store::Database& database_;
  net::PeriodicTask saving_;
};

}  // namespace corral::pipeline
