#include "inference/engine/cpu/low_rank.h"

#include <type_traits>

namespace corral::engine::cpu {

LowRank::LowRank(const Kernels& kernels, std::span<const LowRankChange* const> changes,
                 bool compact)
    : tile_(kernels.tile),
      compact_(compact),
      inputs_(changes.front()->inputs),
      row_length_(round_up(inputs_, tile_)) {
  for (const LowRankChange* change : changes) {
    const int first_panel = change->first_output / tile_;
    const int end_panel = divide_up(change->first_output + change->outputs, tile_);
    parts_.push_back({rank_, change->rank, first_panel, end_panel - first_panel});
    rank_ += change->rank;
  }
  std::size_t size = rank_ * row_length_;
  for (Part& part : parts_) {
    part.offset = size;
    size += static_cast<std::size_t>(part.panels) * part.rank * tile_;
  }
  memory_ = Region(size * (compact ? sizeof(Bfloat16) : sizeof(float)), false);
  for (std::size_t i = 0; i < changes.size(); ++i) {
    (this->*(compact ? &LowRank::pack<Bfloat16> : &LowRank::pack<float>))(*changes[i], parts_[i]);
  }
}

template <typename T>
void LowRank::pack(const LowRankChange& change, const Part& part) {
  const std::size_t rank = change.rank;
  std::vector<float> a(rank * change.inputs);
  std::vector<float> b(rank * change.outputs);
  change.read(a, b);
  const int tile = tile_;
  T* const values = reinterpret_cast<T*>(memory_.data());
  const auto put = [&](std::size_t tile_start, int column, float value) {
    if constexpr (std::is_same_v<T, float>) {
      values[tile_start + column] = value;
    } else {
      values[tile_start + bfloat16_slot(column, tile)] = to_bfloat16(value);
    }
  };
  const float* from = a.data();
  for (std::size_t k = 0; k < rank; ++k) {
    const std::size_t row = (part.first_rank + k) * row_length_;
    for (int start = 0; start < change.inputs; start += tile) {
      const int count = std::min(tile, change.inputs - start);
      for (int column = 0; column < count; ++column) put(row + start, column, *from++);
    }
  }
  from = b.data();
  for (int output = change.first_output; output < change.first_output + change.outputs; ++output) {
    const std::size_t panel = part.offset + (output / tile - part.first_panel) * rank * tile;
    for (std::size_t k = 0; k < rank; ++k) put(panel + k * tile, output % tile, *from++);
  }
}

void LowRank::reduce(const Kernels& kernels, const Rows<float>& in, int first_row, int rows,
                     int first, int count, Rows<float>& reduced) const {
  (compact_ ? kernels.dots_bfloat16 : kernels.dots_float)({.in = in[first_row],
                                                           .in_stride = in.stride(),
                                                           .rows = rows,
                                                           .depth = inputs_,
                                                           .others = element(first * row_length_),
                                                           .count = count,
                                                           .out = reduced[first_row] + first,
                                                           .out_stride = reduced.stride()});
}

void LowRank::add_to_panel(const Kernels& kernels, int panel, const Rows<float>& reduced,
                           int first_row, int rows, Rows<float>& out) const {
  for (const Part& part : parts_) {
    const std::ptrdiff_t own_panel = panel - part.first_panel;
    if (own_panel < 0 || own_panel >= part.panels) continue;
    (compact_ ? kernels.multiply_bfloat16 : kernels.multiply_float)(
        {.in = reduced[first_row] + part.first_rank,
         .in_stride = reduced.stride(),
         .rows = rows,
         .depth = part.rank,
         .panel = element(part.offset + own_panel * part.rank * tile_),
         .out = out[first_row] + std::ptrdiff_t{panel} * tile_,
         .out_stride = out.stride(),
         .accumulate = true});
  }
}

CpuAdapter::CpuAdapter(const Kernels& kernels, std::span<const LowRankChange> changes,
                       bool compact) {
  std::map<std::pair<int, Role>, std::vector<const LowRankChange*>> by_matrix;
  for (const LowRankChange& change : changes)
    by_matrix[{change.layer, change.role}].push_back(&change);
  for (const auto& [matrix, own] : by_matrix) matrices_.try_emplace(matrix, kernels, own, compact);
}

const LowRank* CpuAdapter::find(int layer, Role role) const {
  const auto found = matrices_.find({layer, role});
  return found == matrices_.end() ? nullptr : &found->second;
}

}  // namespace corral::engine::cpu
