// Which worker serves a native submission, and whether there is room for it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "artifacts/folder_store.h"
#include "domain/settings.h"
#include "domain/submission.h"
#include "runtime/workers.h"

namespace corral::serving {

// The same for all submissions with one artifact, platform and device.
std::string worker_name(const Submission& submission);

runtime::WorkerSpec worker_spec(const Submission& submission, const Settings& settings,
                                const artifacts::FolderStore& store);

// For all workers together.
std::uint64_t memory_budget_bytes(const Settings& settings);

// How much must be freed before the candidate's worker fits beside those of `active`. 0 if it fits,
// or runs already.
std::uint64_t memory_shortfall_bytes(const Submission& candidate,
                                     std::span<const Submission> active, const Settings& settings);

// Those of `active` that wait for room, the longest-waiting first.
std::vector<const Submission*> room_queue(std::span<const Submission> active);

// The candidate's place in that queue, from 1; 0 if it may take its room now. It passes others
// only if it needs no memory of its own, or if none of them fits.
std::size_t place_in_queue(const Submission& candidate, std::span<const Submission> active,
                           const Settings& settings);

}  // namespace corral::serving
