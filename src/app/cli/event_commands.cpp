#include <iostream>
#include <thread>

#include "app/cli/api_client.h"
#include "app/cli/commands.h"
#include "app/cli/json_output.h"
#include "app/cli/table.h"
#include "base/system.h"
#include "base/text.h"

namespace corral::cli {
namespace {

std::optional<std::int64_t> after_option(const Arguments& arguments) {
  return arguments.integer("--after", 0, std::numeric_limits<std::int64_t>::max());
}

void print_events(const Arguments& arguments) {
  const ApiClient api = ApiClient::from_environment();
  const bool follows = arguments.has("--follow");
  const std::string path = "/events?type=" + net::url_encode(arguments.text("--type")) + "&after=";
  Json all = Json::array();
  std::int64_t after = after_option(arguments).value_or(0);
  for (Json page = api.get(concat(path, after)); follows || !page.at("events").empty();
       page = api.get_patiently(concat(path, after))) {
    for (const Json& event : page.at("events")) {
      after = event.at("sequence");
      if (!arguments.has("--json")) {
        std::cout << printable_line(concat(after, " ", cell(event["timestamp"]), " ",
                                           cell(event["type"]), ": ", cell(event["summary"])))
                  << '\n';
      } else if (follows) {
        std::cout << printable_json(dump_json(event)) << '\n';
      } else {
        all.push_back(event);
      }
    }
    if (!std::cout.flush()) return;
    if (page["events"].empty()) std::this_thread::sleep_for(std::chrono::seconds(1));
  }
  print_json_if_asked(arguments, all);
}

void list_webhooks(const Arguments& arguments) {
  const Json webhooks = ApiClient::from_environment().get("/webhooks").at("webhooks");
  if (print_json_if_asked(arguments, webhooks)) return;
  std::vector<std::vector<std::string>> rows{
      {"ID", "RECEIVER", "TYPES", "STATUS", "PENDING", "LAST FAILURE"}};
  for (const Json& one : webhooks) {
    const std::vector<std::string> types = one["types"];
    rows.push_back({cell(one["webhook_id"]), cell(one["origin"]),
                    types.empty() ? "all" : join(types, ","), cell(one["status"]),
                    cell(one["pending"]), one["pending"] == 0 ? "-" : cell(one["last_failure"])});
  }
  std::cout << format_table(rows);
}

void add_webhook(const Arguments& arguments) {
  const std::optional<std::string> own_secret = env("CORRAL_WEBHOOK_SECRET");
  const Json added = ApiClient::from_environment().call(
      "POST", "/webhooks",
      {{"url", arguments.text("URL")}, {"types", arguments.all("--type")}, {"secret", own_secret}});
  if (print_json_if_asked(arguments, added)) return;
  std::cerr << "Added webhook " << cell(added["webhook_id"])
            << (own_secret ? ", with the secret in CORRAL_WEBHOOK_SECRET.\n"
                           : ". Its secret is shown only once:\n");
  if (!own_secret) std::cout << required_string(added, "secret") << '\n';
}

std::string webhook_path(const Arguments& arguments) {
  return "/webhooks/" + net::url_encode(arguments.text("WEBHOOK"));
}

void remove_webhook(const Arguments& arguments) {
  const Json reply = ApiClient::from_environment().call("DELETE", webhook_path(arguments));
  if (!print_json_if_asked(arguments, reply)) std::cout << "Removed.\n";
}

void retry_webhook(const Arguments& arguments) {
  const std::optional<std::int64_t> after = after_option(arguments);
  const Json reply = ApiClient::from_environment().call(
      "POST", webhook_path(arguments) + "/retry" + (after ? concat("?after=", *after) : ""));
  if (!print_json_if_asked(arguments, reply))
    std::cout << "Events to be sent: " << cell(reply["pending"]) << ".\n";
}

Command webhooks_command() {
  const Option id{"WEBHOOK", "Its id, as `corral webhooks` shows it", Option::kRequired};
  const Command add{
      .name = "add",
      .summary = "Send later events to an address, and print the secret that signs them",
      .options = {{"URL", "The receiver's address", Option::kRequired},
                  {"--type", "Only events of this type or group", Option::kRepeated},
                  kJsonOption},
      .examples = {"corral webhooks add https://ops.example.com/corral --type champion"},
      .run = add_webhook};
  const Command retry{
      .name = "retry",
      .summary = "Send a webhook its pending events now",
      .options = {id, {"--after", "Also send it every event after this number"}, kJsonOption},
      .examples = {"corral webhooks retry 9d41c07a52e8 --after 120"},
      .run = retry_webhook};
  const Command remove{.name = "remove",
                       .summary = "Remove a webhook, with its pending events",
                       .options = {id, kJsonOption},
                       .examples = {"corral webhooks remove 9d41c07a52e8"},
                       .run = remove_webhook};
  return {.name = "webhooks",
          .summary = "List, add and remove webhooks (admin)",
          .options = {kJsonOption},
          .run = list_webhooks,
          .subcommands = {add, retry, remove}};
}

}  // namespace

std::vector<Command> event_commands() {
  return {{.name = "events",
           .summary = "Print deployments, failures, retirements, verdicts and promotions",
           .options = {{"--after", "Only those after this number"},
                       {"--type", "Only those of this type, or of a group such as champion"},
                       {"-f,--follow", "Keep printing them as they happen", Option::kFlag},
                       kJsonOption},
           .examples = {"corral events --type submission.failed", "corral events --follow"},
           .run = print_events},
          webhooks_command()};
}

}  // namespace corral::cli
