#include <array>

#include "app/api/experiment_json.h"
#include "app/web/chart.h"
#include "app/web/visit.h"
#include "arena/experiments/commands.h"
#include "arena/experiments/stored.h"
#include "arena/leaderboard/standings.h"
#include "base/clock.h"
#include "base/text.h"

namespace corral::web {
namespace {

const char* look_of_arm(std::size_t arm) {
  constexpr std::array kLooks{"first", "second", "third", "fourth"};
  return arm == 0 ? "frontier" : kLooks.at((arm - 1) % kLooks.size());
}

Json difference_chart(const std::vector<Json>& points, const std::string& metric) {
  Chart chart{"Difference from the control in " + metric,
              {.title = "Time (UTC)", .is_time = true},
              {.title = "Difference in " + metric}};
  const Json& last = points.back().at("arms");
  for (std::size_t arm = 1; arm < last.size(); ++arm) {
    Shape line{.look = look_of_arm(arm)};
    Shape band = line;
    for (const Json& point : points) {
      const Json& own = point.at("arms").at(arm);
      const Json& found = member(member(own, "metrics"), metric);
      if (found.is_null()) continue;
      const double time = point.at("time_ms");
      const Point lower{time, found[1]};
      const Point upper{time, found[2]};
      line.points.push_back({time, found[0]});
      band.points.push_back(upper);
      band.points.insert(band.points.begin(), lower);
      // The first intervals are wide enough to flatten the rest.
      if (8 * own.at("users").get<double>() >= last[arm].at("users").get<double>()) {
        chart.in_view.insert(chart.in_view.end(), {lower, upper});
      }
    }
    if (line.points.empty()) continue;
    chart.lines.push_back({{{line.points.front().x, 0}, {line.points.back().x, 0}}, "budget"});
    chart.marks.push_back({line.points.back(), line.look, concat(line.points.back().y)});
    chart.lines.push_back(line);
    chart.areas.push_back(band);
  }
  return chart.json();
}

Json users_chart(const std::vector<Json>& points) {
  Chart chart{"Users in each arm",
              {.title = "Time (UTC)", .is_time = true},
              {.title = "Users", .starts_at_zero = true}};
  for (std::size_t arm = 0; arm < points.back().at("arms").size(); ++arm) {
    Shape& line = chart.lines.emplace_back(Shape{.look = look_of_arm(arm)});
    for (const Json& point : points)
      line.points.push_back({point.at("time_ms"), point.at("arms").at(arm).at("users")});
  }
  return chart.json();
}

// The primary one first. Rates are shown as percentages.
Json metric_table(const Json& experiment) {
  Json rows = Json::array();
  std::set<std::string> names;
  for (const Json& arm : experiment["arms"]) {
    for (const auto& item : arm["metrics"].items()) names.insert(item.key());
  }
  for (const std::string& name : names) {
    Json row{{"name", name}};
    const Json& control = member(member(experiment["arms"][0]["metrics"], name), "mean");
    row["is_rate"] = experiments::is_share_name(name);
    row["places"] = control.is_number() && std::abs(control.get<double>()) >= 10 ? 1 : 3;
    for (const Json& arm : experiment["arms"]) row["cells"].push_back(member(arm["metrics"], name));
    rows.insert(experiment["metric"] == name ? rows.begin() : rows.end(), row);
  }
  return rows;
}

}  // namespace

net::Task<Json> experiments_page(const Visit& visit, store::Database& database) {
  constexpr std::int64_t kOnPage = 20;
  visit.require(Role::kAdmin, "see the experiments");
  const std::int64_t after = api::query_count(visit.request, "after");
  Json data{{"title", "Experiments"}, {"experiments", Json::array()}, {"older", nullptr}};
  co_await database.scan([&](store::Sql& sql) {
    data["is_one_running"] = store::running_experiment(sql).has_value();
    for (const store::ExperimentRow& row : store::list_experiments(sql, after, kOnPage)) {
      data["experiments"].push_back(api::experiment_json(experiments::experiment_in(row)));
    }
  });
  if (data["experiments"].size() == kOnPage) data["older"] = after + kOnPage;
  for (const experiments::BuiltInMetric& metric : experiments::kBuiltInMetrics)
    data["metrics"].push_back(metric.name);
  const auto roster = co_await visit.insights.roster();
  data["champion"] = roster->champion;
  data["candidates"] = Json::array();
  for (const Submission& one : roster->submissions) {
    if (arena::meets_voters(one, visit.settings)) data["candidates"].push_back(visit.mention(one));
  }
  co_return data;
}

net::Task<Json> experiment_page(const Visit& visit, store::Database& database) {
  visit.require(Role::kAdmin, "see an experiment");
  co_return co_await database.scan([&](store::Sql& sql) {
    const experiments::Experiment experiment =
        experiments::get_experiment(sql, visit.request.params.at("id"));
    Json data{{"title", experiment.plan.name}};
    Json& shown = data["experiment"] =
        api::experiment_with_costs(sql, experiment, *visit.viewer, visit.settings);
    for (int arm = 0; arm < experiment.arms(); ++arm) {
      shown["arms"][arm]["look"] = look_of_arm(arm);
      shown["arms"][arm]["is_winner"] =
          experiment.standing_of(arm) > 0 && experiment.plan.arms[arm].stop_reason.empty();
    }
    const std::string metric =
        visit.query("metric").empty() ? experiment.plan.metric : visit.query("metric");
    if (experiments::find_built_in(metric) == nullptr &&
        !experiment.progress.signal_names.contains(metric)) {
      throw invalid("This experiment has no metric " + in_quotes(metric) + ".");
    }
    std::vector<Json> points;
    for (const std::string& point : store::experiment_points(sql, experiment.id)) {
      points.push_back(parse_json(point, "A stored point"));
    }
    points.push_back(experiments::point_of(
        experiment, experiment.stopped_ms == 0 ? now_ms() : experiment.stopped_ms));
    data["metrics"] = metric_table(data["experiment"]);
    data["charted"] = metric;
    data["difference_chart"] = difference_chart(points, metric);
    data["users_chart"] = users_chart(points);
    return data;
  });
}

}  // namespace corral::web
