// What a record says of the versions that its endpoint, or a blend's endpoints, have reported.
#pragma once

#include <vector>

#include "app/api/record.h"
#include "domain/reported_version.h"

namespace corral::api {

// Each hosted member's versions are together and oldest first. For a blend they start with the
// one that was the newest when the blend was submitted.
std::vector<ReportedVersion> versions_of(store::Sql& sql, const Submission& submission);

// Fields to add to a record; none if there are no versions. A version's name may tell as much as
// `endpoint_model`, so without `shows_names` they say only when it changed.
Json version_fields(const Submission& submission, const std::vector<ReportedVersion>& versions,
                    bool shows_names);

// The leaderboard's row with those fields and `live`, as this viewer may see them.
net::Task<Json> record_with_versions(const Records& records, const Submission& submission,
                                     const arena::Standings& standings, const Viewer& viewer);

}  // namespace corral::api
