// The record's `live`: what a submission's live traffic has been, and what its replies cost.
#pragma once

#include "app/api/record.h"

namespace corral::api {

// As docs/monitoring.md describes it. It is null for a viewer who may not see the submission's
// details, and has a cost only for one who manages it. It can be two seconds behind, unless
// `Records::reply_counter` has caught up.
Json live_json(store::Sql& sql, const Submission& submission, const Viewer& viewer,
               const Settings& settings);

// The same, with all of this server's replies so far.
net::Task<Json> fresh_live_json(const Records& records, const Submission& submission,
                                const Viewer& viewer);

}  // namespace corral::api
