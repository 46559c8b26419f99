#include "app/api/comparison.h"
#include "app/api/filters.h"
#include "app/api/routes.h"
#include "base/clock.h"
#include "base/text.h"
#include "domain/time.h"

namespace corral::api {
namespace {

using BoardShape = Json (*)(const Records&, const arena::Roster&, const arena::Standings&,
                            const Viewer&);

Json rows_with_effects(const Records& records, const arena::Roster& roster,
                       const arena::Standings& standings, const Viewer& viewer) {
  const auto reigning = std::ranges::find(roster.submissions, roster.champion, &Submission::id);
  Json board;
  board["timestamp"] = iso_time(now_ms());
  board["champion"] = reigning != roster.submissions.end()
                          ? Json(records.directory.id_seen_by(*reigning, viewer))
                          : Json();
  board["first_shown_advantage"] = standings.first_shown_advantage;
  const auto& style = standings.style_effects;
  board["length_advantage"] = style ? Json(style->length) : Json();
  board["markdown_advantage"] = style ? Json(style->markdown) : Json();
  board["leaderboard_rows"] = records.ranked(roster.submissions, standings, viewer);
  return board;
}

Json rows_by_id(const Records& records, const arena::Roster& roster,
                const arena::Standings& standings, const Viewer& viewer) {
  Json by_id = Json::object();
  for (Json& row : records.ranked(roster.submissions, standings, viewer)) {
    const std::string id = row["submission_id"];
    by_id[id] = std::move(row);
  }
  return by_id;
}

template <BoardShape kShape>
net::Task<net::Response> leaderboard(const net::Request& request, const Access& access,
                                     const Records& records, arena::Insights& insights) {
  const Viewer viewer = co_await access.viewer_of(request);
  const std::optional<Window> window = window_of(request);
  const Tags tags = co_await tag_filter(request, viewer, records.directory.database);
  const arena::StandingsPtr standings = co_await insights.standings(window, tags);
  const auto roster = co_await insights.roster();
  const std::string key =
      request.path + (viewer ? concat(" ", name_of(viewer->role), " ", viewer->name) : "");
  net::Response response;
  response.body = co_await insights.rendering(key, standings, *roster, [&] {
    return dump_json(kShape(records, *roster, *standings, viewer));
  });
  co_return response;
}

net::Task<net::Response> compare(const net::Request& request, const Access& access,
                                 const Records& records) {
  const Viewer viewer = co_await access.viewer_of(request);
  const ComparisonRequest asked = co_await comparison_request(request, viewer, records.directory);
  const Compared compared = co_await compare_submissions(asked, records);
  co_return net::json_response(compared.reply);
}

net::Task<net::Response> show_champion(const net::Request& request, const Access& access,
                                       const Records& records) {
  const Viewer viewer = co_await access.viewer_of(request);
  co_await records.directory.title.current_id();  // it lets the last votes move the title
  const Submission found = co_await records.directory.champion();
  co_return net::json_response({{"submission_id", records.directory.id_seen_by(found, viewer)}});
}

net::Task<net::Response> auto_deactivate(const net::Request& request, const Access& access,
                                         arena::Retirer& retirer) {
  co_await access.require(request, Role::kAdmin);
  const bool dry_run = query_flag(request, "dryrun");
  const std::vector<rules::Retirement> chosen = co_await retirer.apply(dry_run);
  Json retired = Json::array();
  for (const rules::Retirement& one : chosen) {
    retired.push_back({{"submission_id", one.id}, {"reason", one.reason}});
  }
  co_return net::json_response({{"dryrun", dry_run}, {"deactivated", retired}});
}

}  // namespace

std::optional<Window> window_of(const net::Request& request) {
  const std::string start = net::lookup(request.query, "start_date");
  const std::string end = net::lookup(request.query, "end_date");
  if (start.empty() && end.empty()) return std::nullopt;
  Window window;
  if (!start.empty()) window.from_ms = parse_iso_time(start, "start_date");
  if (!end.empty()) window.to_ms = parse_end_time(end, "end_date");
  if (window.from_ms > window.to_ms) throw invalid("start_date is after end_date.");
  return window;
}

void add_rating_routes(net::Router& router, const Access& access, const Records& records,
                       arena::Insights& insights, arena::Retirer& retirer) {
  router.add("GET", "/leaderboard", bound(leaderboard<rows_by_id>, access, records, insights));
  router.add("GET", "/latest_leaderboard",
             bound(leaderboard<rows_with_effects>, access, records, insights));
  router.add("GET", "/compare", bound(compare, access, records));
  router.add("GET", "/champion", bound(show_champion, access, records));
  router.add("POST", "/auto_deactivate", bound(auto_deactivate, access, retirer));
}

}  // namespace corral::api
