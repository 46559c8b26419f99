#include <iostream>

#include "app/cli/commands.h"
#include "app/cli/json_output.h"
#include "app/cli/wait.h"
#include "base/text.h"

namespace corral::cli {
namespace {

Command lifecycle_command(const std::string& name, const std::string& summary, bool may_deploy) {
  Command command{.name = name, .summary = summary, .options = {kIdOption, kJsonOption}};
  command.examples = {"corral " + name + " me-model_v1" + (may_deploy ? " --wait" : "")};
  if (may_deploy) command.options.push_back(kWaitOption);
  command.run = [name, may_deploy](const Arguments& arguments) {
    const ApiClient api = ApiClient::from_environment();
    const std::string id = arguments.text("ID");
    const bool is_forced = name == "teardown" && arguments.has("--force");
    Json reply = api.call("POST", model_path(id) + "/" + name + (is_forced ? "?force=true" : ""));
    if (may_deploy && arguments.has("--wait") && reply["status"] == "pending") {
      reply["status"] = wait_until_deployed(api, id)["status"];
    }
    if (print_json_if_asked(arguments, reply)) return;
    std::cout << id << " is " << (name == "release" ? "released, and " : "")
              << required_string(reply, "status") << '\n';
  };
  return command;
}

Command teardown_command() {
  Command command = lifecycle_command(
      "teardown", "Stop a submission and delete its files; its votes stay", false);
  command.options.push_back(
      {"--force", "Delete even files that cannot be fetched again", Option::kFlag});
  return command;
}

std::string evaluate_query(const Arguments& arguments) {
  std::string query;
  if (arguments.has("--only")) query += "&only=" + net::url_encode(arguments.text("--only"));
  if (arguments.has("--profile-requests"))
    query += "&profile_requests=" + net::url_encode(arguments.text("--profile-requests"));
  return query;
}

std::string cost_sentence(const Json& requests) {
  if (requests["total"] == 0) return "Evaluating sends no request to a submission's endpoint.";
  return concat("Evaluating sends at most ", cell(requests["total"]),
                " requests to its endpoint: ", cell(requests["safety"]), " for safety, and ",
                cell(requests["profile"]), " with long prompts for the profile.");
}

// It never asks, since scripts run it too. The default is small, and --dry-run tells the cost.
void evaluate(const Arguments& arguments) {
  const ApiClient api = ApiClient::from_environment();
  const std::string id = arguments.text("ID");
  const std::string query = evaluate_query(arguments);
  const bool is_dry_run = arguments.has("--dry-run");
  Json reply = api.call("POST", model_path(id) + "/evaluate?dryrun=True" + query);
  const Json requests = reply.at("max_endpoint_requests");
  if (is_dry_run || requests["total"] != 0) {
    (arguments.has("--json") ? std::cerr : std::cout) << cost_sentence(requests) << '\n'
                                                      << std::flush;
  }
  if (!is_dry_run) reply = api.call("POST", model_path(id) + "/evaluate?dryrun=False" + query);
  if (print_json_if_asked(arguments, reply) || is_dry_run) return;
  std::cout << id << " is " << required_string(reply, "status") << '\n';
}

Command evaluate_command() {
  return {
      .name = "evaluate",
      .summary = "Measure a submission's safety and speed afresh",
      .options = {kIdOption,
                  {"--only",
                   "Measure only this: safety or profile",
                   Option::kValue,
                   {"safety", "profile"}},
                  {"--profile-requests", "The most requests that an endpoint's profile may send"},
                  {"--dry-run", "Only say how many requests its endpoint may get", Option::kFlag},
                  kJsonOption},
      .examples = {"corral evaluate me-model_v1",
                   "corral evaluate me-model_v1 --only safety --dry-run"},
      .run = evaluate};
}

}  // namespace

std::vector<Command> lifecycle_commands() {
  return {
      lifecycle_command("deactivate", "Take a submission out of battles; its files stay", false),
      lifecycle_command("redeploy", "Bring back an inactive, torn down or failed submission", true),
      lifecycle_command("release", "Let a staged submission meet voters", false),
      lifecycle_command("protect", "Keep a submission deployed (admin)", true),
      lifecycle_command("unprotect", "Make a protected submission an ordinary one (admin)", false),
      teardown_command(),
      evaluate_command(),
  };
}

}  // namespace corral::cli
