#include <iostream>

#include "app/cli/api_client.h"
#include "app/cli/commands.h"
#include "app/cli/comparison_text.h"
#include "app/cli/json_output.h"
#include "base/error.h"
#include "base/text.h"

namespace corral::cli {
namespace {

void print_evidence(const Json& evidence) {
  if (evidence.is_null()) return;
  if (const auto finding = optional_string(member(evidence, "experiment"), "finding")) {
    std::cout << printable_line(*finding) << '\n';
  }
  if (!evidence.contains("verdict")) return;
  std::cout << verdict_text(evidence, cell(evidence["a"]["submission_id"]),
                            cell(evidence["b"]["submission_id"]));
}

void promote(const Arguments& arguments) {
  const ApiClient api = ApiClient::from_environment();
  if (arguments.has("--rollback")) {
    if (arguments.has("--note") || arguments.has("--force"))
      throw invalid("--note and --force go with a promotion, not with --rollback.");
    const Json reply =
        api.call("POST", "/champion/rollback?id=" + net::url_encode(arguments.text("ID")));
    if (print_json_if_asked(arguments, reply)) return;
    std::cout << "The promotion of " << cell(reply["rolled_back"]) << " is undone\n";
    return;
  }
  if (!arguments.has("ID")) throw invalid("Name the submission to promote, or give --rollback.");
  const Json reply =
      api.call("POST", model_path(arguments.text("ID")) + "/promote",
               {{"note", arguments.text("--note")}, {"force", arguments.has("--force")}});
  if (print_json_if_asked(arguments, reply)) return;
  std::cout << cell(reply["submission_id"]) << " is the champion\n";
  print_evidence(member(reply, "evidence"));
}

void promotions(const Arguments& arguments) {
  const Json listed = ApiClient::from_environment()
                          .get("/promotions?id=" + net::url_encode(arguments.text("ID")))
                          .at("promotions");
  if (print_json_if_asked(arguments, listed)) return;
  if (listed.empty()) std::cout << "There has been no promotion.\n";
  for (const char* separator = ""; const Json& one : listed) {
    const std::string admin = one["promoted_by"];
    std::cout << std::exchange(separator, "\n")
              << printable_line(concat(cell(one["timestamp"]), "  ", cell(one["submission_id"]),
                                       admin.empty() ? "" : ", by " + admin,
                                       one["forced"] == true ? ", forced" : "",
                                       one["rolled_back"].is_null() ? "" : ", rolled back"))
              << '\n';
    if (const std::string note = one["note"]; !note.empty())
      std::cout << "Note: " << printable_line(note) << '\n';
    print_evidence(one["evidence"]);
  }
}

void retire(const Arguments& arguments) {
  const bool dry_run = arguments.has("--dry-run");
  const Json reply = ApiClient::from_environment().call(
      "POST", dry_run ? "/auto_deactivate?dryrun=True" : "/auto_deactivate?dryrun=False");
  if (print_json_if_asked(arguments, reply)) return;
  if (reply["deactivated"].empty()) std::cout << "The rule retires no one.\n";
  for (const Json& one : reply["deactivated"]) {
    std::cout << cell(one["submission_id"]) << (dry_run ? " would be" : " is")
              << " inactive: " << cell(one["reason"]) << '\n';
  }
}

}  // namespace

std::vector<Command> decision_commands() {
  return {
      compare_command(),
      {.name = "promote",
       .summary = "Make a submission the protected champion (admin)",
       .options = {submission_option("ID", "A deployed submission's id"),
                   {"--note", "Why; it is stored with the comparison"},
                   {"--force", "Even if it is proved worse than the champion", Option::kFlag},
                   {"--rollback", "Undo the last promotion", Option::kFlag},
                   kJsonOption},
       .examples = {"corral promote me-model_v2", "corral promote --rollback"},
       .run = promote},
      {.name = "promotions",
       .summary = "List the promotions, with their notes and evidence (admin)",
       .options = {submission_option("ID", "Only this submission's"), kJsonOption},
       .examples = {"corral promotions"},
       .run = promotions},
      {.name = "retire",
       .summary = "Apply the retirement rule now (admin)",
       .options = {{"--dry-run", "Only say what would happen", Option::kFlag}, kJsonOption},
       .examples = {"corral retire --dry-run"},
       .run = retire},
  };
}

}  // namespace corral::cli
