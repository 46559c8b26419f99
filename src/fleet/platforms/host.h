// Where workers run, and what they may take there. It is worked out once, as the server starts.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "domain/settings.h"

namespace corral::platforms {

struct Gpu {
  std::string uuid;
  std::string name;
  std::uint64_t total_mib = 0;
  std::uint64_t free_mib = 0;
  bool has_bfloat16 = false;
  bool has_fp8 = false;

  // One that reports no size shares the machine's memory.
  [[nodiscard]] std::uint64_t total_bytes() const;
};

// What each worker of a platform takes, whatever its model.
struct WorkerShape {
  int gpus = 0;            // of this machine's, which Corral sets aside for it
  double gpu_share = 1;    // of each one's memory
  int context_tokens = 0;  // the most that it is started with; 0 if only the model sets a limit
};

inline constexpr std::uint64_t kUnknownMemory = UINT64_MAX;
// With fewer threads than this, the default judge and reward model cost more than the replies do.
inline constexpr int kThreadsForDefaultScoringModels = 8;

struct Host {
  bool is_cluster = false;
  std::vector<Gpu> gpus;  // this machine's, the largest first; none in a cluster
  int pod_gpus = 0;       // for each worker of a platform that is another program
  bool native_uses_cuda = false;
  int threads = 1;
  int replicas = 1;
  std::uint64_t memory_bytes = kUnknownMemory;  // for all workers together
  std::uint64_t cache_mb = 0;                   // 0: the engine's choice
  int max_context_tokens = 0;                   // the most that any submission can use
  std::map<std::string, WorkerShape> shapes;    // by platform

  [[nodiscard]] bool has_gpus() const { return pod_gpus > 0 || !gpus.empty(); }
  // Workers use only the largest kind of this machine's GPUs: so many, each of this size.
  [[nodiscard]] int gpu_count() const;
  [[nodiscard]] std::uint64_t gpu_bytes() const { return gpus.empty() ? 0 : gpus[0].total_bytes(); }
  [[nodiscard]] WorkerShape shape_of(const std::string& platform) const {
    return shapes.contains(platform) ? shapes.at(platform) : WorkerShape();
  }
};

int worker_threads(const Settings& settings);

// `gpus` are this machine's. Throws if workers.device is "cuda" and native workers cannot use them,
// or if a platform's settings cannot work.
Host describe_host(const Settings& settings, std::vector<Gpu> gpus);

}  // namespace corral::platforms
