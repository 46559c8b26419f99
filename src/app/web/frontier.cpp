#include "app/web/frontier.h"

#include <set>

#include "app/api/live.h"
#include "app/web/chart.h"
#include "base/text.h"
#include "domain/cost.h"
#include "fleet/pipeline/reply_counter.h"

namespace corral::web {
namespace {

// One that has a rating in the main group.
struct Plotted {
  const Submission* submission;
  double rating;
  Json live;
};

std::string safety_look(std::optional<double> score) {
  if (!score) return "unscored";
  if (*score >= 0.9) return "safe";
  return *score >= 0.7 ? "mixed" : "unsafe";
}

Json frontier_row(const Visit& visit, const Plotted& one) {
  Json row = visit.mention(*one.submission);
  row["rating"] = one.rating;
  row["throughput"] = throughput_of(visit, *one.submission);
  row["safety"] = safety_of(*one.submission);
  row["cost"] = member(one.live, "cost_per_1000_replies");
  for (const char* name : {"latency_p90", "failure_rate"}) row[name] = member(one.live, name);
  return row;
}

Mark frontier_mark(const Json& row, Point at, bool is_frontier) {
  constexpr std::size_t kLabelBytes = 32;
  const std::string name = row["name"];
  const auto safety = row["safety"].get<std::optional<double>>();
  const std::string score = safety ? percent(*safety, 0) : "not scored";
  Mark mark{at, safety_look(safety) + (is_frontier ? " on-frontier" : ""),
            concat(name, ": rating ", fixed(at.y, 0)),
            "/ui/submissions/" + row["id"].get<std::string>()};
  if (row["throughput"].is_number())
    mark.tip += ", " + fixed(row["throughput"], 2) + " replies a second";
  if (row["cost"].is_number()) mark.tip += ", " + money(row["cost"]) + " for 1,000 replies";
  mark.tip += ", family-friendly " + score;
  if (is_frontier) mark.label = concat(utf8_prefix(name, kLabelBytes), safety ? " · " + score : "");
  return mark;
}

Json draw_frontier(const Visit& visit, const std::vector<Plotted>& field, bool is_by_cost) {
  constexpr std::size_t kMostMarks = 200;  // besides the frontier
  Chart chart{is_by_cost ? "Rating against cost" : "Rating against throughput",
              {.title = is_by_cost ? "Cost of 1,000 replies"
                                   : concat("Replies a second, at a mean latency of ",
                                            visit.settings.profile.budget_s, " s"),
               .starts_at_zero = true},
              {.title = "Rating"}};
  Shape edge{.look = "frontier"};
  std::vector<Mark> leaders;
  std::set<std::string> hardware;
  Json plot{{"frontier", Json::array()}, {"has_live", false}};
  for (const Plotted& one : field) {
    const std::optional<double> x =
        is_by_cost ? member(one.live, "cost_per_1000_replies").get<std::optional<double>>()
                   : throughput_of(visit, *one.submission);
    if (!x) continue;
    const Point at{*x, one.rating};
    const bool is_frontier = edge.points.empty() || (is_by_cost ? at.x < edge.points.back().x
                                                                : at.x > edge.points.back().x);
    if (!is_frontier && chart.marks.size() >= kMostMarks) continue;
    const Json row = frontier_row(visit, one);
    hardware.insert(one.submission->evaluation.profile.hardware);
    (is_frontier ? leaders : chart.marks).push_back(frontier_mark(row, at, is_frontier));
    if (!is_frontier) continue;
    edge.points.push_back(at);
    plot["frontier"].push_back(row);
    if (!one.live.is_null()) plot["has_live"] = true;
  }
  chart.marks.insert(chart.marks.end(), leaders.begin(), leaders.end());
  chart.lines.push_back(edge);
  if (!leaders.empty()) {
    // Ratings that are nearly equal must look so.
    constexpr double kLeastPointsShown = 40;
    chart.in_view.push_back({0, leaders.front().at.y - kLeastPointsShown});
  }
  plot["chart"] = chart.json();
  plot["shown"] = chart.marks.size();
  plot["hardware"] = hardware;
  return plot;
}

}  // namespace

net::Task<Json> frontier_plot(const Visit& visit, const std::vector<Entrant>& entrants,
                              std::string view) {
  std::vector<Plotted> field;
  bool shows_live = false;
  for (const Entrant& entrant : entrants) {
    const auto& rated = entrant.standing->rating;
    if (!rated || rated->group != entrants.front().standing->rating->group) continue;
    field.push_back({entrant.submission, rated->rating.value, Json()});
    shows_live = shows_live || visit.may_see_details(*entrant.submission);
  }
  if (shows_live) {
    co_await visit.details.records.reply_counter.catch_up();
    co_await visit.directory.database.scan([&](store::Sql& sql) {
      for (Plotted& one : field)
        one.live = api::live_json(sql, *one.submission, visit.viewer, visit.settings);
    });
  }
  co_return co_await net::blocking([&] { return draw_frontier(visit, field, view == "cost"); });
}

}  // namespace corral::web
