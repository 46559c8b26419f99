// A submission as JSON, with Chaiverse's field names.
#pragma once

#include <cstdint>
#include <string>

#include "api/access.h"

namespace corral::api {

// "135M", "24B"
std::string model_size(std::uint64_t parameters);

// An id spells out its repo, so those who may not know a private repo's name get an alias.
std::string id_seen_by(const Services& services, const Submission& submission,
                       const Viewer& viewer);

// The leaderboard's row.
Json record(const Services& services, const Submission& submission,
            const arena::Standings& standings, const Viewer& viewer);

// The records of everything that has not failed, best first.
net::Task<std::vector<Json>> leaderboard_rows(const Services& services, Viewer viewer,
                                              std::optional<arena::Window> window = {});

// What only its developer and admins see: the settings, the state of the pipeline, and the log
// without its first `skip` entries. It is read at one moment, so the log agrees with the status.
net::Task<Json> details(const Services& services, std::string id, std::int64_t skip);

}  // namespace corral::api
