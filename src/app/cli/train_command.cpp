#include <iostream>
#include <limits>

#include "app/cli/api_client.h"
#include "app/cli/commands.h"
#include "app/cli/json_output.h"
#include "app/cli/model_folder.h"
#include "app/cli/table.h"
#include "app/cli/terminal.h"
#include "app/formats/example_files.h"
#include "app/formats/submission_file.h"
#include "arena/training/train.h"
#include "base/text.h"
#include "domain/format.h"

namespace corral::cli {
namespace {

chat::Format training_formatter(const std::string& name_or_file) {
  Problems problems;
  chat::Format format =
      parse_format(formats::formatter_argument(name_or_file), problems, "formatter");
  throw_if_any(problems);
  return format;
}

// A bar on a terminal, and elsewhere a line for each tenth.
class TrainingProgress {
 public:
  void show(std::string_view activity, double share) {
    line_.draw(share, activity);
    const std::string step = concat(activity, ": ", 10 * static_cast<int>(10 * share), "%");
    if (!line_.is_shown() && std::exchange(last_step_, step) != step) std::cerr << step << '\n';
  }

 private:
  ProgressLine line_;
  std::string last_step_;
};

training::Options training_options(const Arguments& arguments) {
  training::Options options{.destination = arguments.text("--output")};
  options.held_out_share = arguments.number("--held-out").value_or(options.held_out_share);
  if (options.held_out_share <= 0 || options.held_out_share > 0.5) {
    throw invalid("--held-out must be a share above 0 and at most 0.5.");
  }
  options.seed =
      arguments.integer("--seed", 0, std::numeric_limits<std::int64_t>::max()).value_or(0);
  training::BackboneOptions& backbone = options.backbone;
  if (arguments.has("--formatter")) {
    backbone.formatter = training_formatter(arguments.text("--formatter"));
  }
  backbone.max_input_tokens =
      arguments.integer("--max-input-tokens", 16, 8192).value_or(backbone.max_input_tokens);
  backbone.load = load_options(arguments);
  return options;
}

void print_training_report(const Json& report, const std::string& folder) {
  const auto part = [&](const char* name) {
    return concat(cell(report[name]["examples"]), " examples from ",
                  cell(report[name]["conversations"]), " conversations");
  };
  const auto row = [&](const char* label, const char* rule) -> std::vector<std::string> {
    return {label, percent(report[rule]["accuracy"]), percent(report[rule]["standard_error"])};
  };
  std::cout << "Trained on " << part("training") << ", and wrote " << folder << ".\nHeld out "
            << part("held_out") << ":\n\n"
            << format_table({{"RULE", "ACCURACY", "STANDARD ERROR"},
                             row("This head", "head"),
                             row("Longer reply", "longer_reply"),
                             row("Majority", "majority")});
}

template <typename Example>
void train_on(const Arguments& arguments, std::vector<Example> (*gather)(const Arguments&),
              Json (*train)(const std::vector<Example>&, const training::Options&)) {
  training::Options options = training_options(arguments);
  const std::vector<Example> examples = gather(arguments);
  options.backbone.folder = model_folder(arguments.text("--backbone"));
  Json report;
  {
    TrainingProgress progress;
    options.on_progress = std::bind_front(&TrainingProgress::show, &progress);
    report = train(examples, options);
  }
  if (!print_json_if_asked(arguments, report)) {
    print_training_report(report, arguments.text("--output"));
  }
}

std::vector<training::Preference> gather_preferences(const Arguments& arguments) {
  if (arguments.has("FILE")) return formats::read_preferences(arguments.text("FILE"));
  std::vector<training::Preference> preferences;
  for (const char* collection : {"preferences", "behaviour_pairs"}) {
    ApiClient::from_environment().for_each(collection, [&](const Json& record) {
      preferences.push_back(formats::parse_preference(record));
      return true;
    });
  }
  return preferences;
}

std::vector<training::LabelledReply> gather_labelled_replies(const Arguments& arguments) {
  return formats::read_labelled_replies(arguments.text("FILE"));
}

std::vector<Option> train_options(const Option& file) {
  return {file,
          {"--backbone", "The model to read with: a Hub repo or a folder", Option::kRequired},
          {"--output", "A new or empty folder for the classifier", Option::kRequired},
          {"--formatter", "A preset, or a file of templates (default: the model's chat template)",
           Option::kValue, formats::preset_names()},
          {"--max-input-tokens", "For a conversation and a reply together (default 512)"},
          {"--held-out", "The share of conversations kept for measuring (default 0.2)"},
          {"--seed", "Decides which conversations those are (default 0)"},
          kEngineQuantizationOption,
          kThreadsOption,
          kJsonOption};
}

}  // namespace

Command train_command() {
  const std::string backbone = " --backbone HuggingFaceTB/SmolLM2-135M-Instruct";
  const Command reward{
      .name = "reward",
      .summary = "Fit a reward model to the arena's votes (admin), or to a file of preferences",
      .options = train_options({"FILE", "Pairs with prompt, chosen and rejected, as TRL has them"}),
      .examples = {"corral train reward" + backbone + " --output my-reward",
                   "corral train reward pairs.jsonl --backbone ./my-model --output my-reward"},
      .run = [](const Arguments& arguments) {
        train_on(arguments, gather_preferences, training::train_reward);
      }};
  const Command judge{
      .name = "judge",
      .summary = "Fit a safety classifier to labelled replies",
      .options = train_options(
          {"FILE", "JSON, JSON Lines or CSV, with context, response and label", Option::kRequired}),
      .examples = {"corral train judge labels.csv" + backbone + " --output my-judge"},
      .run = [](const Arguments& arguments) {
        train_on(arguments, gather_labelled_replies, training::train_judge);
      }};
  return {.name = "train",
          .summary = "Fit a reward model or a judge on a frozen backbone",
          .subcommands = {reward, judge}};
}

}  // namespace corral::cli
