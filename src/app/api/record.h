// A submission as JSON, with Chaiverse's field names.
#pragma once

#include <cstdint>
#include <string>

#include "app/api/directory.h"
#include "fleet/pipeline/measurement.h"
#include "fleet/platforms/host.h"

namespace corral::pipeline {
class ReplyCounter;
}

namespace corral::api {

// "135M", "24B"
std::string model_size(std::uint64_t parameters);

struct Records {
  const Settings& settings;
  const platforms::Host& host;
  const Directory& directory;
  const pipeline::Measurement& scorer;
  const pipeline::Measurement& profiler;
  pipeline::ReplyCounter& reply_counter;

  // The leaderboard's row.
  [[nodiscard]] Json of(const Submission& submission, const arena::Standings& standings,
                        const Viewer& viewer) const;
  // Best first, less any that failed before its first vote. Thousands take long: keep it off the
  // loop.
  [[nodiscard]] Json ranked(std::vector<Submission> submissions, const arena::Standings& standings,
                            const Viewer& viewer) const;
};

}  // namespace corral::api
