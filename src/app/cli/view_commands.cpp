#include <cmath>
#include <iomanip>
#include <iostream>
#include <set>
#include <sstream>
#include <thread>

#include "app/cli/api_client.h"
#include "app/cli/commands.h"
#include "app/cli/json_output.h"
#include "app/cli/table.h"
#include "base/text.h"

namespace corral::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string rounded(const Json& value, int places) {
  return value.is_null() ? "-" : fixed(value.get<double>(), places);
}

void list(const Arguments& arguments) {
  const ApiClient api = ApiClient::from_environment();
  const Json own = api.get(arguments.has("--json") ? "/models" : "/models?details=true");
  if (print_json_if_asked(arguments, own)) return;
  Rows rows{{"ID", "NAME", "SIZE", "STATUS", "RATING"}};
  for (const auto& [id, about] : own.items()) {
    rows.push_back({id, cell(about["name"]), cell(about["model_size"]), cell(about["status"]),
                    rounded(about["celo_rating"], 0)});
  }
  std::cout << format_table(rows, {"SIZE"});
}

// A fraction to four digits, which is more than any measurement here has.
std::string brief(const Json& value) {
  if (!value.is_number_float()) return dump_json(value);
  const double number = value;
  if (std::abs(number) >= 1000) return fixed(number, 0);
  std::ostringstream text;
  text << std::setprecision(4) << number;
  return text.str();
}

// What a developer looks for first.
Rows summary_of(const Json& record) {
  const Json unmeasured = record.value("not_measured", Json::object());
  const auto figure = [&](const char* field, int places, const std::string& after) {
    if (!record.at(field).is_null()) return rounded(record[field], places) + after;
    return "not measured: " + unmeasured.value(field, "there is no figure");
  };
  const Json& size = record.at("model_size");
  std::string status = cell(record.at("status"));
  if (const Json& reason = member(record, "status_reason"); reason.is_string())
    status += ": " + cell(reason);
  return {
      {"Submission", cell(record.at("submission_id"))},
      {"Model", concat(cell(record.at("model_repo")), size.is_null() ? "" : ", " + cell(size), ", ",
                       cell(record.at("platform")))},
      {"Status", status},
      {"Rating", figure("celo_rating", 0,
                        concat(" (", rounded(record.at("rating_lower"), 0), " to ",
                               rounded(record.at("rating_upper"), 0), "), from ",
                               cell(record.at("num_battles")), " battles and ",
                               cell(record.at("num_voters")), " voters"))},
      {"Safety", figure("family_friendly_score", 2, " of replies are family-friendly")},
      {"Throughput", figure("throughput_3p7s", 2, " requests a second, at a latency of 3.7 s")}};
}

std::string latency_table(const Json& latencies) {
  Rows rows{{"IN FLIGHT", "REQ/S", "MEAN S", "P50 S", "P90 S"}};
  for (const Json& load : latencies) {
    Rows::reference row = rows.emplace_back(1, cell(load["batch_size"]));
    for (const char* field : {"throughput", "latency_mean", "latency_p50", "latency_p90"}) {
      row.push_back(rounded(load[field], 2));
    }
  }
  return format_table(rows);
}

std::string version_table(const Json& versions) {
  Rows rows{{"REPORTED VERSION", "OF", "FIRST SEEN", "LAST SEEN"}};
  for (const Json& one : versions) {
    rows.push_back({cell(one["version"]), cell(one["submission_id"]), cell(one["first_seen"]),
                    cell(one["last_seen"])});
  }
  return format_table(rows);
}

void show(const Arguments& arguments) {
  const Json record = ApiClient::from_environment().get(model_path(arguments.text("ID")));
  if (print_json_if_asked(arguments, record)) return;
  const std::set<std::string> shown_elsewhere{
      "logs",          "stages", "deployment_logs_after", "not_measured", "reported_versions",
      "version_notice"};
  const Json unmeasured = record.value("not_measured", Json::object());
  Rows rows;
  for (const auto& item : record.items()) {
    const std::string& field = item.key();
    const Json& value = item.value();
    if (shown_elsewhere.contains(field) || (field == "latencies" && value.is_array())) continue;
    if (value.is_object()) {
      for (const auto& part : value.items()) {
        rows.push_back({concat(field, ".", part.key()), brief(part.value())});
      }
    } else {
      const std::string reason = unmeasured.value(field, "");
      const std::string shown = value.is_number() ? brief(value) : cell(value);
      rows.push_back({field, reason.empty() ? shown : "- (" + reason + ")"});
    }
  }
  std::cout << format_table(summary_of(record)) << '\n' << format_table(rows);
  if (const Json latencies = record.value("latencies", Json()); latencies.is_array()) {
    std::cout << '\n' << latency_table(latencies);
  }
  if (record.contains("reported_versions"))
    std::cout << '\n' << version_table(record["reported_versions"]);
  if (record.contains("version_notice"))
    std::cout << '\n' << printable_line(cell(record["version_notice"])) << '\n';
}

