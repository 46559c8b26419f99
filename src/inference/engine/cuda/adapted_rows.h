// The rows of a step that have adapters. Which adapters those are is data on the device, so one
// graph serves any of them.
#pragma once

#include "inference/engine/cuda/device_adapter.h"
#include "inference/engine/cuda/graphs.h"

namespace corral::engine::cuda {

class AdaptedRows {
 public:
  // Uploads the step's lists and adds their sizes to `key`, unless no row has an adapter. It takes
  // its memory in the first step in which one has.
  void begin(const Step& step, Graphs::Key& key);
  [[nodiscard]] bool is_empty() const { return roles_ == 0; }

  // Adds each row's change to `sums`, which are the raw sums of that matrix's product with `in`.
  void queue(int layer, Role role, const Matrix& matrix, const PackedRows& in, void* sums) const;

 private:
  DeviceArray<int> rows_;
  DeviceArray<AdapterBatch> batches_;
  DeviceArray<Bfloat16> reduced_;
  AdapterState state_;
  unsigned roles_ = 0;  // that any of the adapters changes
};

}  // namespace corral::engine::cuda
