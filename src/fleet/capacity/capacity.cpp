#include "fleet/capacity/capacity.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "fleet/capacity/placement.h"
#include "fleet/platforms/platform.h"

namespace corral::capacity {
namespace {

WorkerSet held_workers(const Occupants& occupants) {
  WorkerSet held = workers_of(occupants.pinned);
  for (const Submission& submission : occupants.active) {
    if (submission.lifecycle.needs_workers()) held.merge(workers_of(submission));
  }
  return held;
}

bool is_held(const WorkerSet& wanted, const WorkerSet& held) {
  return std::ranges::all_of(wanted, [&](const auto& one) { return held.contains(one.first); });
}

std::uint64_t total_size(const WorkerSet& workers, Resource resource, const Host& host) {
  std::uint64_t bytes = 0;
  for (const auto& worker : workers) bytes += size_of(worker.second, resource, host);
  return bytes;
}

auto waiting_order(const Submission* submission) {
  return std::tie(submission->lifecycle.changed_ms, submission->id);
}

std::uint64_t budget_of(Resource resource, const Host& host) {
  return resource == Resource::kMemory ? host.memory_bytes : host.gpu_count() * host.gpu_bytes();
}

}  // namespace

const char* limit_of(Resource resource) {
  return resource == Resource::kMemory ? "workers.memory_mb" : "the GPUs";
}

std::uint64_t size_of(const Weights& weights, Resource resource, const Host& host) {
  const GpuClaim claim = gpu_claim(weights, host);
  if (resource == Resource::kGpuMemory) return host.gpus.empty() ? 0 : claim.gpus * claim.bytes;
  if (resource == Resource::kGpuSlots) {
    if (!claim.is_reserved) return 0;
    return claim.gpus * (host.gpu_bytes() / (host.gpu_bytes() / claim.bytes));
  }
  // Where native workers use the GPUs, workers.memory_mb is the GPUs' memory.
  return claim.is_reserved && host.native_uses_cuda ? claim.gpus * claim.bytes
                                                    : weights.model.worker_memory_bytes;
}

WorkerSet workers_of(const std::vector<Weights>& all) {
  WorkerSet workers;
  for (const Weights& weights : all) {
    if (!weights.is_only_tokenizer()) workers.emplace(platforms::worker_id(weights), weights);
  }
  return workers;
}

WorkerSet workers_of(const Submission& submission) { return workers_of(submission.all_weights()); }

std::vector<const Submission*> memory_queue(const Occupants& occupants) {
  std::vector<const Submission*> queue;
  for (const Submission& submission : occupants.active) {
    if (submission.lifecycle.phase == Phase::kQueued) queue.push_back(&submission);
  }
  std::ranges::sort(queue, {}, waiting_order);
  return queue;
}

void check_fits(const Weights& weights, const Host& host) {
  const std::uint64_t needed = total_size(workers_of(weights.with_base()), Resource::kMemory, host);
  if (needed <= host.memory_bytes) return;
  throw invalid(concat("The model needs ", human_bytes(needed), " of memory (",
                       (needed + (1 << 20) - 1) >> 20, " MiB), and workers may use only ",
                       host.memory_bytes >> 20, " MiB here (the setting workers.memory_mb)."));
}

Shortfall shortfall_of(const WorkerSet& wanted, const Occupants& occupants, const Host& host) {
  const WorkerSet held = held_workers(occupants);
  WorkerSet added = wanted;
  std::erase_if(added, [&](const auto& one) { return held.contains(one.first); });
  const auto total_of = [&](Resource resource) {
    return total_size(held, resource, host) + total_size(added, resource, host);
  };
  for (const Resource resource : {Resource::kGpuSlots, Resource::kGpuMemory, Resource::kMemory}) {
    // One that takes none of the GPUs need not wait for them.
    if (total_size(added, resource, host) == 0) continue;
    // Native workers' sizes are estimates, so among them alone workers.memory_mb decides.
    if (resource == Resource::kGpuMemory && total_of(Resource::kGpuSlots) == 0) continue;
    const std::uint64_t budget = budget_of(resource, host);
    if (total_of(resource) > budget) return {total_of(resource) - budget, resource};
  }
  return {};
}

std::size_t place_in_queue(const Submission& candidate, Occupants occupants, const Host& host) {
  std::erase_if(occupants.active, [&](const Submission& one) { return one.id == candidate.id; });
  if (is_held(workers_of(candidate), held_workers(occupants))) return 0;
  const auto fits = [&](const Submission* one) {
    return !shortfall_of(workers_of(*one), occupants, host);
  };
  std::vector<const Submission*> ahead = memory_queue(occupants);
  std::erase_if(ahead, [&](const Submission* other) {
    return waiting_order(other) >= waiting_order(&candidate);
  });
  return fits(&candidate) && std::ranges::none_of(ahead, fits) ? 0 : ahead.size() + 1;
}

Shortfall room_to_free(const Occupants& occupants, const std::set<std::string>& kept,
                       const Host& host) {
  Occupants lasting{.pinned = occupants.pinned};
  for (const Submission& one : occupants.active) {
    if (one.is_serving() && (one.lifecycle.is_protected || kept.contains(one.id)))
      lasting.active.push_back(one);
  }
  for (const Submission* waiting : memory_queue(occupants)) {
    const WorkerSet wanted = workers_of(*waiting);
    if (!shortfall_of(wanted, lasting, host)) return shortfall_of(wanted, occupants, host);
  }
  return {};
}

SharingGroups::SharingGroups(const Occupants& occupants, Resource resource, const Host& host) {
  for (const Submission& blend : occupants.active) {
    if (!blend.lifecycle.needs_workers()) continue;
    for (const Submission& member : blend.members()) {
      const std::string from = group_of(member);
      const std::string to = group_of(blend);
      if (from != to) merged_into_[from] = to;
    }
  }
  std::map<std::string, std::set<std::string>> users;  // by worker
  std::map<std::string, std::uint64_t> sizes;
  for (const Submission& one : occupants.active) {
    if (!one.lifecycle.needs_workers()) continue;
    for (const auto& [worker, weights] : workers_of(one)) {
      users[worker].insert(group_of(one));
      sizes[worker] = size_of(weights, resource, host);
    }
  }
  for (const auto& pinned : workers_of(occupants.pinned)) users.erase(pinned.first);
  // Nothing is gained by freeing a worker that one in the queue will use.
  for (const Submission* waiting : memory_queue(occupants)) {
    for (const auto& wanted : workers_of(*waiting)) users.erase(wanted.first);
  }
  for (const auto& [worker, groups] : users) {
    if (groups.size() == 1) {
      bytes_[*groups.begin()] += sizes[worker];
    } else {
      shared_[groups] += sizes[worker];
    }
  }
}

std::string SharingGroups::group_of(const Submission& submission) const {
  std::string group = submission.weights() ? submission.weights()->artifact_id : submission.id;
  while (merged_into_.contains(group)) group = merged_into_.at(group);
  return group;
}

}  // namespace corral::capacity