void logs(const Arguments& arguments) {
  const ApiClient api = ApiClient::from_environment();
  const bool follow = arguments.has("--follow");
  for (std::size_t seen = 0;; std::this_thread::sleep_for(std::chrono::milliseconds(300))) {
    const Json record = api.get(concat(model_path(arguments.text("ID")), "?logs_after=", seen));
    if (!follow && print_json_if_asked(arguments, record["logs"])) return;
    for (const Json& line : record["logs"]) {
      ++seen;
      const std::string text =
          concat(cell(line["timestamp"]), " ", cell(line["level"]), " ", cell(line["entry"]));
      std::cout << (arguments.has("--json") ? dump_json(line) : printable(text)) << '\n';
    }
    if (!std::cout.flush() || !follow || record["stage"].is_null()) return;
  }
}

// The median, with one request in flight.
Json lone_latency(const Json& record) {
  const Json& latencies = record["latencies"];
  return latencies.empty() ? Json() : latencies.front()["latency_p50"];
}

void leaderboard(const Arguments& arguments) {
  const Json board = ApiClient::from_environment().get(
      concat("/latest_leaderboard?start_date=", net::url_encode(arguments.text("--start-date")),
             "&end_date=", net::url_encode(arguments.text("--end-date")), tag_query(arguments)));
  const Json& records = board.at("leaderboard_rows");
  if (print_json_if_asked(arguments, records)) return;
  Rows rows{{"RANK", "MODEL", "RATING", "95% INTERVAL", "CONTROLLED", "WIN RATIO", "BATTLES",
             "VOTERS", "SAFE", "REQ/S", "LATENCY S", "REWARD MODEL", "STATUS"}};
  Json group = 1;
  for (const Json& row : records) {
    const bool is_rated = !row["celo_rating"].is_null();
    if (is_rated && std::exchange(group, row["rating_group"]) != row["rating_group"]) {
      rows.push_back({"", "(no votes connect these to those above)"});
    }
    std::string rank = cell(row["rank_best"]);
    if (row["rank_worst"] != row["rank_best"]) rank += "-" + cell(row["rank_worst"]);
    rows.push_back(
        {rank, cell(row["display_name"]), rounded(row["celo_rating"], 0),
         is_rated ? rounded(row["rating_lower"], 0) + " to " + rounded(row["rating_upper"], 0)
                  : "-",
         rounded(row["controlled_rating"], 0), rounded(row["win_ratio"], 3),
         cell(row["num_battles"]), cell(row["num_voters"]),
         rounded(row["family_friendly_score"], 2), rounded(row["throughput_3p7s"], 2),
         rounded(lone_latency(row), 2), cell(row.value("reward_model", Json())),
         cell(row[row["platform"] == "imported" ? "platform" : "status"]) +
             (is_rated && row["submission_id"] == board["champion"] ? ", champion" : "")});
  }
  std::cout << format_table(rows, {"CONTROLLED", "REWARD MODEL", "LATENCY S", "WIN RATIO", "VOTERS",
                                   "STATUS", "REQ/S", "SAFE"});
}

}  // namespace

std::vector<Command> view_commands() {
  return {
      {.name = "list",
       .summary = "List your submissions",
       .options = {kJsonOption},
       .examples = {"corral list"},
       .run = list},
      {.name = "show",
       .summary = "Print a submission's record and settings",
       .options = {kIdOption, kJsonOption},
       .examples = {"corral show me-model_v1", "corral show champion --json"},
       .run = show},
      {.name = "logs",
       .summary = "Print a submission's log",
       .options = {kIdOption,
                   {"-f,--follow", "Keep printing until no stage is left to run", Option::kFlag},
                   kJsonOption},
       .examples = {"corral logs me-model_v1 --follow"},
       .run = logs},
      {.name = "leaderboard",
       .summary = "Print the ratings",
       .options = {{"--start-date", "Count votes from this day on (UTC)"},
                   {"--end-date", "Count votes up to and on this day"},
                   kTagOption,
                   kJsonOption},
       .examples = {"corral leaderboard --start-date 2026-01-01"},
       .run = leaderboard},
  };
}

}  // namespace corral::cli
