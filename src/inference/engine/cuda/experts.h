// A layer's experts. The host never learns which are chosen, so it queues the same work for all.
#pragma once

#include "inference/engine/cuda/weights.h"

namespace corral::engine::cuda {

// Each method goes on from the one before it.
class Experts {
 public:
  // Takes all that the largest step needs.
  explicit Experts(const Architecture& model);

  void route(const Weights& weights, const Product& logits, int rows);
  // `in` is bfloat16, whatever the weights are.
  void multiply(const Weights& weights, const PackedRows& in);
  // The result lasts until the next call.
  Product mix(const Weights& weights, const DenseBranch& dense);

 private:
  Activation activation_;
  DeviceArray<Route> routes_;
  DeviceArray<int> visits_;
  DeviceArray<ExpertBatch> batches_;
  DeviceArray<float> sums_, mixed_values_;
  RowBuffer activated_values_;
  Routing routing_;
  PackedRows activated_;
  Residual mixed_;
};

}  // namespace corral::engine::cuda
