#include <algorithm>
#include <iomanip>
#include <iostream>

#include "app/cli/api_client.h"
#include "app/cli/commands.h"
#include "app/cli/json_output.h"
#include "app/cli/table.h"
#include "base/error.h"
#include "base/text.h"

namespace corral::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

// "NAME=10", or "NAME=10%" for a share.
std::pair<std::string, double> named_number(const std::string& word, bool is_share) {
  const std::size_t equals = word.rfind('=');
  std::string_view digits = equals == word.npos ? "" : std::string_view(word).substr(equals + 1);
  if (is_share && digits.ends_with('%')) digits.remove_suffix(1);
  const std::optional<double> number = parse_double(digits);
  if (!number) {
    throw invalid(
        concat(in_quotes(word), " must be ", is_share ? "ID=PERCENTAGE." : "METRIC=MARGIN."));
  }
  const std::string name = word.substr(0, equals);
  return {is_share ? find_submission_id(name) : name, *number};
}

// The first arm, the control, gets whatever the others leave.
Json with_rest_to_control(Json arms) {
  double rest = 100;
  for (std::size_t i = 1; i < arms.size(); ++i) rest -= arms[i]["percentage"].get<double>();
  if (rest < -0.11) throw invalid("The percentages sum to more than 100.");
  arms[0]["percentage"] = std::max(0.0, std::round(10 * rest) / 10);
  return arms;
}

std::string figure(const Json& value) {
  if (value.is_null()) return "-";
  const double number = value;
  return std::abs(number) >= 100 ? fixed(number, 0) : concat(std::setprecision(3), number);
}

Rows metric_rows(const Json& control, const Json& arm) {
  Rows rows{{"METRIC", "CONTROL", "ARM", "DIFFERENCE", "95% INTERVAL", "VERDICT"}};
  for (const auto& item : arm["metrics"].items()) {
    const Json& difference = item.value().at("difference");
    if (difference.is_null()) continue;
    rows.push_back({item.key(), figure(member(member(control["metrics"], item.key()), "mean")),
                    figure(item.value().at("mean")), figure(difference["value"]),
                    figure(difference["lower"]) + " to " + figure(difference["upper"]),
                    cell(item.value().at("verdict"))});
  }
  return rows;
}

void print_experiment(const ApiClient& api, const Json& experiment, const Arguments& arguments) {
  if (print_json_if_asked(arguments, experiment)) return;
  const Json& arms = experiment["arms"];
  Rows shares{{"ARM", "PERCENTAGE", "USERS", "MEDIAN S", "COST OF 1,000"}};
  for (const Json& arm : arms) {
    shares.push_back({cell(arm["submission_id"]) + (shares.size() == 1 ? " (control)" : ""),
                      figure(arm["percentage"]), cell(arm["users"]),
                      figure(member(member(arm, "live"), "latency_p50")),
                      figure(member(member(arm, "live"), "cost_per_1000_replies"))});
  }
  std::cout << printable_line(cell(experiment["name"])) << " is " << cell(experiment["status"])
            << ": " << api.url() << "/ui/experiments/" << cell(experiment["experiment_id"])
            << "\n\n"
            << format_table(shares);
  for (std::size_t i = 1; i < arms.size(); ++i) {
    std::cout << '\n' << printable_line(cell(experiment["findings"][i - 1])) << '\n';
    if (const Rows rows = metric_rows(arms[0], arms[i]); rows.size() > 1)
      std::cout << '\n' << format_table(rows);
  }
  for (const Json& warning : experiment["warnings"])
    std::cout << "\nWarning: " << cell(warning) << '\n';
}

std::string experiment_path(const ApiClient& api, const Arguments& arguments) {
  if (arguments.has("--id")) return "/experiments/" + net::url_encode(arguments.text("--id"));
  const Json all = api.get("/experiments").at("experiments");
  if (all.empty())
    throw not_found("There is no experiment; `corral experiments start` starts one.");
  return "/experiments/" + cell(all[0]["experiment_id"]);
}

void list_experiments(const Arguments& arguments) {
  Json all = Json::array();
  ApiClient::from_environment().for_each("experiments", [&](const Json& one) {
    all.push_back(one);
    return true;
  });
  if (print_json_if_asked(arguments, all)) return;
  Rows rows{{"ID", "NAME", "STARTED", "STATUS", "METRIC"}};
  for (const Json& one : all) {
    rows.push_back({cell(one["experiment_id"]), cell(one["name"]),
                    cell(one["timestamp"]).substr(0, 16), cell(one["status"]),
                    cell(one["metric"])});
  }
  std::cout << format_table(rows);
}

