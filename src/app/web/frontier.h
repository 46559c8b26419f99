// Rating against speed or cost, and the models that no other beats on both.
#pragma once

#include <vector>

#include "app/web/board.h"

namespace corral::web {

// The entrants are best first. `view` is "plot" for speed, or "cost".
// `{chart, frontier: [...], shown, hardware, has_live}`
net::Task<Json> frontier_plot(const Visit& visit, const std::vector<Entrant>& entrants,
                              std::string view);

}  // namespace corral::web
