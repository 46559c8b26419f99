// The part of /metrics that is about each deployed model. It is read from the database, so every
// server reports the whole arena's.
#pragma once

#include <string>

#include "app/api/record.h"

namespace corral::api {

// In Prometheus's text format. For no viewer, a private model has its alias, and none has a cost.
net::Task<std::string> model_metrics(const Records& records, Viewer viewer);

}  // namespace corral::api
