// An adapter's factors on the GPU, in bfloat16.
#pragma once

#include <cstdint>
#include <span>

#include "inference/engine/cuda/weights.h"

namespace corral::engine::cuda {

// The roles that take adapters are numbered from 0 up to this.
inline constexpr int kAdaptedRoles = 6;
int adapted_role_index(Role role);

// Made and destroyed on any thread, while steps run.
class DeviceAdapter : public Adapter {
 public:
  // `layers` are the base's. Throws kUnavailable rather than leave less than `spare_bytes` free.
  DeviceAdapter(std::span<const Weights> layers, std::span<const LowRankChange> changes,
                std::uint64_t spare_bytes);

  // On the device, as [layer][adapted role].
  [[nodiscard]] const Factors* factors() const { return static_cast<Factors*>(memory_.get()); }
  // A bit for each adapted role that it changes in some layer.
  [[nodiscard]] unsigned roles() const { return roles_; }
  // The largest of its Factors::ranks.
  [[nodiscard]] int most_ranks() const { return most_ranks_; }

 private:
  struct Free {
    void operator()(void* memory) const;
  };

  std::unique_ptr<void, Free> memory_;
  unsigned roles_ = 0;
  int most_ranks_ = 0;
};

}  // namespace corral::engine::cuda
