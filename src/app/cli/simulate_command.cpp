#include <cmath>
#include <iostream>
#include <limits>

#include "app/cli/commands.h"
#include "app/cli/table.h"
#include "arena/rules/simulation.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

namespace corral::cli {
namespace {

using rules::Forecast;
using rules::Scenario;

constexpr std::int64_t kMaxSimulatedModels = 200;
constexpr std::int64_t kMaxSimulatedBattles = 100'000'000;

std::vector<double> read_strengths(const Arguments& arguments) {
  std::vector<double> strengths;
  if (!arguments.has("--strengths")) {
    const auto models = arguments.integer("--models", 2, kMaxSimulatedModels).value_or(10);
    const double spacing = arguments.number("--spacing").value_or(20);
    if (std::abs(spacing) > 1000) throw invalid("--spacing must be at most 1000 points.");
    for (int i = 0; i < models; ++i) strengths.push_back(1000 - i * spacing);
    return strengths;
  }
  if (arguments.has("--models") || arguments.has("--spacing")) {
    throw invalid("Give --strengths, or --models and --spacing, not both.");
  }
  for (const std::string& part : split(arguments.text("--strengths"), ',')) {
    const auto strength = parse_double(trim(part));
    if (!strength || !std::isfinite(*strength)) {
      throw invalid(
          concat("--strengths must be ratings such as 1000,980, but holds '", part, "'."));
    }
    strengths.push_back(*strength);
  }
  if (strengths.size() < 2 || strengths.size() > kMaxSimulatedModels) {
    throw invalid(concat("--strengths must name from 2 to ", kMaxSimulatedModels, " ratings."));
  }
  return strengths;
}

std::optional<rules::Policy> read_policy(const Arguments& arguments) {
  rules::Policy policy;
  policy.alpha = arguments.number("--alpha").value_or(policy.alpha);
  if (policy.alpha <= 0 || policy.alpha >= 1) throw invalid("--alpha must be between 0 and 1.");
  policy.battle_budget =
      arguments.integer("--battle-budget", 0, kMaxSimulatedBattles).value_or(policy.battle_budget);
  policy.keep_best = static_cast<int>(
      arguments.integer("--keep-best", 0, kMaxSimulatedModels).value_or(policy.keep_best));
  policy.least_battles =
      arguments.integer("--least-battles", 0, kMaxSimulatedBattles).value_or(policy.least_battles);
  if (arguments.has("--no-retirement")) return std::nullopt;
  return policy;
}

void read_voters(const Arguments& arguments, Scenario& scenario) {
  if (arguments.has("--voters") && arguments.has("--votes-per-voter")) {
    throw invalid("Give --voters or --votes-per-voter, not both.");
  }
  scenario.voters = arguments.integer("--voters", 1, kMaxSimulatedBattles).value_or(0);
  scenario.votes_per_voter =
      arguments.integer("--votes-per-voter", 1, kMaxSimulatedBattles).value_or(1);
  scenario.taste = arguments.number("--taste").value_or(0);
  if (scenario.taste < 0 || scenario.taste > 10) throw invalid("--taste must be from 0 to 10.");
}

void read_newcomers(const Arguments& arguments, Scenario& scenario) {
  const auto newcomers = arguments.integer("--newcomers", 1, kMaxSimulatedModels);
  if (!newcomers) {
    if (!arguments.has("--newcomer-strength")) return;
    throw invalid("--newcomer-strength needs --newcomers.");
  }
  if (scenario.battles <= *newcomers) throw invalid("--battles must be more than --newcomers.");
  const double strength =
      arguments.number("--newcomer-strength").value_or(scenario.strengths.back());
  scenario.strengths.insert(scenario.strengths.end(), *newcomers, strength);
  scenario.newcomers = *newcomers;
  scenario.arrivals_apart = scenario.battles / (*newcomers + 1);
}

Scenario read_scenario(const Arguments& arguments) {
  const double tie_share = arguments.number("--ties").value_or(0);
  if (tie_share < 0 || tie_share > 1) throw invalid("--ties must be a share from 0 to 1.");
  Scenario scenario{
      .strengths = read_strengths(arguments),
      .tie_share = tie_share,
      .battles = arguments.integer("--battles", 1, kMaxSimulatedBattles).value_or(5000),
      .runs = static_cast<int>(arguments.integer("--runs", 1, 100'000).value_or(100)),
      .policy = read_policy(arguments),
      .uniform_pairing = arguments.has("--uniform")};
  read_voters(arguments, scenario);
  read_newcomers(arguments, scenario);
  return scenario;
}

std::string forecast_as_json(const Scenario& scenario, const Forecast& forecast) {
  Json document{{"battles_to_find_best", forecast.battles_to_find_best}};
  for (std::size_t i = 0; i < forecast.fates.size(); ++i) {
    const rules::Fate& fate = forecast.fates[i];
    document["models"].push_back({{"strength", scenario.strengths[i]},
                                  {"mean_battles", fate.mean_battles},
                                  {"leads_share", fate.leads_share},
                                  {"champion_share", fate.champion_share},
                                  {"proved_worse_share", fate.proved_worse_share},
                                  {"budget_spent_share", fate.budget_spent_share},
                                  {"median_battles_to_retire", fate.median_battles_to_retire}});
  }
  for (const auto& [battles, share] : forecast.checkpoints) {
    document["checkpoints"].push_back({{"battles", battles}, {"best_leads_share", share}});
  }
  return dump_json(document, 2) + '\n';
}

std::string forecast_as_table(const Scenario& scenario, const Forecast& forecast) {
  std::vector<std::vector<std::string>> rows{{"STRENGTH", "BATTLES", "LEADS", "CHAMPION",
                                              "PROVED WORSE", "BUDGET SPENT", "RETIRED AFTER"}};
  for (std::size_t i = 0; i < forecast.fates.size(); ++i) {
    const rules::Fate& fate = forecast.fates[i];
    rows.push_back({fixed(scenario.strengths[i], 1), fixed(fate.mean_battles, 0),
                    percent(fate.leads_share), percent(fate.champion_share),
                    percent(fate.proved_worse_share), percent(fate.budget_spent_share),
                    fate.median_battles_to_retire ? concat(*fate.median_battles_to_retire) : "-"});
  }
  const auto& found = forecast.battles_to_find_best;
  return concat(
      format_table(rows), "\nAfter ", scenario.battles, " battles the best model leads in ",
      percent(forecast.checkpoints.back().best_leads_share), " of ", scenario.runs, " runs. ",
      found ? concat("It takes ", *found, " battles to reach 90%.\n")
            : "Raise --battles to see what 90% takes.\n");
}

void run_simulate(const Arguments& arguments) {
  const Scenario scenario = read_scenario(arguments);
  std::mt19937_64 random(
      arguments.integer("--seed", 0, std::numeric_limits<std::int64_t>::max()).value_or(1));
  const Forecast forecast = rules::simulate(scenario, random);
  std::cout << (arguments.has("--json") ? forecast_as_json : forecast_as_table)(scenario, forecast);
}

}  // namespace

Command simulate_command() {
  const rules::Policy policy;
  return {
      .name = "simulate",
      .summary = "Plan traffic: run matchmaking and retirement against simulated voters",
      .options = {{"--strengths", "The models' true ratings, such as 1000,1000,950"},
                  {"--models", "Or this many models, from 1000 down (default 10)"},
                  {"--spacing", "The points between those models (default 20)"},
                  {"--ties", "The share of votes that are ties (default 0)"},
                  {"--votes-per-voter",
                   "Votes that each voter casts before the next comes (default 1)"},
                  {"--voters", "Or this many people, who take turns to cast all the votes"},
                  {"--taste",
                   "The standard deviation of a voter's bias on a pair, in log-odds (default 0)"},
                  {"--newcomers", "More models, which join one by one through the run"},
                  {"--newcomer-strength", "Their true rating (default: the last model's)"},
                  {"--battles", "Battles in one run (default 5000)"},
                  {"--runs", "Runs to sum up (default 100)"},
                  {"--seed", "The same seed gives the same result (default 1)"},
                  {"--alpha", concat("The chance of ever retiring an even model as worse (default ",
                                     policy.alpha, ")")},
                  {"--battle-budget", concat("Battles before a model retires; 0 for none (default ",
                                             policy.battle_budget, ")")},
                  {"--keep-best",
                   concat("This many of the best never retire (default ", policy.keep_best, ")")},
                  {"--least-battles",
                   concat("Battles before a model can displace one of the best (default ",
                          policy.least_battles, ")")},
                  {"--no-retirement", "Retire nobody", Option::kFlag},
                  {"--uniform", "Pair at random, to compare with the matchmaker", Option::kFlag},
                  {"--json", "Print JSON", Option::kFlag}},
      .examples = {"corral simulate --models 20 --spacing 20 --ties 0.2",
                   "corral simulate --strengths 1000,1000,1000,957 --battles 10000 --json"},
      .run = run_simulate};
}

}  // namespace corral::cli
