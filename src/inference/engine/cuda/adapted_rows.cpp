#include "inference/engine/cuda/adapted_rows.h"

#include <algorithm>
#include <bit>
#include <map>

namespace corral::engine::cuda {
namespace {

std::map<const DeviceAdapter*, std::vector<int>> rows_by_adapter(const Step& step) {
  std::map<const DeviceAdapter*, std::vector<int>> rows;
  int row = 0;
  for (const PrefixGroup& group : step.groups) {
    const auto* adapter = static_cast<const DeviceAdapter*>(group.adapter);
    for (const Segment& segment : group.segments) {
      const int end = row + static_cast<int>(segment.tokens.size());
      for (; adapter != nullptr && row < end; ++row) rows[adapter].push_back(row);
      row = end;
    }
  }
  return rows;
}

}  // namespace

void AdaptedRows::begin(const Step& step, Graphs::Key& key) {
  std::vector<int> rows;
  std::vector<AdapterBatch> batches;
  unsigned most_ranks = 0;
  roles_ = 0;
  for (const auto& [adapter, own] : rows_by_adapter(step)) {
    const auto count = static_cast<int>(own.size());
    for (int done = 0; done < count; done += kAdapterBatch) {
      batches.push_back({adapter->factors(), static_cast<int>(rows.size()) + done,
                         std::min(kAdapterBatch, count - done)});
    }
    rows.insert(rows.end(), own.begin(), own.end());
    roles_ |= adapter->roles();
    most_ranks = std::max<unsigned>(most_ranks, adapter->most_ranks());
  }
  if (is_empty()) return;

  // Sizes are rounded up so that there are few graphs, and nothing that those point to ever moves.
  static_assert(std::has_single_bit(unsigned{kStepTokens}) &&
                std::has_single_bit(unsigned{kMostStackedRanks}));
  batches.resize(std::bit_ceil(batches.size()));
  rows_.reserve(kStepTokens);
  batches_.reserve(kStepTokens);
  state_ = {.rows = rows_.upload(rows),
            .batches = batches_.upload(batches),
            .batch_count = static_cast<int>(batches.size()),
            .reduced = reduced_.reserve(std::size_t{kStepTokens} * kMostStackedRanks),
            .reduced_stride = static_cast<int>(std::bit_ceil(most_ranks))};
  key.insert(key.end(), {static_cast<int>(roles_), state_.batch_count, state_.reduced_stride});
}

void AdaptedRows::queue(int layer, Role role, const Matrix& matrix, const PackedRows& in,
                        void* sums) const {
  if (is_empty()) return;
  const int index = adapted_role_index(role);
  if ((roles_ >> index & 1) == 0) return;
  add_changes(state_, layer * kAdaptedRoles + index, in,
              {sums, matrix.outputs, matrix.weights.row_scales});
}

}  // namespace corral::engine::cuda
