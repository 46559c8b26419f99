// Which of this machine's GPUs a worker gets.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "domain/weights.h"
#include "fleet/platforms/host.h"

namespace corral::capacity {

struct GpuClaim {
  int gpus = 0;
  std::string gpu_name;
  std::uint64_t bytes = 0;  // on each
  // It takes that much whatever its model's size, and is never moved. A native worker is not so.
  bool is_reserved = false;
};

// No GPUs for a worker on the CPU, in a pod, or of a platform that chooses its own.
GpuClaim gpu_claim(const Weights& weights, const platforms::Host& host);

struct Tenant {
  GpuClaim claim;
  std::vector<std::string> uuids;
};
using Tenants = std::map<std::string, Tenant>;  // by worker

struct Placement {
  std::vector<std::string> uuids;
  std::vector<std::string> displaced;  // workers that must end first; other GPUs have room for them
};

// Takes the GPUs with the most room. Throws a kUnavailable Error if too few have enough.
Placement place(const GpuClaim& claim, const std::vector<platforms::Gpu>& gpus,
                const Tenants& tenants);

}  // namespace corral::capacity
