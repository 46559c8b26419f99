// The console's charts. Each gives the data of parts/chart.html, or null if it would be empty.
#pragma once

#include <vector>

#include "app/web/board.h"

namespace corral::web {

// One submission's, or two side by side.
Json rating_chart(const std::vector<const arena::History*>& histories);
Json latency_chart(const std::vector<const Json*>& records, double budget_s);

// Of the first few entrants that have a rating: `[{id, name, cells: [...]}]`
Json head_to_head_matrix(const Visit& visit, const std::vector<Entrant>& entrants,
                         const arena::Standings& standings);

// `{share, votes}`, where a tie is half a win; the share is null with no vote.
Json score_json(const rating::Results& score);

}  // namespace corral::web