void start_experiment(const Arguments& arguments) {
  if (!arguments.has("ARM")) throw invalid("Name a submission and its share, as in me-new_v1=10.");
  Json arms = Json::array({{{"submission_id", arguments.text("--control", "champion")}}});
  for (const std::string& word : arguments.all("ARM")) {
    const auto [id, percentage] = named_number(word, true);
    arms.push_back({{"submission_id", id}, {"percentage", percentage}});
  }
  Json body{{"name", arguments.text("NAME")}, {"arms", with_rest_to_control(arms)}};
  if (arguments.has("--metric")) body["metric"] = arguments.text("--metric");
  if (arguments.has("--lower-is-better")) body["lower_is_better"] = true;
  for (const std::string side : {"increase", "decrease"}) {
    for (const std::string& word : arguments.all("--max-" + side)) {
      const auto [metric, margin] = named_number(word, false);
      body["guardrails"].push_back({{"metric", metric}, {"max_" + side, margin}});
    }
  }
  const ApiClient api = ApiClient::from_environment();
  print_experiment(api, api.call("POST", "/experiments", body), arguments);
}

void show_experiment(const Arguments& arguments) {
  const ApiClient api = ApiClient::from_environment();
  print_experiment(api, api.get(experiment_path(api, arguments)), arguments);
}

void set_shares(const Arguments& arguments) {
  if (!arguments.has("ARM")) throw invalid("Name an arm and its new share, as in me-new_v1=50.");
  const ApiClient api = ApiClient::from_environment();
  const std::string path = experiment_path(api, arguments);
  const Json before = api.get(path);
  Json arms = Json::array();
  for (const Json& arm : before.at("arms")) {
    arms.push_back({{"submission_id", arm["submission_id"]}, {"percentage", arm["percentage"]}});
  }
  for (const std::string& word : arguments.all("ARM")) {
    const std::pair share = named_number(word, true);
    const auto arm = std::find_if(arms.begin() + 1, arms.end(), [&](const Json& one) {
      return one["submission_id"] == share.first;
    });
    if (arm == arms.end()) {
      throw invalid(in_quotes(share.first) +
                    " is no arm of it, or is the control, which gets the rest.");
    }
    (*arm)["percentage"] = share.second;
  }
  print_experiment(api, api.call("PUT", path, {{"arms", with_rest_to_control(arms)}}), arguments);
}

void stop_experiment(const Arguments& arguments) {
  const ApiClient api = ApiClient::from_environment();
  print_experiment(api, api.call("POST", experiment_path(api, arguments) + "/stop"), arguments);
}

}  // namespace

Command experiments_command() {
  const Option which{"--id", "An experiment's id; by default the latest"};
  const Option arm{"ARM", "ID=PERCENTAGE of the users; the control gets the rest",
                   Option::kRepeated};
  const Command start{
      .name = "start",
      .summary = "Give a share of the champion's users to other submissions",
      .options =
          {{"NAME", "What to call it", Option::kRequired},
           arm,
           submission_option("--control", "What to compare them with; by default the champion"),
           {"--metric",
            "The primary metric: turns (the default), next_day_return, or a signal's name"},
           {"--lower-is-better", "Less of the primary metric is better", Option::kFlag},
           {"--max-increase", "METRIC=MARGIN: stop an arm that is proved to raise it by more",
            Option::kRepeated},
           {"--max-decrease", "METRIC=MARGIN: stop an arm that is proved to lower it by more",
            Option::kRepeated},
           kJsonOption},
      .examples = {"corral experiments start warmer me-new_v1=10 --metric next_day_return "
                   "--max-decrease turns=0.5"},
      .run = start_experiment};
  const Command show{.name = "show",
                     .summary = "Print each arm's differences from the control",
                     .options = {which, kJsonOption},
                     .examples = {"corral experiments show"},
                     .run = show_experiment};
  const Command set{.name = "set",
                    .summary = "Change the arms' shares",
                    .options = {arm, which, kJsonOption},
                    .examples = {"corral experiments set me-new_v1=50"},
                    .run = set_shares};
  const Command stop{
      .name = "stop",
      .summary = "End it, so that the champion answers everyone; a promotion does that too",
      .options = {which, kJsonOption},
      .examples = {"corral experiments stop"},
      .run = stop_experiment};
  return {.name = "experiments",
          .summary = "List the A/B tests on your users, or start, show, change or stop one (admin)",
          .options = {kJsonOption},
          .run = list_experiments,
          .subcommands = {start, show, set, stop}};
}

}  // namespace corral::cli
