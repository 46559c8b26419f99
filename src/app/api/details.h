// The part of a submission that is not on the leaderboard.
#pragma once

#include <cstdint>
#include <string>

#include "app/api/record.h"

namespace corral::pipeline {
class Reconciler;
}

namespace corral::api {

// Whether the viewer may see its settings and its log.
bool may_see_details(const Submission& submission, const Viewer& viewer, const Settings& settings);

struct Details {
  store::Database& database;
  const pipeline::Reconciler& reconciler;
  arena::Leaderboard& leaderboard;
  const Records& records;

  // What only its developer and admins see: the settings, the state of the pipeline, and the log
  // without its first `skip` entries. It is read at one moment, so the log agrees with the status.
  [[nodiscard]] net::Task<Json> of(std::string id, std::int64_t skip, Viewer viewer) const;
  // The record and those details together. `submission` is brought up to the same moment.
  [[nodiscard]] net::Task<Json> full_record(Submission& submission, std::int64_t skip,
                                            Viewer viewer) const;
  // The first replies that the judge found unsafe.
  [[nodiscard]] net::Task<Json> flagged_replies(std::string id) const;
};

}  // namespace corral::api
