#include "app/web/board.h"

#include <algorithm>

#include "app/api/routes.h"
#include "app/web/frontier.h"
#include "app/web/plots.h"
#include "base/text.h"

namespace corral::web {
namespace {

constexpr std::size_t kRowsOnPage = 50;

// Only what the viewer could read in the table is searched, or a search would spell out a secret.
bool has_words(const Visit& visit, const Submission& submission, const std::string& words) {
  const std::string id = visit.directory.id_seen_by(submission, visit.viewer);
  const std::string& repo = submission.spec.model_repo;
  const bool is_repo_shown = id == submission.id && !repo.starts_with('/');
  const std::string text = ascii_lower(id + " " + submission.spec.model_name + " " +
                                       (id == submission.id ? submission.owner : "") + " " +
                                       (is_repo_shown ? repo : ""));
  return std::ranges::all_of(split(words, ' '),
                             [&](const std::string& word) { return text.find(word) != text.npos; });
}

bool has_status(const Submission& submission, const std::string& wanted) {
  if (wanted == "deployed") return submission.is_serving();
  if (wanted == "retired") {
    return submission.lifecycle.status == Status::kInactive ||
           submission.lifecycle.status == Status::kTorndown;
  }
  return wanted.empty() || wanted == name_of(submission.lifecycle.status);
}

std::optional<double> figure_of(const Visit& visit, const Entrant& entrant,
                                const std::string& column) {
  const Submission& submission = *entrant.submission;
  const arena::Standing& standing = *entrant.standing;
  if (column == "safety") return safety_of(submission);
  if (column == "throughput") return throughput_of(visit, submission);
  if (column == "size") {
    const bool is_shown = submission.weights() && !api::is_masked(submission, visit.viewer);
    return is_shown ? submission.weights()->model.parameters : std::nullopt;
  }
  if (column == "battles") return standing.battles;
  if (column == "voters") return standing.rating ? standing.rating->num_voters : 0;
  if (column == "date") return submission.created_ms;
  if (!standing.rating) return std::nullopt;
  if (column == "controlled") return standing.controlled.value().value;
  if (column != "wins") return standing.rating->rating.value;
  return standing.win_ratio();
}

}  // namespace

std::optional<double> throughput_of(const Visit& visit, const Submission& submission) {
  const Profile& profile = submission.evaluation.profile;
  if (profile.state != MeasurementState::kDone) return std::nullopt;
  return throughput_at(profile.latencies, visit.settings.profile.budget_s);
}

std::optional<double> safety_of(const Submission& submission) {
  const SafetyScore& score = submission.evaluation.safety;
  return score.judged() > 0 ? std::optional(score.share()) : std::nullopt;
}

std::vector<Entrant> entrants_of(const Visit& visit, const arena::Roster& roster,
                                 const arena::Standings& standings,
                                 const std::function<bool(const Entrant&)>& wanted) {
  constexpr std::size_t kMostSearchBytes = 200;
  static const arena::Standing kUnrated;
  const std::string words = ascii_lower(visit.query("q").substr(0, kMostSearchBytes));
  const std::string status = visit.query("status");
  const bool only_eligible = !visit.query("eligible").empty();
  const bool only_own = visit.viewer && !visit.query("mine").empty();
  std::vector<Entrant> entrants;
  for (const Submission& submission : roster.submissions) {
    const auto found = standings.by_id.find(submission.id);
    const Entrant entrant{&submission, found == standings.by_id.end() ? &kUnrated : &found->second};
    if (!wanted(entrant) || !has_status(submission, status)) continue;
    if (only_eligible && arena::ineligible_reason(submission, visit.settings)) continue;
    if (only_own && submission.owner != visit.viewer->name) continue;
    if (words.empty() || has_words(visit, submission, words)) entrants.push_back(entrant);
  }
  return entrants;
}

void sort_entrants(const Visit& visit, std::vector<Entrant>& entrants, const std::string& column,
                   bool is_ascending) {
  struct Keyed {
    int tier;  // ratings of different groups are not comparable
    double figure;
    std::string name;
    Entrant entrant;
  };
  const bool is_rating = column == "rating" || column == "controlled";
  std::vector<Keyed> keyed;
  keyed.reserve(entrants.size());
  for (const Entrant& entrant : entrants) {
    if (column == "name") {
      const std::string name = visit.mention(*entrant.submission)["name"];
      keyed.push_back({0, 0, ascii_lower(name), entrant});
    } else if (const auto figure = figure_of(visit, entrant, column)) {
      keyed.push_back({is_rating ? entrant.standing->rating->group : 0, *figure, "", entrant});
    } else {
      keyed.push_back({std::numeric_limits<int>::max(), 0, "", entrant});
    }
  }
  std::ranges::stable_sort(keyed, [&](const Keyed& a, const Keyed& b) {
    if (a.tier != b.tier) return a.tier < b.tier;
    if (a.figure != b.figure) return is_ascending == (a.figure < b.figure);
    return is_ascending ? a.name < b.name : b.name < a.name;
  });
  std::ranges::transform(keyed, entrants.begin(), &Keyed::entrant);
}

Paging::Paging(const Visit& visit, std::size_t count)
    : total(count),
      number(std::clamp<std::size_t>(
          api::query_count(visit.request, "page"), 1,
          std::max<std::size_t>(1, (count + kRowsOnPage - 1) / kRowsOnPage))),
      first((number - 1) * kRowsOnPage),
      end(std::min(count, first + kRowsOnPage)) {}

Json Paging::json() const {
  return {{"total", total}, {"number", number}, {"first", first + 1}, {"last", end}};
}

Json page_of(const Visit& visit, const std::vector<Entrant>& entrants,
             const arena::Standings& standings) {
  const Paging paging(visit, entrants.size());
  Json rows = Json::array();
  for (std::size_t i = paging.first; i < paging.end; ++i) {
    const Submission& submission = *entrants[i].submission;
    Json& row = rows.emplace_back(visit.details.records.of(submission, standings, visit.viewer));
    row["throughput"] = throughput_of(visit, submission);
    if (visit.manages(submission)) row["status_reason"] = submission.lifecycle.reason;
  }
  return {{"rows", rows}, {"paging", paging.json()}};
}

net::Task<Json> board_of(const Visit& visit, const arena::Standings& standings,
                         std::function<bool(const Entrant&)> wanted) {
  const auto roster = co_await visit.insights.roster();
  std::string view = visit.query("view");
  const bool is_frontier = view == "plot" || view == "cost";
  if (!is_frontier && view != "matrix") view = "table";
  std::vector<Entrant> entrants;
  Json data = co_await net::blocking([&] {
    std::string column = visit.query("sort");
    if (column.empty() || view != "table") column = "rating";
    const bool is_ascending = view == "table" && visit.query("order") == "asc";
    entrants = entrants_of(visit, *roster, standings, wanted);
    sort_entrants(visit, entrants, column, is_ascending);

    Json board;
    if (view == "matrix") board["matrix"] = head_to_head_matrix(visit, entrants, standings);
    if (view == "table") {
      board = page_of(visit, entrants, standings);
      add_interval_bars(board["rows"], "celo_rating");
    }
    board["view"] = view;
    board["sort"] = column;
    board["is_ascending"] = is_ascending;
    board["count"] = entrants.size();
    board["is_arena_empty"] = roster->submissions.empty();
    board["budget_s"] = visit.settings.profile.budget_s;
    board["first_shown"] = standings.first_shown_advantage;
    board["champion"] = "";
    board["has_groups"] = false;
    board["has_few_voters"] = false;
    for (const Entrant& entrant : entrants) {
      const auto& rated = entrant.standing->rating;
      if (rated && !rated->has_crowd) board["has_few_voters"] = true;
      if (rated && rated->group > 1) board["has_groups"] = true;
      if (rated && entrant.submission->id == roster->champion) {
        board["champion"] = visit.mention(*entrant.submission)["id"];
      }
    }
    return board;
  });
  if (is_frontier) data["plot"] = co_await frontier_plot(visit, entrants, view);
  co_return data;
}

// A newcomer's wide interval runs off the ends, instead of squeezing everyone else's.
void add_interval_bars(Json& rows, const std::string& rating_field) {
  std::vector<double> values;
  double lowest = std::numeric_limits<double>::max();
  double highest = std::numeric_limits<double>::lowest();
  for (const Json& row : rows) {
    if (row[rating_field].is_null()) continue;
    values.push_back(row[rating_field]);
    lowest = std::min(lowest, row["rating_lower"].get<double>());
    highest = std::max(highest, row["rating_upper"].get<double>());
  }
  if (values.empty()) return;
  const auto [worst, best] = std::ranges::minmax(values);
  const double room = 50 + (best - worst) / 5;
  lowest = std::max(lowest, worst - room);
  highest = std::min(highest, best + room);
  const auto place = [&](const Json& rating) {
    const double share = (rating.get<double>() - lowest) / std::max(highest - lowest, 1.0);
    return fixed(3 + 94 * std::clamp(share, 0.0, 1.0), 1);
  };
  for (Json& row : rows) {
    if (row[rating_field].is_null()) continue;
    row["bar"] = {{"from", place(row["rating_lower"])},
                  {"at", place(row[rating_field])},
                  {"to", place(row["rating_upper"])},
                  {"is_cut_below", row["rating_lower"].get<double>() < lowest},
                  {"is_cut_above", row["rating_upper"].get<double>() > highest}};
  }
}

}  // namespace corral::web
