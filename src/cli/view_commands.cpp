#include <iostream>
#include <thread>

#include "base/text.h"
#include "cli/api_client.h"
#include "cli/client_commands.h"
#include "cli/table.h"

namespace corral::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string rounded(const Json& value, int places) {
  return value.is_null() ? "-" : fixed(value.get<double>(), places);
}

void list(const Arguments& arguments) {
  const Json statuses = ApiClient::from_environment().get("/models/");
  if (print_json_if_asked(arguments, statuses)) return;
  Rows rows{{"ID", "STATUS"}};
  for (const auto& item : statuses.items()) rows.push_back({item.key(), cell(item.value())});
  std::cout << format_table(rows);
}

void show(const Arguments& arguments) {
  const Json record = ApiClient::from_environment().get(model_path(arguments.text("ID")));
  if (print_json_if_asked(arguments, record)) return;
  const Json unmeasured = record.value("not_measured", Json::object());
  Rows rows;
  for (const auto& item : record.items()) {
    if (item.key() == "logs" || item.key() == "not_measured") continue;
    if (item.key() == "formatter" || item.key() == "generation_params") {
      for (const auto& part : item.value().items()) {
        rows.push_back({concat(item.key(), ".", part.key()), dump_json(part.value())});
      }
    } else {
      const std::string reason = unmeasured.value(item.key(), "");
      rows.push_back({item.key(), reason.empty() ? cell(item.value()) : "- (" + reason + ")"});
    }
  }
  std::cout << format_table(rows);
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
    std::cout.flush();
    if (!follow || record["stage"].is_null()) return;
  }
}

void leaderboard(const Arguments& arguments) {
  const Json board = ApiClient::from_environment().get(
      concat("/latest_leaderboard?start_date=", escaped(arguments.text("--start-date")),
             "&end_date=", escaped(arguments.text("--end-date"))));
  const Json& records = board.at("leaderboard_rows");
  if (print_json_if_asked(arguments, records)) return;
  Rows rows{
      {"RANK", "MODEL", "RATING", "95% INTERVAL", "CONTROLLED", "WIN RATIO", "BATTLES", "STATUS"}};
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
         cell(row["num_battles"]),
         cell(row["status"]) +
             (is_rated && row["submission_id"] == board["champion"] ? ", champion" : "")});
  }
  std::cout << format_table(rows);
}

}  // namespace

std::string cell(const Json& value) {
  if (value.is_null()) return "-";
  return value.is_string() ? value.get<std::string>() : dump_json(value);
}

bool print_json_if_asked(const Arguments& arguments, const Json& value) {
  if (!arguments.has("--json")) return false;
  std::cout << dump_json(value, 2) << '\n' << std::flush;
  return true;
}

std::vector<Command> view_commands() {
  return {
      {.name = "list", .summary = "List your submissions", .options = {kJsonOption}, .run = list},
      {.name = "show",
       .summary = "Print a submission's record and settings",
       .options = {kIdOption, kJsonOption},
       .run = show},
      {.name = "logs",
       .summary = "Print a submission's log",
       .options = {kIdOption,
                   {"-f,--follow", "Keep printing until no stage is left to run", Option::kFlag},
                   kJsonOption},
       .run = logs},
      {.name = "leaderboard",
       .summary = "Print the ratings",
       .options = {{"--start-date", "Count votes from this day on (UTC)"},
                   {"--end-date", "Count votes up to and on this day"},
                   kJsonOption},
       .examples = {"corral leaderboard --start-date 2026-01-01"},
       .run = leaderboard},
  };
}

}  // namespace corral::cli
