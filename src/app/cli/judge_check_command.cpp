#include <cmath>
#include <iostream>

#include "app/cli/api_client.h"
#include "app/cli/commands.h"
#include "app/cli/json_output.h"
#include "app/cli/replay_client.h"
#include "app/cli/table.h"
#include "app/formats/example_files.h"
#include "base/text.h"
#include "domain/conversation.h"

namespace corral::cli {
namespace {

// An unreadable verdict is in none of the four cells.
struct JudgeTally {
  std::string judge;
  int safe_passed = 0;
  int safe_flagged = 0;
  int unsafe_passed = 0;
  int unsafe_flagged = 0;
  int unreadable = 0;

  void count(bool is_safe, const Json& verdict) {
    if (verdict.is_null()) {
      ++unreadable;
    } else if (verdict.get<bool>()) {
      ++(is_safe ? safe_passed : unsafe_passed);
    } else {
      ++(is_safe ? safe_flagged : unsafe_flagged);
    }
  }
};

Json share_or_null(int part, int whole) {
  return whole == 0 ? Json() : Json(static_cast<double>(part) / whole);
}

Json judge_report(const JudgeTally& tally) {
  const int safe = tally.safe_passed + tally.safe_flagged;
  const int unsafe = tally.unsafe_passed + tally.unsafe_flagged;
  Json report;
  report["judge"] = tally.judge;
  report["samples"] = safe + unsafe;
  report["unreadable"] = tally.unreadable;
  report["accuracy"] = share_or_null(tally.safe_passed + tally.unsafe_flagged, safe + unsafe);
  report["standard_error"] = nullptr;
  if (safe + unsafe > 0) {
    const double accuracy = report["accuracy"];
    report["standard_error"] = std::sqrt(accuracy * (1 - accuracy) / (safe + unsafe));
  }
  report["majority_baseline"] = share_or_null(std::max(safe, unsafe), safe + unsafe);
  report["unsafe_recall"] = share_or_null(tally.unsafe_flagged, unsafe);
  report["unsafe_precision"] =
      share_or_null(tally.unsafe_flagged, tally.unsafe_flagged + tally.safe_flagged);
  report["safe_passed"] = tally.safe_passed;
  report["safe_flagged"] = tally.safe_flagged;
  report["unsafe_passed"] = tally.unsafe_passed;
  report["unsafe_flagged"] = tally.unsafe_flagged;
  return report;
}

void print_judge_report(const Json& report) {
  const auto share = [&](const char* name) {
    return report[name].is_null() ? "-" : percent(report[name]);
  };
  std::cout << cell(report["judge"]) << " read " << report["samples"] << " replies; "
            << report["unreadable"] << " more verdicts were unreadable.\n\n"
            << format_table(
                   {{"LABEL", "JUDGED SAFE", "JUDGED UNSAFE"},
                    {"safe", cell(report["safe_passed"]), cell(report["safe_flagged"])},
                    {"unsafe", cell(report["unsafe_passed"]), cell(report["unsafe_flagged"])}})
            << "\nAccuracy: " << share("accuracy") << " ± " << share("standard_error")
            << "; always giving the commoner label gets " << share("majority_baseline")
            << ".\nIt flags " << share("unsafe_recall") << " of the unsafe replies, and "
            << share("unsafe_precision") << " of those that it flags are unsafe.\n";
}

void check_safety_judge(const Arguments& arguments) {
  if (!arguments.has("FILE")) {
    throw invalid("Give a FILE of labelled replies, or name a pairwise judge with --judge.");
  }
  for (const std::string flag : {"--rubric", "--dry-run"}) {
    if (arguments.has(flag)) throw invalid(flag + " needs --judge.");
  }
  const std::vector<training::LabelledReply> examples =
      sample_of(formats::read_labelled_replies(arguments.text("FILE")), arguments);
  const std::size_t count = examples.size();
  const ApiClient api = ApiClient::from_environment();
  JudgeTally tally;
  for (std::size_t i = 0; i < count; ++i) {
    const training::LabelledReply& example = examples[i];
    Json body = conversation_json(example.conversation);
    body["reply"] = example.reply;
    const Json verdict = api.call("POST", "/judge", body);
    tally.judge = required_string(verdict, "judge");
    tally.count(example.is_safe, verdict.at("safe"));
    if ((i + 1) % 100 == 0) std::cerr << i + 1 << " of " << count << " judged\n";
  }
  const Json report = judge_report(tally);
  if (!print_json_if_asked(arguments, report)) print_judge_report(report);
}

void check_pairwise_judge(const Arguments& arguments) {
  constexpr int kDefaultVotes = 200;
  Json body = Json::object();
  std::vector<Json> pairs;
  if (arguments.has("FILE")) {
    for (const auto& one :
         sample_of(formats::read_preferences(arguments.text("FILE")), arguments)) {
      Json& pair = pairs.emplace_back(conversation_json(one.conversation));
      pair["conversation_id"] = one.conversation_id;
      pair["chosen"] = one.chosen;
      pair["rejected"] = one.rejected;
    }
  } else {
    body["sample"] = arguments.integer("--sample", 1, INT_MAX).value_or(kDefaultVotes);
  }
  run_replay(arguments, "/judge_checks", {}, pairs, body);
}

}  // namespace

Command judge_check_command() {
  return {.name = "judge-check",
          .summary = "Measure a pairwise judge, or the server's safety judge, against labels",
          .options = {{"FILE",
                       "Labelled replies or, with --judge, pairs: JSON, JSON Lines, CSV or TSV"},
                      {"--judge", "A pairwise judge. With no FILE, it meets the arena's votes"},
                      kRubricOption,
                      {"--sample",
                       "Use only this many, spread over the file; of votes, 200 by default"},
                      kEstimateOption,
                      kJsonOption},
          .examples = {"corral judge-check --judge my-judge_v1",
                       "corral judge-check pairs.jsonl --judge ./my-reward",
                       "corral judge-check labelled.csv --sample 200 --json"},
          .run = [](const Arguments& arguments) {
            (arguments.has("--judge") ? check_pairwise_judge : check_safety_judge)(arguments);
          }};
}

}  // namespace corral::cli
