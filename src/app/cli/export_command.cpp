#include <iostream>
#include <limits>
#include <set>

#include "app/cli/api_client.h"
#include "app/cli/commands.h"
#include "app/cli/json_output.h"
#include "app/cli/vllm_folder.h"
#include "app/cli/vllm_recipe.h"
#include "app/formats/csv.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "domain/submission.h"

namespace corral::cli {
namespace {

void export_votes(const Arguments& arguments) {
  const std::vector<std::string> columns{
      "battle_id", "timestamp",    "model_a",        "model_b",        "winner", "voter",
      "count",     "style_length", "style_markdown", "rating_options", "tags"};
  const ApiClient api = ApiClient::from_environment();
  const bool as_json = arguments.has("--json");
  Json page = api.get("/votes?after=0" + tag_query(arguments));
  std::string options = page.at("rating_options");
  std::cout << (as_json ? "[" : formats::csv_row(columns));
  for (const char* separator = "\n"; std::cout && !page["votes"].empty();) {
    for (Json& vote : page["votes"]) {
      vote["rating_options"] = std::exchange(options, "");
      if (as_json) {
        std::cout << std::exchange(separator, ",\n") << dump_json(vote);
        continue;
      }
      std::vector<std::string> cells;
      cells.reserve(columns.size());
      for (const std::string& column : columns) cells.push_back(cell(vote.at(column)));
      std::cout << formats::csv_row(cells);
    }
    page = api.get("/votes?after=" + cell(page["votes"].back()["sequence"]) + tag_query(arguments));
  }
  if (as_json) std::cout << "\n]\n";
}

// JSON Lines, or with --json one array.
class RecordPrinter {
 public:
  explicit RecordPrinter(const Arguments& arguments) : as_array_(arguments.has("--json")) {}

  void print(const std::string& record) {
    if (as_array_) std::cout << (count_ == 0 ? "[\n" : ",\n");
    std::cout << printable_json(record) << (as_array_ ? "" : "\n");
    ++count_;
  }

  void finish(const char* what) const {
    if (as_array_) std::cout << (count_ == 0 ? "[]\n" : "\n]\n");
    if (std::cout.flush()) std::cerr << what << " exported: " << count_ << '\n';
  }

 private:
  bool as_array_;
  std::size_t count_ = 0;
};

void export_preferences(const Arguments& arguments) {
  RecordPrinter printer(arguments);
  const auto print = [&](const Json& preference) {
    printer.print(dump_json(preference));
    return std::cout.good();
  };
  const ApiClient api = ApiClient::from_environment();
  api.for_each("preferences", print, tag_query(arguments));
  if (!arguments.has("--tag")) api.for_each("behaviour_pairs", print);
  printer.finish("Preferences");
}

// They come in random order, so the first few are a fair sample.
void export_conversations(const Arguments& arguments) {
  constexpr std::int64_t kAll = std::numeric_limits<std::int64_t>::max();
  const std::int64_t wanted = arguments.integer("--sample", 1, 1'000'000'000).value_or(kAll);
  RecordPrinter printer(arguments);
  std::set<std::string> seen;
  ApiClient::from_environment().for_each(
      "conversations",
      [&](const Json& conversation) {
        const std::string record = dump_json(conversation);
        if (seen.insert(sha256(record)).second) printer.print(record);
        return std::cout && std::ssize(seen) < wanted;
      },
      tag_query(arguments));
  printer.finish("Conversations");
}

void export_for_vllm(const Arguments& arguments) {
  const Json recipe =
      ApiClient::from_environment().get(model_path(arguments.text("ID")) + "/recipe");
  const fs::path folder = arguments.text("--vllm");
  const std::vector<std::string> differences =
      write_vllm_folder(recipe, folder, arguments.all("--from"));
  const std::string command = fs::absolute(folder / kServeScript).lexically_normal();
  if (print_json_if_asked(arguments, {{"command", command}, {"not_reproduced", differences}}))
    return;
  std::cout << "Wrote " << printable_line(cell(recipe.at("submission_id")))
            << ". To serve it, run:\n  " << printable_line(command)
            << "\n\nWhat vLLM does not reproduce:\n";
  for (const std::string& difference : differences)
    std::cout << "- " << printable_line(difference) << '\n';
}

void export_submission(const Arguments& arguments) {
  if (arguments.has("--vllm")) return export_for_vllm(arguments);
  if (arguments.has("--from")) throw invalid("--from needs --vllm DIR.");
  const Json record = ApiClient::from_environment().get(model_path(arguments.text("ID")));
  if (record.contains("submissions")) {
    throw invalid(concat(cell(record["submission_id"]), " is a blend; export its members: ",
                         join(record["submissions"].get<std::vector<std::string>>(), ", "), "."));
  }
  if (record.at("platform") == kImported) {
    throw invalid(cell(record["submission_id"]) +
                  " is only a name that was imported with its votes.");
  }
  Json submission = submission_body_in(record);
  // Another server's default has templates of its own.
  if (const auto reward = optional_string(record, "submitted_reward_repo");
      reward && reward != "default") {
    submission["reward_repo"] = *reward;
    submission["reward_formatter"] = record["reward_formatter"];
  }
  if (const auto commit = optional_string(record, "model_revision")) {
    submission["model_repo"] = cell(record["model_repo"]) + "@" + *commit;
  }
  std::cout << printable_json(dump_json(submission, 2)) << '\n';
}

}  // namespace

Command export_command() {
  const Command votes{.name = "votes",
                      .summary = "Print every vote as CSV, which `corral rate` reads (admin)",
                      .options = {kTagOption, kJsonOption},
                      .examples = {"corral export votes > votes.csv"},
                      .run = export_votes};
  const Option as_array{"--json", "Print one JSON array instead", Option::kFlag};
  const Command preferences{
      .name = "preferences",
      .summary = "Print prompt, chosen and rejected for each win, as JSON Lines for TRL (admin)",
      .options = {kTagOption, as_array},
      .examples = {"corral export preferences > preferences.jsonl"},
      .run = export_preferences};
  const Command conversations{
      .name = "conversations",
      .summary = "Print the battles' conversations, each once, as JSON Lines (admin)",
      .options = {{"--sample", "At most this many, drawn at random"}, kTagOption, as_array},
      .examples = {"corral export conversations --sample 500 > conversations.jsonl"},
      .run = export_conversations};
  const Command submission{
      .name = "submission",
      .summary = "Print a submission as JSON, or write a folder that vLLM serves as it was rated",
      .options = {kIdOption,
                  {"--vllm", "A new or empty folder for its weights, template and command"},
                  {"--from", "A folder with a copy of its files or its base's; may be repeated",
                   Option::kRepeated},
                  kJsonOption},
      .examples = {"corral export submission champion > champion.json",
                   "corral export submission champion --vllm ./champion"},
      .run = export_submission};
  return {.name = "export",
          .summary = "Write out votes, preferences, conversations or a submission",
          .subcommands = {votes, preferences, conversations, submission}};
}

}  // namespace corral::cli
