#include "inference/engine/cpu/matrix.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace corral::engine::cpu {
namespace {

constexpr int kRowsPerTask = 16;
constexpr int kRowsPerRead = 128;
// These rows of input stay in the cache while a task's panels pass over them.
constexpr int kRowsPerPass = 72;
// Few rows wait for memory, whose reading starts slowly in each task.
constexpr int kFewRows = 32;
constexpr int kLeastBytesPerTask = 1 << 19;

}  // namespace

void Machine::for_rows(int rows, const std::function<void(int row)>& body) {
  const int each = std::clamp(divide_up(rows, pool.size()), 4, kRowsPerTask);
  pool.run(divide_up(rows, each), [&](int task, int) {
    const int end = std::min(rows, (task + 1) * each);
    for (int row = task * each; row < end; ++row) body(row);
  });
}

Matrix::Matrix(Machine& machine, const WeightReader& reader, const TensorTable& parts,
               std::vector<float> bias, bool int8, int blocks)
    : layer_(parts.front().layer),
      role_(parts.front().role),
      inputs_(parts.front().cols),
      tile_(machine.kernels.tile),
      layout_(machine.kernels.int8_layout),
      is_int8_(int8 && parts.front().quantizable),
      panel_bytes_(is_int8_ ? groups() * layout_.group_bytes() : sizeof(float) * inputs_ * tile_),
      bias_(std::move(bias)) {
  const std::size_t block_parts = parts.size() / blocks;
  for (const TensorSpec& part : std::span(parts).first(block_parts)) outputs_ += part.rows;
  panels_ = Region(panel_bytes_ * block_panels() * blocks, true);
  int stacked = 0;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const TensorSpec& part = parts[index];
    if (index % block_parts == 0) stacked = round_up(stacked, tile_);
    machine.pool.run(divide_up(part.rows, kRowsPerRead), [&](int task, int) {
      const int from = task * kRowsPerRead;
      const int count = std::min(kRowsPerRead, part.rows - from);
      (this->*(is_int8_ ? &Matrix::pack_int8 : &Matrix::pack_floats))(reader, part, from, count,
                                                                      stacked + from);
    });
    stacked += part.rows;
  }
}

void Matrix::pack_floats(const WeightReader& reader, const TensorSpec& part, int from, int count,
                         int to) {
  std::vector<float> values(static_cast<std::size_t>(count) * inputs_);
  reader.read_floats(part, from, values);
  const float* value = values.data();
  for (int row = to; row < to + count; ++row) {
    float* column = reinterpret_cast<float*>(panel(row / tile_)) + row % tile_;
    for (int input = 0; input < inputs_; ++input, column += tile_) *column = *value++;
  }
}

void Matrix::pack_int8(const WeightReader& reader, const TensorSpec& part, int from, int count,
                       int to) {
  std::vector<std::int8_t> values(static_cast<std::size_t>(count) * inputs_);
  std::vector<Bfloat16> scales(values.size() / kInt8Group);
  reader.read_int8(part, from, values, scales);
  const std::int8_t* value = values.data();
  const Bfloat16* scale = scales.data();
  const Int8Layout layout = layout_;
  for (std::int8_t& weight : values) weight = static_cast<std::int8_t>(weight + layout.offset);
  const int together = layout.inputs_together;
  const std::ptrdiff_t step = layout.slot(together, 0);
  for (int row = to; row < to + count; ++row) {
    const int column = row % layout.tile;
    std::byte* group = panel(row / layout.tile);
    for (int start = 0; start < inputs_; start += kInt8Group, group += layout.group_bytes()) {
      std::byte* slot = group + std::ptrdiff_t{column} * together;
      for (int input = 0; input < kInt8Group; input += together, value += together, slot += step) {
        // With a constant size, each is one move.
        if (together == 4) {
          std::memcpy(slot, value, 4);
        } else {
          std::memcpy(slot, value, 2);
        }
      }
      reinterpret_cast<Bfloat16*>(group + layout.first_scale())[column] = *scale++;
    }
  }
}

void Matrix::add_row(int row, float factor, float* sum) const {
  const int column = row % tile_;
  const std::byte* group = panel(row / tile_);
  if (!is_int8_) {
    const float* value = reinterpret_cast<const float*>(group) + column;
    for (int input = 0; input < inputs_; ++input, value += tile_) sum[input] += factor * *value;
    return;
  }
  for (int start = 0; start < inputs_; start += kInt8Group, group += layout_.group_bytes()) {
    const auto* values = reinterpret_cast<const std::uint8_t*>(group);
    const auto* scales = reinterpret_cast<const Bfloat16*>(group + layout_.first_scale());
    const float scale = factor * from_bfloat16(scales[column]);
    for (int input = 0; input < kInt8Group; ++input) {
      const auto weight =
          static_cast<std::int8_t>(values[layout_.slot(input, column)] - layout_.offset);
      sum[start + input] += scale * static_cast<float>(weight);
    }
  }
}

