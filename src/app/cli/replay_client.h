// What `replay` and `judge-check` share: starting a replay, following it, and printing it.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "app/cli/api_client.h"
#include "app/cli/command.h"

namespace corral::cli {

inline const Option kRubricOption{"--rubric", "A text file that tells a chat judge what to prefer"};
inline const Option kEstimateOption{
    "--dry-run", "Submit what is new and state the requests and the cost, but send none",
    Option::kFlag};

// As many as --sample allows, evenly spread, since files are often sorted by label or topic.
template <typename Example>
std::vector<Example> sample_of(std::vector<Example> all, const Arguments& arguments) {
  const auto count = arguments.integer("--sample", 1, INT32_MAX).value_or(std::ssize(all));
  if (count >= std::ssize(all)) return all;
  std::vector<Example> sample;
  sample.reserve(count);
  for (std::int64_t i = 0; i < count; ++i) sample.push_back(std::move(all[i * all.size() / count]));
  return sample;
}

// Submits the models and the --judge that are not yet submissions, uploads the inputs if there are
// any, states the cost, posts `body` to `path`, and follows the replay to its end.
void run_replay(const Arguments& arguments, const std::string& path,
                const std::vector<std::string>& models, const std::vector<Json>& inputs, Json body);

// Shows progress on standard error, and then prints the result. Throws the cause if it fails.
void follow_replay(const ApiClient& api, const std::string& id, const Arguments& arguments);

}  // namespace corral::cli
