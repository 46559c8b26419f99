#include "app/api/routes.h"
#include "app/web/board.h"
#include "base/clock.h"

namespace corral::web {
namespace {

// Whole days in UTC, so that many visitors share one fit.
std::optional<Window> days_asked_for(const Visit& visit) {
  constexpr std::int64_t kMostDays = 10'000;
  const std::int64_t days = std::min(api::query_count(visit.request, "days"), kMostDays);
  if (days > 0) return Window{.from_ms = (now_ms() / kDayMs + 1 - days) * kDayMs};
  return api::window_of(visit.request);
}

}  // namespace

net::Task<Json> leaderboard_page(const Visit& visit) {
  constexpr double kPatienceS = 3;
  const bool has_standings = co_await visit.insights.has_standings_within(kPatienceS);
  if (!has_standings) co_return Json{{"title", "Leaderboard"}, {"is_waiting", true}};
  std::optional<Window> window;
  std::string problem;
  try {
    window = days_asked_for(visit);
  } catch (const Error& error) {
    problem = error.what();
  }
  const Tags tags = co_await visit.tags();
  arena::StandingsPtr standings = co_await visit.insights.standings(window, tags);
  if (!standings->fit && visit.query("view") == "matrix") {
    standings = co_await visit.insights.fitted_standings();
  }
  Json data = co_await board_of(visit, *standings, [&](const Entrant& entrant) {
    const Status status = entrant.submission->lifecycle.status;
    if (entrant.standing->battles > 0) return true;
    return !window && tags.empty() && status != Status::kFailed && status != Status::kTorndown;
  });
  data["title"] = "Leaderboard";
  data["is_waiting"] = false;
  data["has_window"] = window.has_value();
  data["date_problem"] = problem;
  co_return data;
}

}  // namespace corral::web
