#include "pipeline/plan.h"

#include "base/error.h"
#include "base/system.h"
#include "base/text.h"
#include "serving/placement.h"

namespace corral::pipeline {

bool is_in_pipeline(const Submission& submission) {
  return submission.status == Status::kPending && submission.stage <= Stage::kStressCheck;
}

bool needs_worker(const Submission& submission) {
  const bool deploying = is_in_pipeline(submission) && submission.stage >= Stage::kDeploy;
  return submission.is_native() && (deploying || is_serving(submission.status));
}

void Holdings::add(const Submission& submission) {
  if (submission.artifact_id.empty()) return;
  const bool active = is_in_pipeline(submission) || is_serving(submission.status);
  if (active || submission.status == Status::kInactive) artifacts.insert(submission.artifact_id);
  if (is_in_pipeline(submission)) work_in_progress.insert(submission.artifact_id);
  if (active && submission.is_native()) workers.insert(serving::worker_name(submission));
}

std::uint64_t worker_memory_budget_bytes(const Settings& settings) {
  const int set_mb = settings.workers.memory_mb;
  return set_mb > 0 ? set_mb * std::uint64_t{1'000'000} : memory_bytes() / 5 * 4;
}

void check_memory(const Submission& candidate, std::span<const Submission> others,
                  std::uint64_t budget_bytes) {
  std::set<std::string> running;
  std::uint64_t used_bytes = 0;
  for (const Submission& other : others) {
    if (other.id != candidate.id && needs_worker(other) &&
        running.insert(serving::worker_name(other)).second) {
      used_bytes += other.model.worker_memory_bytes;
    }
  }
  if (running.contains(serving::worker_name(candidate))) return;
  const std::uint64_t needed_bytes = candidate.model.worker_memory_bytes;
  const std::string need = "The model needs " + human_bytes(needed_bytes) + " of memory, and ";
  if (needed_bytes > budget_bytes) {
    throw invalid(need + "workers may use only " + human_bytes(budget_bytes) +
                  " here (the setting workers.memory_mb).");
  }
  if (used_bytes + needed_bytes > budget_bytes) {
    throw invalid(concat(need, "other models take ", human_bytes(used_bytes), " of the ",
                         human_bytes(budget_bytes),
                         " that workers may use; deactivate one first."));
  }
}

}  // namespace corral::pipeline
