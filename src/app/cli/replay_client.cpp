#include "app/cli/replay_client.h"

#include <iostream>
#include <map>
#include <thread>

#include "app/cli/json_output.h"
#include "app/cli/submission_body.h"
#include "app/cli/submission_names.h"
#include "app/cli/table.h"
#include "app/cli/terminal.h"
#include "app/formats/text_file.h"
#include "base/error.h"
#include "base/text.h"
#include "domain/cost.h"
#include "domain/replay.h"

namespace corral::cli {
namespace {

// Null for a submission that is there already.
Json body_to_submit(const ApiClient& api, const std::string& name) {
  std::error_code unreadable;
  if (is_submission_id(name)) {
    if (!fs::exists(name, unreadable)) return nullptr;
    if (name == "champion" || api.get("/models").contains(name)) {
      throw invalid(concat(name, " names both a submission and a folder here. Write ./", name,
                           " for the folder, or run this elsewhere for the submission."));
    }
  }
  Json body = submission_body(name);
  make_folders_absolute(body);
  body["staged"] = true;
  return body;
}

// Every one is checked before any is submitted.
std::vector<std::string> submit_new(const ApiClient& api, std::vector<std::string> names) {
  std::vector<Json> bodies;
  for (std::string& name : names) {
    std::error_code unreadable;
    if (name.find('/') == name.npos && !fs::exists(name, unreadable)) name = id_if_named(name);
    const Json& body = bodies.emplace_back(body_to_submit(api, name));
    try {
      if (!body.is_null()) api.call("POST", "/models/submit?dryrun=True", body);
    } catch (const Error& error) {
      throw Error(error.kind(), concat(name, ": ", error.what()));
    }
  }
  std::map<std::string, std::string> submitted;  // a model may be the judge too
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (bodies[i].is_null()) continue;
    const auto [known, is_new] = submitted.try_emplace(names[i]);
    if (is_new) {
      known->second = api.call("POST", "/models/submit?reuse=True", bodies[i]).at("submission_id");
      std::cerr << printable_line(names[i]) << " is the submission " << known->second << ".\n";
    }
    names[i] = known->second;
  }
  return names;
}

Json upload_inputs(const ApiClient& api, const std::vector<Json>& inputs) {
  constexpr std::size_t kBatchBytes = 900'000;  // proxies allow 1 MB
  Json ids = Json::array();
  for (std::size_t next = 0; next < inputs.size();) {
    Json body;
    Json& batch = body["inputs"];
    for (std::size_t bytes = 0; next < inputs.size(); ++next) {
      bytes += dump_json(inputs[next]).size();
      if (bytes > kBatchBytes && !batch.empty()) break;
      batch.push_back(inputs[next]);
    }
    const Json reply = api.call("POST", "/replay_inputs", body);
    ids.insert(ids.end(), reply.at("input_ids").begin(), reply.at("input_ids").end());
  }
  return ids;
}

std::string ranking_table(const Json& rows) {
  const auto points = [](const Json& value) { return value.is_null() ? "-" : fixed(value, 0); };
  std::vector<std::vector<std::string>> table{{"RANK", "MODEL", "RATING", "95% INTERVAL",
                                               "LENGTH-CONTROLLED", "WON", "TIED", "LOST",
                                               "CHARACTERS"}};
  for (const Json& row : rows) {
    const bool is_range = row["rank_best"] != row["rank_worst"];
    table.push_back({cell(row["rank_best"]) + (is_range ? "-" + cell(row["rank_worst"]) : ""),
                     cell(row["model_name"]), points(row["rating"]),
                     points(row["rating_lower"]) + " to " + points(row["rating_upper"]),
                     points(row["controlled_rating"]), cell(row["wins"]), cell(row["ties"]),
                     cell(row["losses"]), cell(row["mean_characters"])});
  }
  return format_table(table, {"CHARACTERS", "TIED", "WON", "LOST"});
}

void print_replay(const Json& replay, const std::string& page) {
  if (!replay["rows"].empty()) std::cout << ranking_table(replay["rows"]) << '\n';
  std::cout << printable_line(cell(replay["conclusion"])) << "\n\n";
  for (const Json& note : replay["notes"]) std::cout << "- " << printable_line(cell(note)) << '\n';
  const Json& spent = replay["spent"];
  std::cout << "- It took " << spent["requests"]
            << (spent["requests"] == 1 ? " request" : " requests")
            << (spent["cost"] > 0 ? ", which cost " + money(spent["cost"]) : "")
            << ".\n\nRead each pair at " << page << '\n';
}

// Off a terminal, it writes a line for each step and for each tenth of the work.
Json wait_for_replay(const ApiClient& api, const std::string& id) {
  const ProgressLine line;
  std::pair<std::string, int> written;
  while (true) {
    Json replay = api.get_patiently("/replays/" + net::url_encode(id));
    const Json& progress = replay["progress"];
    if (progress.is_null()) return replay;
    const std::string detail = printable_line(cell(progress["detail"]));
    const double share =
        progress["done"].get<double>() / std::max(1.0, progress["total"].get<double>());
    line.draw(share, detail);
    const std::pair now(detail, static_cast<int>(10 * share));
    if (!line.is_shown() && std::exchange(written, now) != now) {
      std::cerr << "  " << fixed(100 * share, 0) << "%  " << detail << '\n';
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
}

}  // namespace

void run_replay(const Arguments& arguments, const std::string& path,
                const std::vector<std::string>& models, const std::vector<Json>& inputs,
                Json body) {
  if (inputs.size() > kMostReplayInputs) {
    throw invalid(concat("The file has ", inputs.size(), " entries, and a replay takes ",
                         kMostReplayInputs, " at most; add --sample N."));
  }
  if (arguments.has("--rubric")) {
    const std::string file = arguments.text("--rubric");
    const std::string rubric = replaced(formats::read_small_text(file), "\r\n", "\n");
    if (trim(rubric).empty()) throw invalid(file + " is empty.");
    if (rubric.find(formats::kUndecodable) != rubric.npos) {
      throw invalid(file + " is not UTF-8; save it as UTF-8.");
    }
    body["rubric"] = rubric;
  }
  const ApiClient api = ApiClient::from_environment();
  if (!inputs.empty()) body["input_ids"] = upload_inputs(api, inputs);
  std::vector<std::string> ids = models;
  ids.push_back(arguments.text("--judge"));
  ids = submit_new(api, ids);
  body["judge"] = ids.back();
  ids.pop_back();
  if (!ids.empty()) body["submissions"] = ids;

  // It never asks, since scripts run it too.
  const Json plan = api.call("POST", path + "?dryrun=True", body);
  const bool is_dry_run = arguments.has("--dry-run");
  if (is_dry_run && print_json_if_asked(arguments, plan)) return;
  (is_dry_run ? std::cout : std::cerr) << cell(plan.at("summary")) << '\n';
  if (is_dry_run) return;
  const std::string id = api.call("POST", path, body).at("replay_id");
  std::cerr << "It runs on the server, also if this command ends; `corral replays stop " << id
            << "` stops it.\n";
  follow_replay(api, id, arguments);
}

void follow_replay(const ApiClient& api, const std::string& id, const Arguments& arguments) {
  const Json replay = wait_for_replay(api, id);
  const std::string page = api.url() + "/ui/replays/" + id;
  const bool is_printed = print_json_if_asked(arguments, replay);
  if (replay["status"] == "failed") {
    throw internal(concat("The replay failed: ", printable_line(cell(replay["failure"])),
                          "\nIts replies and verdicts are kept for the next run: ", page));
  }
  if (!is_printed) print_replay(replay, page);
}

}  // namespace corral::cli
