// What happens to queries, keys and values between their projection and attention: norms and
// rotary positions.
#pragma once

#include <span>
#include <vector>

#include "inference/engine/cpu/attention.h"
#include "inference/engine/cpu/weights.h"

namespace corral::engine::cpu {

class Heads {
 public:
  explicit Heads(const Architecture& model);

  // Works out the rotations of a step's rows.
  void start(Machine& machine, std::span<const Place> places);
  void keep(std::span<const int> rows);
  // Finishes the queries in `qkv`, and writes the keys and values to the cache.
  void finish(Machine& machine, int layer, const Weights& weights, std::span<const Place> places,
              Rows<float>& qkv, Attention& cache);

 private:
  void rotate(const AttentionSpec& spec, int row, float* head) const;
  void finish_queries(const Kernels& kernels, const AttentionSpec& spec, const Weights& weights,
                      int row, float* queries) const;

  const Architecture& model_;
  std::vector<Rows<float>> rotations_;  // for each rope: cosines, then sines
  std::vector<float> ones_;             // the weights of the values' norm
  Rows<float> copied_keys_;
};

}  // namespace corral::engine::cpu
