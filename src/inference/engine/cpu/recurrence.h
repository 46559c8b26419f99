// The recurrent layers' states, and the gated delta rule over them.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "inference/engine/cpu/attention.h"
#include "inference/engine/cpu/weights.h"

namespace corral::engine::cpu {

class Recurrence {
 public:
  Recurrence(const Architecture& model, CacheShape shape, std::span<const Weights> layers);

  // From the rows of kRecurrentIn's product to those that kRecurrentOut reads. `places` are all the
  // step's. Resizes `out`.
  void run(Machine& machine, int layer, const Weights& weights, std::span<const Place> places,
           const Rows<float>& projected, Rows<float>& out);

 private:
  struct Layer {
    std::size_t offset = 0;   // of its state within a sequence's
    std::vector<float> taps;  // [tap][channel]
  };

  // Each head's matrix, then the convolution's last inputs, oldest first. Null for kNoState.
  [[nodiscard]] float* state_of(StateId state, int layer) const;
  [[nodiscard]] const float* earlier_input(int layer, const Place& place, int row, int back,
                                           const Rows<float>& projected) const;
  void convolve(const Kernels& kernels, int layer, const Place& place, int row,
                const Rows<float>& projected);
  void find_rates(const Weights& weights, int row, const Rows<float>& projected);
  void keep_inputs(int layer, const Place& last, int row, const Rows<float>& projected) const;
  void run_head(const Kernels& kernels, int layer, int head, const Segment& segment, int first_row,
                Rows<float>& out) const;

  RecurrenceSpec spec_;
  std::size_t head_floats_;
  std::size_t sequence_floats_ = 0;
  std::vector<Layer> layers_;
  Region memory_;
  Rows<float> convolved_;
  Rows<float> rates_;  // for each head: its decay, then its strength
};

}  // namespace corral::engine::cpu
