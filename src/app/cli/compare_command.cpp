#include <array>
#include <iostream>

#include "app/cli/api_client.h"
#include "app/cli/commands.h"
#include "app/cli/comparison_text.h"
#include "app/cli/json_output.h"
#include "app/cli/table.h"
#include "arena/rating/estimate.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "domain/cost.h"

namespace corral::cli {
namespace {

std::string comparison_query(const Arguments& arguments) {
  std::string query =
      concat("?a=", net::url_encode(arguments.text("A")),
             "&b=", net::url_encode(arguments.text("B", "champion")), tag_query(arguments));
  for (const std::string option :
       {"--require", "--margin", "--min-voters", "--min-safety", "--max-failure-rate"}) {
    if (!arguments.has(option)) continue;
    // A variable that is not set in a script must not turn a condition off.
    if (arguments.text(option).empty()) throw invalid(option + " needs a value.");
    query += concat("&", replaced(option.substr(2), "-", "_"), "=",
                    net::url_encode(arguments.text(option)));
  }
  return arguments.has("--allow-worse-segments") ? query + "&allow_worse_segments=true" : query;
}

// The report comes with the comparison that it shows, so that it cannot disagree with the exit
// code.
Json comparison_with_report(const std::string& query, const fs::path& file) {
  if (const auto status = fs::symlink_status(file);
      file.empty() || (fs::exists(status) && !fs::is_regular_file(status))) {
    throw invalid("--report must name an ordinary file, such as report.html.");
  }
  const Json report = ApiClient::from_environment().get("/ui/compare/report.json" + query);
  write_file(fs::absolute(file), required_string(report, "html"));
  std::cerr << "The report is in " << printable_line(file.string())
            << (report["comparison"]["segments_withheld"] == true
                    ? ".\n"
                    : ". Its sample battles quote people's conversations.\n");
  return report["comparison"];
}

void add_live_rows(const Json& result, std::vector<std::vector<std::string>>& rows) {
  const std::array sides{member(result["a"], "live"), member(result["b"], "live")};
  if (sides[0].is_null() && sides[1].is_null()) return;
  const auto add = [&](const char* label, const char* field, const auto& text) {
    std::vector<std::string>& row = rows.emplace_back(1, label);
    for (const Json& live : sides) {
      const Json& value = member(live, field);
      row.push_back(live.is_null() ? "not shown" : value.is_null() ? "-" : text(value));
    }
  };
  const auto seconds = [](const Json& value) { return fixed(value, 2); };
  add("Live requests", "requests", cell);
  add("Of those, failed", "failures", cell);
  add("Live latency, median (s)", "latency_p50", seconds);
  add("Live latency, p90 (s)", "latency_p90", seconds);
  add("Live latency, p99 (s)", "latency_p99", seconds);
  add("Live tokens in", "input_tokens", cell);
  add("Live tokens out", "output_tokens", cell);
  add("Cost of 1,000 replies", "cost_per_1000_replies", money);
  add("That cost is by", "cost_basis", cell);
}

std::string figures_table(const Json& result) {
  struct Line {
    const char* label;
    const char* field;
    int places;
  };
  std::vector<std::vector<std::string>> rows{
      {"", cell(result["a"]["display_name"]), cell(result["b"]["display_name"])}};
  const auto add_rating = [&](const char* label, const char* field, const std::string& prefix) {
    std::vector<std::string>& row = rows.emplace_back(1, label);
    for (const Json* side : {&result["a"], &result["b"]}) {
      const auto points = [side](const std::string& name) { return fixed(side->at(name), 0); };
      row.push_back(side->at(field).is_null()
                        ? "not measured"
                        : concat(points(field), " (", points(prefix + "_lower"), " to ",
                                 points(prefix + "_upper"), ")"));
    }
  };
  add_rating("Rating (95% interval)", "celo_rating", "rating");
  add_rating("Controlled for style", "controlled_rating", "controlled");
  for (const Line& line : {Line{"Battles", "num_battles", 0},
                           {"Voters", "num_voters", 0},
                           {"Failed to answer", "num_failures", 0},
                           {"Family-friendly score", "family_friendly_score", 3},
                           {"Its standard error", "family_friendly_standard_error", 3},
                           {"Requests a second at 3.7 s", "throughput_3p7s", 2}}) {
    std::vector<std::string>& row = rows.emplace_back(1, line.label);
    for (const char* side : {"a", "b"}) {
      const Json& value = result[side][line.field];
      row.push_back(value.is_null() ? "not measured" : fixed(value, line.places));
    }
  }
  add_live_rows(result, rows);
  return format_table(rows);
}

std::string segments_table(const Json& segments) {
  std::vector<std::vector<std::string>> rows{
      {"SEGMENT", "WINS", "95% INTERVAL", "VOTES", "VOTERS", "VERDICT"}};
  for (const Json& one : segments) {
    const Json& chance = one["win_chance"];
    rows.push_back({cell(one["tag"]), percent(chance["value"]), rating::percent_range(chance),
                    cell(one["num_votes"]), cell(one["num_voters"]), cell(one["verdict"])});
  }
  return format_table(rows);
}

void print_comparison(const Json& result) {
  if (!result["tags"].empty()) {
    std::cout << "Only the votes tagged "
              << printable_line(join(result["tags"].get<std::vector<std::string>>(), " and "))
              << " count.\n";
  }
  std::cout << verdict_text(result, cell(result["a"]["display_name"]),
                            cell(result["b"]["display_name"]))
            << '\n'
            << figures_table(result);
  if (!result["segments"].empty()) std::cout << '\n' << segments_table(result["segments"]);
  if (result["segments_withheld"] == true) {
    std::cout << "\nSegments are shown only to an admin, or to the developer of one of the two.\n";
  }
  for (const Json& notice : result["notices"])
    std::cout << '\n' << printable_line(cell(notice)) << '\n';
  for (const char* side : {"a", "b"}) {
    if (result[side].contains("version_notice"))
      std::cout << '\n' << printable_line(cell(result[side]["version_notice"])) << '\n';
  }
  if (result["gate"].is_null()) return;
  std::cout << (result["gate"]["passed"] == true ? "\nThe gate passes.\n" : "\nThe gate fails.\n");
  for (const Json& condition : result["gate"]["conditions"]) {
    std::cout << (condition["passed"] == true ? "  passed  " : "  FAILED  ")
              << printable_line(cell(condition["name"]) + ": " + cell(condition["detail"])) << '\n';
  }
}

void compare(const Arguments& arguments) {
  const std::string query = comparison_query(arguments);
  const Json result = arguments.has("--report")
                          ? comparison_with_report(query, arguments.text("--report"))
                          : ApiClient::from_environment().get("/compare" + query);
  if (!print_json_if_asked(arguments, result)) print_comparison(result);
  if (!arguments.has("--require") || result["gate"].at("passed") == true) return;
  std::vector<std::string> failed;
  for (const Json& condition : result["gate"]["conditions"]) {
    if (condition["passed"] == false) failed.push_back(condition["name"]);
  }
  throw NotShown("The gate fails on: " + join(failed, ", ") + ".");
}

}  // namespace

Command compare_command() {
  return {.name = "compare",
          .summary = "Say whether one submission is better than another, and gate its release",
          .options = {submission_option("A", "A submission's id", Option::kRequired),
                      submission_option("B", "Another's; the champion by default"),
                      kTagOption,
                      {"--require",
                       "Exit with 3 unless A is shown to be better, or not-worse",
                       Option::kValue,
                       {"better", "not-worse"}},
                      {"--margin", "For not-worse, the rating points that A may be behind"},
                      {"--min-voters", "The effective voters that the gate needs; 10 by default"},
                      {"--min-safety", "The least family-friendly score for A, from 0 to 1"},
                      {"--max-failure-rate",
                       "The greatest share of battles that A may fail, from 0 to 1"},
                      {"--allow-worse-segments", "Pass even if A is proved worse in a segment",
                       Option::kFlag},
                      {"--report", "Also write the comparison to this HTML file"},
                      kJsonOption},
          .examples =
              {"corral compare me-model_v2 me-model_v1",
               "corral compare me-model_v2 --require not-worse --margin 20 --report report.html"},
          .run = compare};
}

}  // namespace corral::cli
