#include "pipeline/plan.h"

#include "serving/placement.h"

namespace corral::pipeline {

void Holdings::add(const Submission& submission) {
  if (submission.artifact_id.empty()) return;
  const bool active = submission.is_in_pipeline() || is_serving(submission.status);
  if (active || submission.status == Status::kInactive) artifacts.insert(submission.artifact_id);
  if (submission.is_in_pipeline()) work_in_progress.insert(submission.artifact_id);
  if (submission.needs_worker()) workers.insert(serving::worker_name(submission));
}

}  // namespace corral::pipeline
