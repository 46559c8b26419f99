#include <fstream>
#include <iostream>

#include "app/cli/api_client.h"
#include "app/cli/commands.h"
#include "app/cli/json_output.h"
#include "app/cli/table.h"
#include "app/cli/terminal.h"
#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"

namespace corral::cli {
namespace {

// Returns the upload's id. A pipe works too.
std::string upload_file(const ApiClient& api, const fs::path& path) {
  constexpr std::streamsize kPartBytes = 600'000;  // in base64, under the 1 MB that proxies allow
  std::ifstream file(path, std::ios::binary);
  std::error_code has_no_size;
  const auto size = static_cast<double>(fs::file_size(path, has_no_size));
  const ProgressLine progress;
  Json part{{"file_name", path.filename().string()}};
  for (std::string bytes(kPartBytes, '\0'); !file.eof();) {
    const std::size_t length = file.read(bytes.data(), kPartBytes).gcount();
    if (file.fail() && !file.eof()) {
      throw invalid(
          concat("Cannot read ", path.string(), ": ", std::generic_category().message(errno), "."));
    }
    part["data"] = to_base64(std::string_view(bytes).substr(0, length));
    const Json stored = api.call("POST", "/uploads", part);
    part = {{"upload_id", stored.at("upload_id")}, {"offset", stored.at("bytes")}};
    progress.draw(std::min(1.0, stored["bytes"].get<double>() / std::max(1.0, size)),
                  "Sending the file");
  }
  return part.at("upload_id");
}

std::string match_reason(const Json& model) {
  const std::string match = model.at("match");
  if (const auto candidates = model.at("candidates").get<std::vector<std::string>>();
      !candidates.empty()) {
    return "several have this name; to take one, use --match: " + join(candidates, ", ");
  }
  if (match == "new") return "no submission has this name";
  if (match == "chosen") return "chosen with --match";
  return match == "earlier" ? "as in an earlier import" : "it has this " + match;
}

void print_judge_ratings(const Json& ratings) {
  if (ratings.empty()) return;
  std::vector<std::vector<std::string>> rows{{"BY THE JUDGE", "RATING", "95% INTERVAL", "GROUP"}};
  for (const Json& model : ratings) {
    rows.push_back(
        {model.at("name"), fixed(model.at("rating"), 1),
         concat(fixed(model.at("rating_lower"), 1), " to ", fixed(model.at("rating_upper"), 1)),
         cell(model.at("group"))});
  }
  std::cout << format_table(rows) << '\n';
}

void print_import_report(const Json& report) {
  const bool is_dry_run = report.at("dryrun");
  std::vector<std::vector<std::string>> rows{
      {"NAME IN THE FILE", "NEW VOTES", "SUBMISSION", "WHY"}};
  for (const Json& model : report.at("models")) {
    if (model.at("votes") == 0) continue;
    const Json& id = model.at("submission_id");
    rows.push_back({model.at("name"), cell(model["votes"]), id.is_null() ? "(a new row)" : cell(id),
                    match_reason(model)});
  }
  if (rows.size() > 1) std::cout << format_table(rows) << '\n';
  print_judge_ratings(report.at("judge_ratings"));
  for (const Json& note : report.at("notes")) std::cout << printable_line(cell(note)) << '\n';
  if (const auto tags = report.at("tags").get<std::vector<std::string>>(); !tags.empty()) {
    std::cout << "Tags: " << printable_line(join(tags, ", ")) << ".\n";
  }
  std::cout << (is_dry_run ? "Votes to add: " : "Votes added: ") << report.at("votes_added")
            << ". Already here: " << report.at("votes_already_here") << ".\n";
  if (is_dry_run) std::cout << "This was a dry run, and changed nothing.\n";
  if (const Json& id = report.at("import_id"); !id.is_null()) {
    std::cout << "To take it back, run `corral import undo " << id << "`.\n";
  }
}

void import_votes(const Arguments& arguments) {
  Json body{{"matches", Json::object()}};
  for (const std::string& match : arguments.all("--match")) {
    const std::size_t mark = match.rfind('=');
    if (mark == match.npos || body["matches"].contains(match.substr(0, mark))) {
      throw invalid("--match must be NAME=ID, once for each name, not " + in_quotes(match) + ".");
    }
    body["matches"][match.substr(0, mark)] = match.substr(mark + 1);
  }
  if (arguments.has("--repeats")) body["repeats"] = arguments.text("--repeats");
  const ApiClient api = ApiClient::from_environment();
  body["upload_id"] = upload_file(api, arguments.text("FILE"));
  const Json report =
      api.call("POST", arguments.has("--dry-run") ? "/imports?dryrun=True" : "/imports", body);
  if (!print_json_if_asked(arguments, report)) print_import_report(report);
}

void list_imports(const Arguments& arguments) {
  const Json imports = ApiClient::from_environment().get("/imports").at("imports");
  if (print_json_if_asked(arguments, imports)) return;
  std::vector<std::vector<std::string>> rows{{"ID", "FILE", "VOTES", "BY", "WHEN", ""}};
  for (const Json& one : imports) {
    rows.push_back({cell(one.at("import_id")), one.at("file_name"), cell(one.at("votes_added")),
                    one.at("imported_by"), one.at("timestamp"),
                    one.at("undone") == true ? "undone" : ""});
  }
  std::cout << format_table(rows);
}

void undo_import(const Arguments& arguments) {
  const Json reply = ApiClient::from_environment().call(
      "POST", "/imports/" + net::url_encode(arguments.text("IMPORT_ID")) + "/undo");
  if (!print_json_if_asked(arguments, reply))
    std::cout << "Its votes are gone, and the ratings are refitted.\n";
}

}  // namespace

Command import_command() {
  const Command votes{
      .name = "votes",
      .summary = "Add another arena's votes to the leaderboard (admin)",
      .options = {{"FILE", "Any file that `corral rate` reads", Option::kRequired},
                  {"--dry-run", "Show what it would add, and how names are matched", Option::kFlag},
                  {"--match",
                   "NAME=ID: the submission that a name stands for, or with no ID a row of its "
                   "own; may be repeated",
                   Option::kRepeated},
                  {"--repeats",
                   "skip or add: for rows with no time or id that look like votes imported before",
                   Option::kValue,
                   {"skip", "add"}},
                  kJsonOption},
      .examples = {"corral import votes battles.json --dry-run",
                   "corral import votes battles.json --match tuned-7b=lab-tuned_v2"},
      .run = import_votes};
  const Command list{.name = "list",
                     .summary = "List the imports (admin)",
                     .options = {kJsonOption},
                     .examples = {"corral import list"},
                     .run = list_imports};
  const Command undo{
      .name = "undo",
      .summary = "Delete the votes of an import (admin)",
      .options = {{"IMPORT_ID", "As `corral import list` shows it", Option::kRequired},
                  kJsonOption},
      .examples = {"corral import undo 1"},
      .run = undo_import};
  return {.name = "import",
          .summary = "Bring in votes that were cast elsewhere",
          .subcommands = {votes, list, undo}};
}

}  // namespace corral::cli
