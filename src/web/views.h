// Turns records into what the templates show: strings, ready to print.
#pragma once

#include "base/json.h"

namespace corral::web {

// `board` is the body of /latest_leaderboard.
Json leaderboard_view(const Json& board);

// `record` may hold the details too.
Json submission_view(const Json& record);

}  // namespace corral::web
