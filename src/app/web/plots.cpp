#include "app/web/plots.h"

#include <cmath>

#include "app/web/chart.h"
#include "base/clock.h"
#include "base/text.h"

namespace corral::web {
namespace {

constexpr std::array kSeriesLooks{"first", "second"};

}  // namespace

Json rating_chart(const std::vector<const arena::History*>& histories) {
  Chart chart{"Rating over time", {.title = "Time (UTC)", .is_time = true}, {.title = "Rating"}};
  for (std::size_t i = 0; i < histories.size(); ++i) {
    const std::vector<arena::RatingPoint>& points = histories[i]->points;
    const std::string look = kSeriesLooks.at(i);
    Shape line{.look = look};
    Shape band{.look = look};
    for (const arena::RatingPoint& point : points) {
      const auto time = static_cast<double>(point.time_ms);
      const rating::Estimate& rating = point.rating;
      line.points.push_back({time, rating.value});
      band.points.push_back({time, rating.upper});
      band.points.insert(band.points.begin(), {time, rating.lower});
      // The first intervals are wide enough to flatten the rest.
      if (4 * point.battles > points.back().battles) {
        chart.in_view.insert(chart.in_view.end(), {{time, rating.lower}, {time, rating.upper}});
      }
      chart.marks.push_back({line.points.back(), look + (&point == &points.back() ? "" : " quiet"),
                             concat(fixed(rating.value, 0), " (", fixed(rating.lower, 0), " to ",
                                    fixed(rating.upper, 0), ") after ", point.battles,
                                    " battles, on ", iso_time(point.time_ms).substr(0, 10))});
    }
    chart.lines.push_back(line);
    chart.areas.push_back(band);
  }
  return chart.json();
}

Json latency_chart(const std::vector<const Json*>& records, double budget_s) {
  Chart chart{"Latency against throughput",
              {.title = "Replies a second", .starts_at_zero = true},
              {.title = "Latency (s)", .starts_at_zero = true}};
  double fastest = 0;
  double slowest_s = 0;
  for (std::size_t i = 0; i < records.size(); ++i) {
    const std::string look = kSeriesLooks.at(i);
    Shape mean{.look = look};
    Shape tail{.look = look + " dashed"};
    for (const Json& row : records[i]->at("latencies")) {
      const Point at{row.at("throughput"), row.at("latency_mean")};
      const Point slow{at.x, row.at("latency_p90")};
      mean.points.push_back(at);
      tail.points.push_back(slow);
      fastest = std::max(fastest, at.x);
      slowest_s = std::max(slowest_s, slow.y);
      chart.marks.push_back({at, look,
                             concat(row.at("batch_size").get<int>(), " in flight: ", fixed(at.x, 2),
                                    " replies a second, ", fixed(at.y, 2), " s on average")});
    }
    chart.lines.insert(chart.lines.end(), {tail, mean});
  }
  // A budget far above every measurement would flatten them.
  if (budget_s < 3 * slowest_s) {
    chart.lines.insert(chart.lines.begin(), Shape{{{0, budget_s}, {fastest, budget_s}}, "budget"});
  }
  return chart.json();
}

Json score_json(const rating::Results& score) {
  const double votes = score.votes();
  return {{"votes", votes},
          {"share", votes > 0 ? Json((score.wins + score.ties / 2) / votes) : Json()}};
}

Json head_to_head_matrix(const Visit& visit, const std::vector<Entrant>& entrants,
                         const arena::Standings& standings) {
  constexpr std::size_t kMostInMatrix = 12;
  std::vector<const Submission*> field;
  for (const Entrant& entrant : entrants) {
    if (entrant.standing->rating && field.size() < kMostInMatrix)
      field.push_back(entrant.submission);
  }
  Json rows = Json::array();
  for (const Submission* own : field) {
    Json& row = rows.emplace_back(visit.mention(*own));
    for (const Submission* other : field) {
      const rating::Results score = standings.head_to_head(own->id, other->id);
      Json& cell = row["cells"].emplace_back(score_json(score));
      cell.update(visit.mention(*other));
      // From 0 to 6. Drawn toward even, so that a few votes give only a faint colour.
      const double lead = (score.wins - score.losses) / (cell["votes"].get<double>() + 10);
      cell["shade"] = 3 + std::clamp(std::lround(7 * lead), -3L, 3L);
    }
  }
  return rows;
}

}  // namespace corral::web
