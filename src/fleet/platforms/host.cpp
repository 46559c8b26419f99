#include "fleet/platforms/host.h"

#include <algorithm>

#include "base/error.h"
#include "base/system.h"
#include "fleet/platforms/platform.h"
#include "inference/engine/cuda/cuda_backend.h"

namespace corral::platforms {
namespace {

// Why native workers cannot use them; empty if they can.
std::string obstacle_to_cuda(const std::vector<Gpu>& gpus) {
  if (gpus.empty()) return "nvidia-smi lists no GPU here";
  if (!gpus.front().has_bfloat16) return "the " + gpus.front().name + " is older than Ampere";
  return engine::cuda::is_cuda_build() ? "" : "this build has no CUDA back end";
}

void add_this_machine(Host& host, const std::string& device) {
  // Each worker has CUDA's own overhead, so a smaller card holds too few for battles.
  constexpr std::uint64_t kLeastAutomaticMib = 15'000;
  const std::string obstacle = obstacle_to_cuda(host.gpus);
  if (device == "auto" && obstacle.empty() && host.gpus.front().total_mib >= kLeastAutomaticMib)
    host.native_uses_cuda = true;
  host.memory_bytes = host.native_uses_cuda ? 0 : memory_bytes() / 5 * 4;
  if (!host.native_uses_cuda) return;
  if (!obstacle.empty()) throw invalid("workers.device is cuda, but " + obstacle + ".");
  host.memory_bytes = host.gpu_count() * host.gpu_bytes();
}

}  // namespace

std::uint64_t Gpu::total_bytes() const { return total_mib > 0 ? total_mib << 20 : memory_bytes(); }

int Host::gpu_count() const {
  if (gpus.empty()) return 0;
  return static_cast<int>(std::ranges::count(gpus, gpus.front().name, &Gpu::name));
}

// The server's own machine says nothing of a cluster's.
int worker_threads(const Settings& settings) {
  constexpr int kThreadsInAPod = 4;
  if (settings.workers.threads > 0) return settings.workers.threads;
  return settings.workers.runtime == "local" ? core_count() : kThreadsInAPod;
}

Host describe_host(const Settings& settings, std::vector<Gpu> gpus) {
  Host host{
      .is_cluster = settings.workers.runtime != "local",
      .native_uses_cuda = settings.workers.device == "cuda",
      .threads = worker_threads(settings),
      .cache_mb = static_cast<std::uint64_t>(settings.workers.cache_mb),
      .max_context_tokens = settings.limits.max_input_tokens + settings.limits.max_output_tokens};
  if (host.is_cluster) {
    host.pod_gpus = settings.kubernetes.gpus;
    host.replicas = settings.kubernetes.replicas;
  } else {
    host.gpus = std::move(gpus);
    add_this_machine(host, settings.workers.device);
  }
  if (const std::uint64_t set_mb = settings.workers.memory_mb) host.memory_bytes = set_mb << 20;
  check_settings(settings);
  for (const auto& [name, set] : settings.platforms)
    host.shapes[name] = find_platform(name)->shape(set, host);
  return host;
}

}  // namespace corral::platforms
