#include <iostream>

#include "base/text.h"
#include "cli/api_client.h"
#include "cli/client_commands.h"

namespace corral::cli {
namespace {

void export_votes(const Arguments& arguments) {
  // No value in these columns can hold a comma or a quote.
  const std::vector<std::string> columns{
      "battle_id", "timestamp", "model_a",      "model_b",        "winner",
      "voter",     "count",     "style_length", "style_markdown", "rating_options"};
  const ApiClient api = ApiClient::from_environment();
  const bool as_json = arguments.has("--json");
  Json page = api.get("/votes");
  std::string options = page.at("rating_options");
  std::cout << (as_json ? "[" : join(columns, ",") + "\n");
  for (const char* separator = "\n"; !page["votes"].empty();) {
    for (Json& vote : page["votes"]) {
      vote["rating_options"] = std::exchange(options, "");
      if (as_json) {
        std::cout << std::exchange(separator, ",\n") << dump_json(vote);
        continue;
      }
      std::vector<std::string> cells;
      cells.reserve(columns.size());
      for (const std::string& column : columns) cells.push_back(cell(vote.at(column)));
      std::cout << join(cells, ",") << '\n';
    }
    page = api.get("/votes?after=" + cell(page["votes"].back()["sequence"]));
  }
  if (as_json) std::cout << "\n]\n";
}

void export_submission(const Arguments& arguments) {
  const Json record = ApiClient::from_environment().get(model_path(arguments.text("ID")));
  Json submission;
  for (const char* field :
       {"model_repo", "model_name", "platform", "quantization", "formatter", "generation_params",
        "endpoint_url", "endpoint_model", "endpoint_api", "tokenizer_repo"}) {
    if (!record.value(field, Json()).is_null()) submission[field] = record[field];
  }
  if (const auto commit = optional_string(record, "model_revision")) {
    submission["model_repo"] = cell(record["model_repo"]) + "@" + *commit;
  }
  std::cout << dump_json(submission, 2) << '\n';
}

}  // namespace

Command export_command() {
  const Command votes{.name = "votes",
                      .summary = "Print every vote as CSV, which `corral rate` reads (admin)",
                      .options = {kJsonOption},
                      .examples = {"corral export votes > votes.csv"},
                      .run = export_votes};
  const Command submission{
      .name = "submission",
      .summary = "Print, as JSON, all that is needed to serve a submission elsewhere",
      .options = {kIdOption, kJsonOption},
      .examples = {"corral export submission champion > champion.json"},
      .run = export_submission};
  return {.name = "export",
          .summary = "Write out votes or a submission",
          .subcommands = {votes, submission}};
}

}  // namespace corral::cli
