// A base's weights with an adapter's changes added, which is what an adapter is checked against.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "inference/engine/adapter.h"
#include "inference/engine/tensors.h"

namespace corral::engine {

// `base` must outlive this. The sums have no int8 form, so `read_int8` throws for a changed tensor.
class MergedWeights : public WeightReader {
 public:
  MergedWeights(const WeightReader& base, const TensorTable& table,
                std::span<const LowRankChange> changes);

  void read_floats(const TensorSpec& tensor, int first_row, std::span<float> values) const override;
  void read_int8(const TensorSpec& tensor, int first_row, std::span<std::int8_t> values,
                 std::span<Bfloat16> scales) const override;

 private:
  struct Factors {
    int first_row = 0;  // of the tensor; negative if the change starts in an earlier one
    int rows = 0;
    int rank = 0;
    std::vector<float> a, b;
  };

  const WeightReader& base_;
  std::map<std::string, std::vector<Factors>> factors_;  // by the tensor's name
};

// A change to each tensor whose role takes adapters. The factors are exact in bfloat16 and the same
// on every run. At any rank, B x A is about half as large as the weights of RandomWeights.
std::vector<LowRankChange> random_changes(const Architecture& model, int rank, int seed);

}  // namespace corral::engine
