// A replay's requests to one submission: how many are in flight, giving way to people, and retries.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "fleet/pipeline/stage.h"

namespace corral::replay {

class Requests {
 public:
  // The submission must outlive it. With `hides_words`, a failure leaves out the endpoint's own
  // words, which may quote a user whose conversation is later erased.
  Requests(pipeline::StageTools tools, const Submission& submission, bool hides_words);

  [[nodiscard]] double timeout_s() const { return tools_.settings.arena.reply_timeout_s * lanes_; }
  // Why the last request that was given up failed.
  [[nodiscard]] const std::string& last_failure() const { return last_failure_; }

  // Calls `work` for each, several at once, when it is this job's turn on the machine.
  net::Task<> for_each(std::span<const std::string> input_ids,
                       std::function<net::Task<>(const std::string&)> work);

  // `speaker` is the submission, or the member of it that is asked. False if it refuses this
  // request or keeps failing on it. Throws if it seems to be down, or cannot be used at all.
  net::Task<bool> send(const Submission& speaker, std::function<net::Task<>()> request);

 private:
  pipeline::StageTools tools_;
  const Submission& submission_;
  bool hides_words_;
  int lanes_;
  serving::Traffic& traffic_;
  serving::BackgroundWork background_{traffic_};
  int failures_in_a_row_ = 0;
  std::string last_failure_;
};

}  // namespace corral::replay
