// Erases what people wrote: one voter's when asked, and everyone's once it is older than the
// setting retention.conversation_days. Votes and thumbs stay, so no rating moves. It also drops
// keyless visitors' battles that have waited too long for a vote.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "base/net/periodic_task.h"
#include "domain/settings.h"
#include "store/lease.h"

namespace corral::arena {

// How many had texts.
struct Erased {
  std::int64_t battles = 0;
  std::int64_t feedback = 0;
};

class Eraser {
 public:
  // `sqlite_file` is not used with PostgreSQL.
  Eraser(const net::Executor& executor, const Settings& settings, store::Database& database,
         const store::Lease& lease, std::filesystem::path sqlite_file);

  // Works until it is cancelled.
  net::Task<> run();

  // `voter` is the pseudonym of a voter or of a cookie. By its return the texts have also left
  // SQLite's files, unless a long read is under way; then a later round sees to that.
  net::Task<Erased> erase(std::string voter);
  // Clears text that has been deleted from SQLite's log.
  net::Task<> purge();

 private:
  net::Task<> round();

  const Settings& settings_;
  store::Database& database_;
  const store::Lease& lease_;
  std::filesystem::path sqlite_file_;
  net::PeriodicTask rounds_;
  bool owes_purge_ = true;  // the last process may have ended before its own
};

}  // namespace corral::arena
