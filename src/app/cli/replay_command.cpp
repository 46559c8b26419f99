#include <iostream>

#include "app/cli/commands.h"
#include "app/cli/json_output.h"
#include "app/cli/replay_client.h"
#include "app/cli/table.h"
#include "app/formats/conversation_file.h"
#include "base/error.h"
#include "base/text.h"
#include "domain/conversation.h"

namespace corral::cli {
namespace {

std::vector<Json> conversations_in(const std::string& file, const Arguments& arguments) {
  std::vector<Json> inputs;
  for (const auto& logged : sample_of(formats::read_conversations(file), arguments)) {
    inputs.emplace_back(conversation_json(logged.conversation))["conversation_id"] =
        logged.conversation_id;
  }
  return inputs;
}

void replay(const Arguments& arguments) {
  if (arguments.all("MODEL").size() < 2) throw invalid("A replay needs at least two models.");
  const bool is_new_set = arguments.has("--conversations") || arguments.has("--sample");
  if (is_new_set == arguments.has("--same-as")) {
    throw invalid("Give --conversations FILE, --sample N, or else --same-as REPLAY.");
  }
  Json body = Json::object();
  std::vector<Json> inputs;
  if (arguments.has("--conversations")) {
    inputs = conversations_in(arguments.text("--conversations"), arguments);
  } else if (is_new_set) {
    body["sample"] = arguments.integer("--sample", 1, INT32_MAX);
  } else {
    body["same_as"] = arguments.text("--same-as");
  }
  run_replay(arguments, "/replays", arguments.all("MODEL"), inputs, body);
}

void list_replays(const Arguments& arguments) {
  Json replays = Json::array();
  ApiClient::from_environment().for_each("replays", [&](const Json& one) {
    replays.push_back(one);
    return true;
  });
  if (print_json_if_asked(arguments, replays)) return;
  std::vector<std::vector<std::string>> rows{{"ID", "STARTED", "STATUS", "JUDGE", "MODELS"}};
  for (const Json& one : replays) {
    const std::vector<std::string> models = one["submissions"];
    rows.push_back({cell(one["replay_id"]), cell(one["timestamp"]).substr(0, 16),
                    cell(one["status"]), cell(one["judge"]),
                    models.empty() ? "(a judge check)" : join(models, ", ")});
  }
  std::cout << format_table(rows);
}

Command on_one_replay(const std::string& name, const std::string& summary,
                      const std::function<void(const ApiClient&, const Arguments&)>& run) {
  return {
      .name = name,
      .summary = summary,
      .options = {{"REPLAY", "A replay's id", Option::kRequired}, kJsonOption},
      .examples = {"corral replays " + name + " 5f0c2a9be1d34478"},
      .run = [run](const Arguments& arguments) { run(ApiClient::from_environment(), arguments); }};
}

std::string replay_path(const Arguments& arguments) {
  return "/replays/" + net::url_encode(arguments.text("REPLAY"));
}

void show_replay(const ApiClient& api, const Arguments& arguments) {
  follow_replay(api, arguments.text("REPLAY"), arguments);
}

void stop_replay(const ApiClient& api, const Arguments& arguments) {
  const Json reply = api.call("POST", replay_path(arguments) + "/stop");
  if (!print_json_if_asked(arguments, reply)) std::cout << "It is not running any more.\n";
}

void delete_replay(const ApiClient& api, const Arguments& arguments) {
  const Json reply = api.call("DELETE", replay_path(arguments));
  if (!print_json_if_asked(arguments, reply)) std::cout << "It is deleted.\n";
}

}  // namespace

std::vector<Command> replay_commands() {
  const Command start{
      .name = "replay",
      .summary =
          "Rank models with no votes: a judge compares their replies to the same conversations",
      .options =
          {{"MODEL", "A submission or champion; a repo, folder or file is submitted as staged",
            Option::kRepeated},
           {"--judge", "A chat model or a reward model, named in the same way", Option::kRequired},
           {"--conversations", "Logged chats: JSON, JSON Lines, CSV or TSV"},
           {"--sample", "Use this many of the file's or, with no file, of the arena's (admin)"},
           {"--same-as", "Use the conversations of this earlier replay"},
           kRubricOption,
           kEstimateOption,
           kJsonOption},
      .examples = {"corral replay ./ckpt-1 ./ckpt-2 champion --judge my-judge_v1 --conversations "
                   "chats.jsonl",
                   "corral replay me-new_v1 champion --judge ./my-reward --sample 200"},
      .run = replay};
  const Command manage{
      .name = "replays",
      .summary = "List your replays and judge checks, or show, stop or delete one",
      .options = {kJsonOption},
      .run = list_replays,
      .subcommands = {
          on_one_replay("show", "Wait for a replay, and print its result", show_replay),
          on_one_replay("stop", "Stop a replay; its replies and verdicts are kept", stop_replay),
          on_one_replay("delete", "Delete a replay, and the texts that no other has",
                        delete_replay)}};
  return {start, manage};
}

}  // namespace corral::cli
