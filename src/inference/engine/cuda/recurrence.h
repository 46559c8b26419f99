// What lies between the two products of each recurrent layer.
#pragma once

#include <vector>

#include "inference/engine/cuda/graphs.h"
#include "inference/engine/cuda/weights.h"

namespace corral::engine::cuda {

class Recurrence {
 public:
  // The floats of one sequence's state, with each layer's share aligned.
  static std::size_t state_stride(const Architecture& model);

  // Takes all that the largest step needs.
  explicit Recurrence(const Architecture& model);

  // Uploads the step's lists, and adds their sizes to `key`. The states are [state][recurrent
  // layer].
  void begin(const Step& step, float* states, Graphs::Key& key);
  void queue(int layer, const Weights& weights, const Product& projected,
             const PackedRows& out) const;

 private:
  std::vector<std::size_t> starts_;  // of each layer in a state
  DeviceArray<SegmentRows> segments_;
  DeviceArray<int> segment_of_row_;
  DeviceArray<float> convolved_, read_;
  DeviceArray<DeltaGates> gates_;
  RecurrentState state_;  // with `states` at the first layer's
};

}  // namespace corral::engine::cuda
