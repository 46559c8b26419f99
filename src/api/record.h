// A submission as JSON, with Chaiverse's field names.
#pragma once

#include <cstdint>
#include <string>

#include "api/visibility.h"

namespace corral::api {

// "135M", "24B"
std::string model_size(std::uint64_t parameters);

// The leaderboard's row.
Json record(const Services& services, const Submission& submission,
            const arena::Standings& standings, const Viewer& viewer);
// Best first, less any that failed before its first vote. Thousands take long: keep it off the
// loop.
Json ranked_records(const Services& services, std::vector<Submission> submissions,
                    const arena::Standings& standings, const Viewer& viewer);

Json estimate_json(const std::optional<rating::Estimate>& estimate);

// The body of /latest_leaderboard: the records of all that have not failed, best first.
net::Task<Json> leaderboard_json(const Services& services, Viewer viewer,
                                 std::optional<Window> window = {});

}  // namespace corral::api