void Matrix::multiply(Machine& machine, const Rows<float>& in, Rows<float>& out) const {
  const BlockRows all{.rows = in.count()};
  multiply(machine, {&all, 1}, in, out);
}

void Matrix::multiply(Machine& machine, std::span<const BlockRows> batches, const Rows<float>& in,
                      Rows<float>& out) const {
  const int rows = in.count();
  out.resize(rows, outputs_);
  if (is_int8_) {
    machine.quantized_input.resize(rows, (groups() + 1) * kQuantizedGroupBytes);
    machine.for_rows(rows, [&](int row) {
      machine.kernels.quantize(in[row], inputs_, machine.quantized_input[row]);
    });
  }
  const std::vector<ChangedRows> changed = reduce_inputs(machine, in);
  // Several tasks for each thread, so that a thread that is descheduled delays little.
  const int panels = block_panels();
  const auto count = static_cast<int>(batches.size());
  const int threads = machine.pool.size();
  const int least = rows > kFewRows
                        ? 1
                        : std::min(divide_up(count * panels, threads),
                                   divide_up(kLeastBytesPerTask, static_cast<int>(panel_bytes_)));
  const int panels_per_task = std::max({1, least, std::min(count * panels / (8 * threads), 32)});
  const int tasks_per_batch = divide_up(panels, panels_per_task);
  machine.pool.run(count * tasks_per_batch, [&](int task, int) {
    const BlockRows& batch = batches[task / tasks_per_batch];
    const int begin = task % tasks_per_batch * panels_per_task;
    const int end = std::min(panels, begin + panels_per_task);
    for (int row = 0; row < batch.rows; row += kRowsPerPass) {
      const BlockRows pass{batch.block, batch.first_row + row,
                           std::min(kRowsPerPass, batch.rows - row)};
      for (int index = begin; index < end; ++index) {
        multiply_panel(machine, index, in, pass, out);
        for (const auto& [change, first_row, changed_rows] : changed) {
          const int from = std::max(first_row, pass.first_row);
          const int to = std::min(first_row + changed_rows, pass.first_row + pass.rows);
          if (from >= to) continue;
          change->add_to_panel(machine.kernels, index, machine.reduced_input, from, to - from, out);
        }
      }
    }
  });
}

std::vector<Matrix::ChangedRows> Matrix::reduce_inputs(Machine& machine,
                                                       const Rows<float>& in) const {
  constexpr int kRanksPerTask = 8;
  struct Piece {
    ChangedRows of;
    int first_rank;
  };
  std::vector<ChangedRows> changed;
  std::vector<Piece> pieces;
  int widest = 0;
  for (const auto& [adapter, first_row, rows] : machine.adapters) {
    const LowRank* change = adapter->find(layer_, role_);
    if (change == nullptr) continue;
    changed.push_back({change, first_row, rows});
    widest = std::max(widest, change->rank());
    for (int row = 0; row < rows; row += kRowsPerTask) {
      for (int rank = 0; rank < change->rank(); rank += kRanksPerTask)
        pieces.push_back({{change, first_row + row, std::min(kRowsPerTask, rows - row)}, rank});
    }
  }
  if (changed.empty()) return changed;
  machine.reduced_input.resize(in.count(), widest);
  machine.pool.run(static_cast<int>(pieces.size()), [&](int task, int) {
    const auto& [of, first] = pieces[task];
    of.change->reduce(machine.kernels, in, of.first_row, of.rows, first,
                      std::min(kRanksPerTask, of.change->rank() - first), machine.reduced_input);
  });
  return changed;
}

void Matrix::multiply_panel(const Machine& machine, int index, const Rows<float>& in,
                            BlockRows batch, Rows<float>& out) const {
  const auto [block, first_row, rows] = batch;
  const int first = index * tile_;
  const std::byte* weights = panel(block * block_panels() + index);
  if (is_int8_) {
    machine.kernels.multiply_int8({.in = machine.quantized_input[first_row],
                                   .in_stride = machine.quantized_input.stride(),
                                   .rows = rows,
                                   .groups = groups(),
                                   .panel = weights,
                                   .out = out[first_row] + first,
                                   .out_stride = out.stride()});
  } else {
    machine.kernels.multiply_float({.in = in[first_row],
                                    .in_stride = in.stride(),
                                    .rows = rows,
                                    .depth = inputs_,
                                    .panel = weights,
                                    .out = out[first_row] + first,
                                    .out_stride = out.stride()});
  }
  if (bias_.empty()) return;
  const int end = std::min(first + tile_, outputs_);
  for (int row = first_row; row < first_row + rows; ++row) {
    for (int output = first; output < end; ++output) out[row][output] += bias_[output];
  }
}

}  // namespace corral::engine::cpu
