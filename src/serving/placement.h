// Which worker serves a native submission.
#pragma once

#include <string>

#include "artifacts/folder_store.h"
#include "domain/settings.h"
#include "domain/submission.h"
#include "runtime/workers.h"

namespace corral::serving {

// The same for all submissions with one artifact, platform and device.
std::string worker_name(const Submission& submission);

runtime::WorkerSpec worker_spec(const Submission& submission, const Settings& settings,
                                const artifacts::FolderStore& store);

}  // namespace corral::serving
