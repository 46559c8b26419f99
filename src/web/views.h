// Turns records into what the templates show: strings, ready to print.
#pragma once

#include <vector>

#include "base/json.h"

namespace corral::web {

// `rows` are records, best first.
Json leaderboard_view(const std::vector<Json>& rows);

// `record` may hold the details too.
Json submission_view(const Json& record);

}  // namespace corral::web
