// Files that are too large for one request. They come in parts, and wait on this server's disk only
// until they are read.
#pragma once

#include <cstdint>
#include <string>

#include "base/files.h"
#include "base/net/periodic_task.h"

namespace corral::api {

// But for `run`, its methods block, and any thread may call them.
class Uploads {
 public:
  // Empties the folder of what an earlier process left.
  Uploads(const net::Executor& executor, fs::path folder);

  // Deletes those that their senders have left, until it is cancelled.
  net::Task<> run();

  // Returns the id of a new, empty one.
  [[nodiscard]] std::string begin(const std::string& file_name) const;
  // Throws kConflict unless the file has `offset` bytes so far.
  void append(const std::string& id, std::uint64_t offset, std::string_view bytes) const;
  // The file, under the name that it was sent with. Throws kNotFound.
  [[nodiscard]] fs::path file(const std::string& id) const;
  void discard(const std::string& id) const;

 private:
  void discard_idle() const;

  fs::path folder_;
  net::PeriodicTask sweeps_;
};

}  // namespace corral::api
