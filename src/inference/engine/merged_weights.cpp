#include "inference/engine/merged_weights.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace corral::engine {

MergedWeights::MergedWeights(const WeightReader& base, const TensorTable& table,
                             std::span<const LowRankChange> changes)
    : base_(base) {
  for (const LowRankChange& change : changes) {
    const auto rank = static_cast<std::size_t>(change.rank);
    Factors factors{change.first_output, change.outputs, change.rank,
                    std::vector<float>(rank * change.inputs),
                    std::vector<float>(rank * change.outputs)};
    change.read(factors.a, factors.b);
    for (const TensorSpec& part : select(table, change.role, change.layer, false)) {
      if (factors.first_row < part.rows && factors.first_row + factors.rows > 0)
        factors_[part.name].push_back(factors);
      factors.first_row -= part.rows;
    }
  }
}

void MergedWeights::read_floats(const TensorSpec& tensor, int first_row,
                                std::span<float> values) const {
  base_.read_floats(tensor, first_row, values);
  const auto found = factors_.find(tensor.name);
  if (found == factors_.end()) return;
  const auto cols = static_cast<std::size_t>(tensor.cols);
  const int end_row = first_row + static_cast<int>(values.size() / cols);
  for (const Factors& factors : found->second) {
    const auto rank = static_cast<std::size_t>(factors.rank);
    const int end = std::min(end_row, factors.first_row + factors.rows);
    for (int row = std::max(first_row, factors.first_row); row < end; ++row) {
      for (std::size_t r = 0; r < rank; ++r) {
        const float b = factors.b[(row - factors.first_row) * rank + r];
        for (std::size_t col = 0; col < cols; ++col)
          values[(row - first_row) * cols + col] += b * factors.a[r * cols + col];
      }
    }
  }
}

void MergedWeights::read_int8(const TensorSpec& tensor, int first_row,
                              std::span<std::int8_t> values, std::span<Bfloat16> scales) const {
  if (factors_.contains(tensor.name)) throw internal("Merged weights are read only as floats.");
  base_.read_int8(tensor, first_row, values, scales);
}

std::vector<LowRankChange> random_changes(const Architecture& model, int rank, int seed) {
  std::vector<LowRankChange> changes;
  std::map<std::pair<int, Role>, int> stacked_rows;
  for (const TensorSpec& tensor : tensor_table(model)) {
    if (tensor.is_vector || !takes_adapters(tensor.role)) continue;
    const auto read = [rank, seed, place = static_cast<int>(changes.size())](std::span<float> a,
                                                                             std::span<float> b) {
      std::seed_seq seeds{seed, place};
      std::minstd_rand random(seeds);
      const auto fill = [&](std::span<float> values, float largest) {
        for (float& value : values) {
          const float noise = static_cast<float>(random() % 255) / 127 - 1;
          value = from_bfloat16(to_bfloat16(noise * largest));
        }
      };
      fill(a, 0.5F);
      fill(b, 0.4F / std::sqrt(static_cast<float>(rank)));
    };
    int& first_output = stacked_rows[{tensor.layer, tensor.role}];
    changes.push_back(
        {tensor.role, tensor.layer, first_output, tensor.rows, tensor.cols, rank, read});
    first_output += tensor.rows;
  }
  return changes;
}

}  // namespace corral::engine
