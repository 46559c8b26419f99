#pragma once

#include <functional>
#include <string>

#include "base/json.h"
#include "net/async.h"

namespace corral::runtime {

struct JobListener {
  std::function<net::Task<>(std::string entry)> on_log;
  std::function<void(double share, std::string detail)> on_progress;
};

// Runs `corral job` (see jobs/jobs.h) and returns its result, or throws its error. Cancelling kills
// it. A job that dies without a word is an Error of kind kUnavailable.
net::Task<Json> run_job(Json request, JobListener listener);

}  // namespace corral::runtime
