#include "serving/placement.h"

#include <algorithm>
#include <map>

#include "base/system.h"

namespace corral::serving {
namespace {

// The memory of each worker that others hold.
std::map<std::string, std::uint64_t> workers_beside(const Submission& candidate,
                                                    std::span<const Submission> active) {
  std::map<std::string, std::uint64_t> workers;
  for (const Submission& other : active) {
    if (other.id != candidate.id && other.needs_worker()) {
      workers[worker_name(other)] = other.model.worker_memory_bytes;
    }
  }
  return workers;
}

auto waiting_order(const Submission* submission) {
  return std::tie(submission->status_ms, submission->id);
}

}  // namespace

std::string worker_name(const Submission& submission) {
  return name_of(submission.spec.platform) + "-cpu-" + submission.artifact_id;
}

runtime::WorkerSpec worker_spec(const Submission& submission, const Settings& settings,
                                const artifacts::FolderStore& store) {
  return {.name = worker_name(submission),
          .artifact_uri = store.path(submission.artifact_id),
          .threads = settings.workers.threads > 0 ? settings.workers.threads : core_count(),
          .cache_mb = settings.workers.cache_mb};
}

std::uint64_t memory_budget_bytes(const Settings& settings) {
  const int set_mb = settings.workers.memory_mb;
  return set_mb > 0 ? set_mb * std::uint64_t{1'000'000} : memory_bytes() / 5 * 4;
}

std::uint64_t memory_shortfall_bytes(const Submission& candidate,
                                     std::span<const Submission> active, const Settings& settings) {
  const auto workers = workers_beside(candidate, active);
  if (workers.contains(worker_name(candidate))) return 0;
  std::uint64_t total = candidate.model.worker_memory_bytes;
  for (const auto& worker : workers) total += worker.second;
  return total - std::min(total, memory_budget_bytes(settings));
}

std::vector<const Submission*> room_queue(std::span<const Submission> active) {
  std::vector<const Submission*> queue;
  for (const Submission& submission : active) {
    if (submission.is_in_pipeline() && submission.stage == Stage::kQueue)
      queue.push_back(&submission);
  }
  std::ranges::sort(queue, {}, waiting_order);
  return queue;
}

std::size_t place_in_queue(const Submission& candidate, std::span<const Submission> active,
                           const Settings& settings) {
  if (workers_beside(candidate, active).contains(worker_name(candidate))) return 0;
  const auto fits = [&](const Submission* one) {
    return memory_shortfall_bytes(*one, active, settings) == 0;
  };
  std::vector<const Submission*> ahead = room_queue(active);
  std::erase_if(ahead, [&](const Submission* other) {
    return waiting_order(other) >= waiting_order(&candidate);
  });
  return fits(&candidate) && std::ranges::none_of(ahead, fits) ? 0 : ahead.size() + 1;
}

}  // namespace corral::serving
