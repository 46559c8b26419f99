// An admin's first page: what serves now, what challenges it, and what needs a decision.
#include <algorithm>
#include <ranges>
#include <set>

#include "app/api/comparison.h"
#include "app/api/experiment_json.h"
#include "app/web/visit.h"
#include "arena/experiments/stored.h"
#include "arena/leaderboard/standings.h"
#include "base/clock.h"
#include "base/text.h"
#include "store/promotions.h"
#include "store/replays.h"

namespace corral::web {
namespace {

constexpr std::size_t kMostListed = 8;

Json decision(std::string text, std::string action, std::string path) {
  return {{"text", std::move(text)}, {"action", std::move(action)}, {"path", std::move(path)}};
}

// Those that meet voters, the best-rated first.
std::vector<const Submission*> challengers_of(const arena::Roster& roster,
                                              const arena::Standings& standings,
                                              const Settings& settings) {
  std::vector<const Submission*> all;
  for (const Submission& one : roster.submissions) {
    if (one.id != roster.champion && arena::meets_voters(one, settings)) all.push_back(&one);
  }
  std::ranges::stable_sort(all, std::greater(),
                           [&](const Submission* one) { return standings.rating_of(one->id); });
  return all;
}

void add_experiment(store::Sql& sql, Json& data) {
  const auto row = store::running_experiment(sql);
  if (!row) return;
  const experiments::Experiment experiment = experiments::get_experiment(sql, row->id);
  data["experiment"] = api::experiment_json(experiment);
  for (int arm = 1; arm < experiment.arms(); ++arm) {
    if (experiment.standing_of(arm) == 0 && experiment.plan.arms[arm].stop_reason.empty()) continue;
    data["decisions"].push_back(decision(experiment.finding_on(arm), "Open the experiment",
                                         "/ui/experiments/" + experiment.id));
  }
}

// The newest of those that wait to be released, or have failed this week. A judge is staged for
// good.
void add_waiting(const Visit& visit, const arena::Roster& roster,
                 const std::set<std::string>& judges, Json& decisions) {
  std::size_t listed = 0;
  for (const Submission& one : std::views::reverse(roster.submissions)) {
    const Lifecycle& life = one.lifecycle;
    const bool has_failed = life.status == Status::kFailed && life.changed_ms > now_ms() - kWeekMs;
    const bool is_staged =
        one.spec.is_staged && one.is_serving() && !one.is_classifier() && !judges.contains(one.id);
    if (!has_failed && !is_staged) continue;
    if (++listed > kMostListed) {
      decisions.push_back(
          decision("More are staged, or have failed.", "See all", "/ui/submissions"));
      return;
    }
    const std::string name = visit.mention(one).at("name");
    decisions.push_back(
        decision(has_failed ? concat(name, " failed: ", life.reason)
                            : name + " is staged, and meets no voter until it is released.",
                 has_failed ? "Read its log" : "Open it", "/ui/submissions/" + one.id));
  }
}

}  // namespace

net::Task<Json> overview_page(const Visit& visit, store::Database& database) {
  visit.require(Role::kAdmin, "see the overview");
  const auto roster = co_await visit.insights.roster();
  const arena::StandingsPtr standings = co_await visit.insights.fitted_standings();
  Json data{{"title", "Overview"}, {"champion", nullptr}, {"experiment", nullptr}};
  data["challengers"] = data["decisions"] = Json::array();
  const auto champion = std::ranges::find(roster->submissions, roster->champion, &Submission::id);
  if (champion != roster->submissions.end())
    data["champion"] = visit.details.records.of(*champion, *standings, visit.viewer);
  std::set<std::string> judges{visit.settings.safety.judge};
  co_await database.read([&](store::Sql& sql) {
    constexpr std::int64_t kRecentReplays = 50;
    for (const Replay& replay : store::list_replays(sql, *visit.viewer, 0, kRecentReplays))
      judges.insert(replay.definition.judge.id);
    const auto promotion = store::last_promotion(sql);
    data["is_promoted"] = promotion && promotion->submission_id == roster->champion;
    add_experiment(sql, data);
  });

  const std::vector<const Submission*> all = challengers_of(*roster, *standings, visit.settings);
  data["unlisted"] = all.size() - std::min(all.size(), kMostListed);
  for (std::size_t i = 0; i < std::min(all.size(), kMostListed); ++i) {
    const std::string& id = all[i]->id;
    std::optional<rules::Comparison> found;
    if (!roster->champion.empty())
      found = co_await visit.insights.comparison(standings, id, roster->champion);
    Json row = visit.details.records.of(*all[i], *standings, visit.viewer);
    row.update(api::verdict_json(found));
    row["votes_needed"] = found ? Json(found->votes_needed) : Json();
    if (row["verdict"] == "better") {
      const std::string name = row["display_name"];
      data["decisions"].push_back(
          decision(name + " is better than the champion in battles.", "Check the gate",
                   concat("/ui/compare?a=", id, "&b=", roster->champion, "&require=better")));
    }
    data["challengers"].push_back(std::move(row));
  }
  add_waiting(visit, *roster, judges, data["decisions"]);
  co_return data;
}

}  // namespace corral::web
