// Waits until there is memory for the submission's workers, and takes it.
#include "base/text.h"
#include "fleet/capacity/capacity.h"
#include "fleet/pipeline/stage.h"
#include "store/submissions.h"

namespace corral::pipeline {
namespace {

// The memory is taken in the transaction that finds it free.
net::Task<bool> take_memory(Deployment& deployment) {
  co_await deployment.reserve_pinned_memory();
  co_await deployment.writer.write([&](store::Sql& sql, Submission& stored) {
    const bool fits =
        capacity::place_in_queue(stored, store::read_occupants(sql), deployment.host) == 0;
    stored.lifecycle.phase = fits ? Phase::kAdmitted : Phase::kQueued;
  });
  co_return deployment.submission().lifecycle.phase == Phase::kAdmitted;
}

net::Task<> wait_for_memory(Deployment& deployment) {
  constexpr double kLookAgainS = 0.25;
  const Host& host = deployment.host;
  const Submission waiting = deployment.submission();
  for (std::size_t logged = 0;; co_await net::sleep(kLookAgainS)) {
    const std::size_t place = co_await deployment.writer.database().read([&](store::Sql& sql) {
      const Occupants occupants = store::read_occupants(sql);
      const Occupants pinned{.pinned = occupants.pinned};
      if (const auto lack = capacity::shortfall_of(capacity::workers_of(waiting), pinned, host)) {
        throw invalid(concat("The model needs more memory than is left for it in ",
                             limit_of(lack.resource), "."));
      }
      return capacity::place_in_queue(waiting, occupants, host);
    });
    if (place == 0 && co_await take_memory(deployment)) co_return;
    if (place == 0 || std::exchange(logged, place) == place) continue;
    deployment.progress.detail = concat("waiting for memory, number ", place, " in the queue");
    co_await deployment.writer.log(
        concat("Memory is full: number ", place, " in the queue. A model can be unloaded to free ",
               "memory after ", deployment.settings.retirement.least_battles,
               " battles, or when it is deactivated."),
        "WARNING");
  }
}

}  // namespace

Stage queue_stage() {
  return {.name = "queue",
          .applies_to = [](const Submission& one) { return !capacity::workers_of(one).empty(); },
          .run = wait_for_memory,
          .try_to_skip = take_memory};
}

}  // namespace corral::pipeline
