#include "serving/placement.h"

#include "base/system.h"

namespace corral::serving {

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

}  // namespace corral::serving
