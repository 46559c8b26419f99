#include "arena/replay/requests.h"

#include <algorithm>
#include <cmath>

#include "base/net/relayed_error.h"
#include "base/text.h"
#include "fleet/capacity/capacity.h"
#include "fleet/pipeline/endpoint_budget.h"

namespace corral::replay {
namespace {

// An endpoint's are few, since each is lost if the server is killed and its rate limit is shared
// with live traffic. A worker's fill its batches.
int lanes_for(const Submission& submission) {
  constexpr int kAtEndpoint = 4;
  constexpr int kSequencesOnCpu = 8;
  constexpr int kSequencesOnGpu = 64;
  if (pipeline::requests_per_reply(submission) > 0) return kAtEndpoint;
  const bool has_gpu = submission.weights() && !submission.weights()->model.gpus.empty();
  return std::max(2,
                  (has_gpu ? kSequencesOnGpu : kSequencesOnCpu) / submission.spec.params.best_of);
}

}  // namespace

Requests::Requests(pipeline::StageTools tools, const Submission& submission, bool hides_words)
    : tools_(tools),
      submission_(submission),
      hides_words_(hides_words),
      lanes_(lanes_for(submission)),
      traffic_(tools.deployer.machines.of(submission)) {}

net::Task<> Requests::for_each(std::span<const std::string> input_ids,
                               std::function<net::Task<>(const std::string&)> work) {
  net::Guard turn;
  if (!capacity::workers_of(submission_).empty()) turn = co_await traffic_.take_turn();
  background_.restart();
  std::size_t next = 0;
  const auto lane = [&]() -> net::Task<> {
    while (next < input_ids.size()) {
      const std::string& id = input_ids[next++];
      co_await work(id);
    }
  };
  std::vector<net::Task<>> lanes;
  lanes.reserve(lanes_);
  for (int i = 0; i < lanes_; ++i) lanes.push_back(lane());
  co_await net::all(std::move(lanes));
}

net::Task<bool> Requests::send(const Submission& speaker, std::function<net::Task<>()> request) {
  constexpr int kFailuresOfAnOutage = 8;
  const auto& retries = tools_.settings.pipeline;
  for (int attempt = 1;; ++attempt) {
    double pause_s = std::ldexp(retries.retry_delay_s, attempt - 1);
    try {
      // A request that is paid for is not dropped when a person comes.
      net::Task<> sending = speaker.remote() ? request() : background_.run(request);
      co_await std::move(sending);
      failures_in_a_row_ = 0;
      co_return true;
    } catch (const Error& error) {
      const auto* relayed = hides_words_ ? dynamic_cast<const net::RelayedError*>(&error) : nullptr;
      last_failure_ =
          concat(speaker.id, " failed. ", relayed != nullptr ? relayed->summary : error.what());
      if (error.kind() == ErrorKind::kInvalid) co_return false;
      if (error.kind() != ErrorKind::kUnavailable) throw Error(error.kind(), last_failure_);
      pause_s = std::max<double>(pause_s, error.retry_after_s());
    }
    if (attempt >= retries.attempts) break;
    co_await net::sleep(pause_s);
  }
  if (++failures_in_a_row_ >= kFailuresOfAnOutage) throw unavailable(last_failure_);
  co_return false;
}

}  // namespace corral::replay
