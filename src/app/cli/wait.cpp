#include "app/cli/wait.h"

#include <algorithm>
#include <iostream>
#include <thread>

#include "app/cli/terminal.h"
#include "base/error.h"
#include "base/text.h"
#include "domain/status.h"

namespace corral::cli {
namespace {

void draw_stage(const ProgressLine& line, const Json& record) {
  const Json& stages = member(record, "stages");
  const auto is_done = [](const Json& stage) { return stage.at("state") == "done"; };
  const auto done = std::count_if(stages.begin(), stages.end(), is_done);
  if (!record["stage"].is_string() || done == std::ssize(stages)) return;
  const Json& share = member(record["progress"], "share");
  const double part = share.is_number() ? share.get<double>() : 0;
  line.draw((static_cast<double>(done) + part) / static_cast<double>(stages.size()),
            concat(required_string(record, "stage"), "  ",
                   optional_string(record["progress"], "detail").value_or("")));
}

// The warnings of the present deployment, and the ends of its stages. `number` counts from 1.
bool is_worth_showing(const Json& record, const Json& line, std::size_t number) {
  const Json& stages = member(record, "stages");
  const auto ended_here = [&](const Json& stage) {
    return stage.at("state") == "done" && stage.at("log_entry") == number;
  };
  return number > record.value("deployment_logs_after", 0U) &&
         (line["level"] == "WARNING" || std::any_of(stages.begin(), stages.end(), ended_here));
}

}  // namespace

Json wait_until_deployed(const ApiClient& api, const std::string& id, double patience_s) {
  const ProgressLine progress;
  std::size_t seen = 0;
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(200))) {
    Json record = api.get_patiently(concat(model_path(id), "?logs_after=", seen), patience_s);
    std::vector<std::string> lines;
    for (const Json& line : record["logs"]) {
      if (is_worth_showing(record, line, ++seen)) lines.push_back(line["entry"]);
    }
    if (!lines.empty()) progress.clear();
    for (const std::string& line : lines) std::cerr << "  " << printable(line) << '\n';

    const Status status = named<Status>(required_string(record, "status")).value();
    if (is_serving(status)) return record;
    if (status != Status::kPending) {
      throw internal(concat(id, status == Status::kFailed ? " " : " is ", name_of(status), ": ",
                            printable_line(required_string(record, "status_reason"))));
    }
    draw_stage(progress, record);
  }
}

}  // namespace corral::cli
