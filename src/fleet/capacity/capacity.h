// Every decision about workers' memory: who fits, who waits, and whose unloading would free it.
// Nothing here waits or touches the database.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "domain/submission.h"
#include "fleet/platforms/host.h"

namespace corral::capacity {

using WorkerSet = std::map<std::string, Weights>;  // by worker id
using platforms::Host;

// What workers can run out of. Each is counted in bytes.
enum class Resource {
  // The GPUs, in equal parts for the workers that Corral sets GPUs aside for: a worker that takes
  // 60% of a card leaves none of it for a second.
  kGpuSlots,
  kGpuMemory,  // of this machine's GPUs
  kMemory,     // workers.memory_mb
};

// For a message: "workers.memory_mb", or "the GPUs".
const char* limit_of(Resource resource);
std::uint64_t size_of(const Weights& weights, Resource resource, const Host& host);

// Of the first resource that is short.
struct Shortfall {
  std::uint64_t bytes = 0;
  Resource resource = Resource::kMemory;

  explicit operator bool() const { return bytes > 0; }
};

// The workers that run these weights, and every worker that a submission's replies need.
WorkerSet workers_of(const std::vector<Weights>& all);
WorkerSet workers_of(const Submission& submission);

// Those that wait for memory, the longest-waiting first.
std::vector<const Submission*> memory_queue(const Occupants& occupants);

// Throws a kInvalid Error if the model's worker alone is over the budget.
void check_fits(const Weights& weights, const Host& host);

// How much must be freed before these workers fit beside the occupants'. Nothing if they fit, or
// run already.
Shortfall shortfall_of(const WorkerSet& wanted, const Occupants& occupants, const Host& host);

// The candidate's place in the queue, from 1; 0 if it may have its memory now. It passes others
// only if it needs no memory of its own, or if none of them fits.
std::size_t place_in_queue(const Submission& candidate, Occupants occupants, const Host& host);

// The shortfall of the first in the queue that could fit beside those who are never unloaded: the
// pinned, the protected, and those that are `kept`, such as the champion.
Shortfall room_to_free(const Occupants& occupants, const std::set<std::string>& kept,
                       const Host& host);

// Submissions free memory only in groups: all who share a chat model's worker, directly or through
// a blend. A reward model's worker, or an adapter's base, is freed with the last group that uses
// it.
class SharingGroups {
 public:
  SharingGroups(const Occupants& occupants, Resource resource, const Host& host);

  [[nodiscard]] std::string group_of(const Submission& submission) const;
  [[nodiscard]] std::uint64_t bytes(const std::string& group) const {
    return bytes_.contains(group) ? bytes_.at(group) : 0;
  }
  // What is freed besides, once all of some groups have gone.
  [[nodiscard]] const std::map<std::set<std::string>, std::uint64_t>& shared() const {
    return shared_;
  }

 private:
  std::map<std::set<std::string>, std::uint64_t> shared_;
  std::map<std::string, std::string> merged_into_;
  std::map<std::string, std::uint64_t> bytes_;
};

}  // namespace corral::capacity
