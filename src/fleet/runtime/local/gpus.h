// This machine's NVIDIA GPUs, as nvidia-smi tells of them, and the workers on each.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/net/locks.h"
#include "fleet/capacity/placement.h"
#include "fleet/platforms/host.h"

namespace corral::runtime {

using platforms::Gpu;

// Those that CUDA_VISIBLE_DEVICES leaves, the largest first. None if nvidia-smi is not installed.
net::Task<std::vector<Gpu>> find_gpus(net::Executor executor);

class GpuLedger {
 public:
  explicit GpuLedger(net::Executor executor) : executor_(std::move(executor)) {}

  // Gives the worker GPUs for as long as the guard lasts, once those that must make way for it have
  // ended. Throws a kUnavailable Error if there is no room.
  net::Task<net::Guard> assign(std::string worker, capacity::GpuClaim claim);
  // Its CUDA_VISIBLE_DEVICES.
  [[nodiscard]] std::string visible_devices(const std::string& worker) const;
  // Ends when the worker must make way for another, if ever.
  net::Task<> until_displaced(std::string worker);

 private:
  net::Executor executor_;
  capacity::Tenants tenants_;
  std::set<std::string> leaving_;
  net::Signal changed_{executor_};
};

}  // namespace corral::runtime
