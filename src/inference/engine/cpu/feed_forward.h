// A layer's dense MLP and its experts.
#pragma once

#include <vector>

#include "inference/engine/cpu/weights.h"
#include "inference/engine/routing.h"

namespace corral::engine::cpu {

class FeedForward {
 public:
  explicit FeedForward(const Architecture& model) : model_(model) {}

  // Resizes `out`, and fills it with their sum.
  void run(Machine& machine, const LayerSpec& layer, const Weights& weights,
           const Rows<float>& residual, Rows<float>& out);

 private:
  void activate(Machine& machine, int width);
  void weigh_mlp(Machine& machine, const Weights& weights, const Rows<float>& in, Rows<float>& out);
  void choose_experts(Machine& machine, const Weights& weights, const Rows<float>& in);
  void sort_by_expert();
  void add_experts(Machine& machine, const Weights& weights, const Rows<float>& in,
                   Rows<float>& out);

  const Architecture& model_;
  Rows<float> normalized_, inner_, logits_, sorted_, mixed_;
  std::vector<Route> routes_;       // each token's, one token after another
  std::vector<int> sorted_rows_;    // for each route, its row of `sorted_`
  std::vector<BlockRows> batches_;  // of the experts that have any rows
};

}  // namespace corral::engine::cpu
