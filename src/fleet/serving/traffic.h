// Whether anyone is waiting on a machine, so that background work can give way.
#pragma once

#include <map>
#include <string>

#include "base/clock.h"
#include "base/net/locks.h"
#include "domain/submission.h"

namespace corral::serving {

class Traffic {
 public:
  explicit Traffic(const net::Executor& executor) : changed_(executor), locks_(executor) {}

  // A visit lasts as long as the result.
  net::Guard enter();

  // Returns once there has been no visit for a moment.
  net::Task<> until_quiet();

  // Runs the task, but cancels it and returns false if there is a visit.
  net::Task<bool> unless_disturbed(net::Task<> task);

  // Measurements on one machine take turns, since each would disturb the other.
  net::Task<net::Guard> take_turn() { return locks_.lock("measuring"); }

 private:
  friend class BackgroundWork;

  net::Task<> until_visited();

  int visits_ = 0;
  Stopwatch since_last_;
  net::Signal changed_;
  net::Locks locks_;
};

// Runs pieces of one job while no person waits on the machine. A piece that is disturbed is
// cancelled, and starts again. An arena may never be quiet, so once no piece has finished for half
// a minute, they go on beside the visits, one at a time.
class BackgroundWork {
 public:
  explicit BackgroundWork(Traffic& traffic) : traffic_(traffic) {}

  // Starts that half minute afresh.
  void restart() { since_undisturbed_ = {}; }
  net::Task<> run(std::function<net::Task<>()> piece);

 private:
  Traffic& traffic_;
  Stopwatch since_undisturbed_;
};

// Local workers all share the server's machine. In a cluster, each counts as one of its own.
class Machines {
 public:
  Machines(net::Executor executor, bool is_cluster)
      : executor_(std::move(executor)), is_cluster_(is_cluster) {}

  Traffic& own() { return of(""); }
  Traffic& of(const std::string& worker) {
    return traffic_.try_emplace(is_cluster_ ? worker : "", executor_).first->second;
  }
  // The one that writes this submission's replies.
  Traffic& of(const Submission& submission);

 private:
  net::Executor executor_;
  bool is_cluster_;
  std::map<std::string, Traffic> traffic_;
};

}  // namespace corral::serving
