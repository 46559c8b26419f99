// Events as their readers get them, and as the server's log has them.
#pragma once

#include "base/net/periodic_task.h"
#include "store/events.h"
#include "store/lease.h"

namespace corral::events {

// `{sequence, timestamp, type, summary, ...}`
Json event_json(const store::Event& event);

// Writes a line for each event, on the server that leads. It reads the stored feed, so that a
// change that was undone gets no line, and one that came just before a crash still does.
class Logger {
 public:
  Logger(const net::Executor& executor, const store::Lease& lease)
      : lease_(lease), rounds_(executor) {}

  // Until it is cancelled.
  net::Task<> run();

 private:
  net::Task<> round();

  const store::Lease& lease_;
  net::PeriodicTask rounds_;
  std::int64_t logged_ = 0;  // ahead of the stored number while that cannot be written
};

}  // namespace corral::events
