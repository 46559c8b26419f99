#include <iostream>

#include "base/text.h"
#include "cli/api_client.h"
#include "cli/client_commands.h"
#include "cli/table.h"

namespace corral::cli {
namespace {

void list_keys(const Arguments& arguments) {
  const Json keys = ApiClient::from_environment().get("/keys").at("keys");
  if (print_json_if_asked(arguments, keys)) return;
  std::vector<std::vector<std::string>> rows{{"ID", "NAME", "ROLE", "ISSUED"}};
  for (const Json& key : keys)
    rows.push_back({key["id"], key["name"], key["role"], key["timestamp"]});
  std::cout << format_table(rows);
}

void create_key(const Arguments& arguments) {
  const Json issued =
      ApiClient::from_environment().call("POST", "/keys",
                                         {{"name", arguments.text("NAME")},
                                          {"role", arguments.text("--role", "developer")},
                                          {"is_internal", arguments.has("--internal")}});
  if (print_json_if_asked(arguments, issued)) return;
  std::cerr << "This key is shown only once:\n";
  std::cout << required_string(issued, "key") << '\n';
}

void revoke_key(const Arguments& arguments) {
  ApiClient::from_environment().call("DELETE", "/keys/" + escaped(arguments.text("KEY_ID")));
  std::cout << "Revoked.\n";
}

void export_votes(const Arguments& arguments) {
  // No value in these columns can hold a comma or a quote.
  const std::vector<std::string> columns{"battle_id", "timestamp", "model_a",
                                         "model_b",   "winner",    "voter"};
  const ApiClient api = ApiClient::from_environment();
  const bool as_json = arguments.has("--json");
  Json page = api.get("/votes").at("votes");
  std::cout << (as_json ? "[" : join(columns, ",") + "\n");
  for (const char* separator = "\n"; !page.empty();) {
    for (const Json& vote : page) {
      if (as_json) {
        std::cout << std::exchange(separator, ",\n") << dump_json(vote);
        continue;
      }
      std::vector<std::string> cells;
      cells.reserve(columns.size());
      for (const std::string& column : columns) cells.push_back(vote.at(column));
      std::cout << join(cells, ",") << '\n';
    }
    page = api.get("/votes?after=" + dump_json(page.back()["sequence"])).at("votes");
  }
  if (as_json) std::cout << "\n]\n";
}

}  // namespace

std::vector<Command> admin_commands() {
  const Command list{
      .name = "list", .summary = "List the keys", .options = {kJsonOption}, .run = list_keys};
  const Command create{
      .name = "create",
      .summary = "Issue a key, and print it",
      .options = {{"NAME", "Whose it is; keys with one name share submissions", Option::kRequired},
                  {"--role", "developer (the default), app or admin"},
                  {"--internal", "Mark its submissions is_internal_developer", Option::kFlag},
                  kJsonOption},
      .examples = {"corral keys create chat-app --role app"},
      .run = create_key};
  const Command revoke{.name = "revoke",
                       .summary = "Revoke a key",
                       .options = {{"KEY_ID", "As `corral keys list` shows it", Option::kRequired}},
                       .run = revoke_key};
  const Command votes{.name = "votes",
                      .summary = "Print every vote as CSV, which `corral rate` reads",
                      .options = {kJsonOption},
                      .examples = {"corral export votes > votes.csv"},
                      .run = export_votes};
  return {
      {.name = "keys",
       .summary = "List, issue and revoke keys (admin)",
       .options = {kJsonOption},
       .run = list_keys,
       .subcommands = {list, create, revoke}},
      {.name = "export", .summary = "Write out the arena's data (admin)", .subcommands = {votes}}};
}

}  // namespace corral::cli
