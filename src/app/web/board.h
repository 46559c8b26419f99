// Tables of submissions: choosing, sorting and paging them. It takes time in proportion to the
// roster, so keep it off the event loop.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "app/web/visit.h"

namespace corral::web {

// Points into the roster and the standings that it was made from.
struct Entrant {
  const Submission* submission = nullptr;
  const arena::Standing* standing = nullptr;  // never null
};

// Replies a second within the operator's latency budget.
std::optional<double> throughput_of(const Visit& visit, const Submission& submission);
std::optional<double> safety_of(const Submission& submission);

// Those that are `wanted` and pass the query's `q`, `status`, `eligible` and `mine`, oldest first.
std::vector<Entrant> entrants_of(const Visit& visit, const arena::Roster& roster,
                                 const arena::Standings& standings,
                                 const std::function<bool(const Entrant&)>& wanted);

// Those that lack the figure come last, whichever the direction.
void sort_entrants(const Visit& visit, std::vector<Entrant>& entrants, const std::string& column,
                   bool is_ascending);

// The part of a long list that the query's `page` asks for.
struct Paging {
  Paging(const Visit& visit, std::size_t count);
  [[nodiscard]] Json json() const;

  std::size_t total;
  std::size_t number;  // from 1
  std::size_t first;
  std::size_t end;
};

// `{rows: [record], paging}`
Json page_of(const Visit& visit, const std::vector<Entrant>& entrants,
             const arena::Standings& standings);

// Gives each row that has a rating the `bar` that parts/interval.html draws.
void add_interval_bars(Json& rows, const std::string& rating_field);

// The data of parts/board.html: a table, a plot or a matrix of those `wanted`, as the query asks.
net::Task<Json> board_of(const Visit& visit, const arena::Standings& standings,
                         std::function<bool(const Entrant&)> wanted);

}  // namespace corral::web
