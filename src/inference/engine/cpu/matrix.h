// A weight matrix, repacked into the kernels' panels, and its products.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "inference/engine/cpu/kernels.h"
#include "inference/engine/cpu/low_rank.h"
#include "inference/engine/cpu/memory.h"
#include "inference/engine/cpu/thread_pool.h"
#include "inference/engine/tensors.h"

namespace corral::engine::cpu {

// Consecutive rows of a step that have one adapter.
struct AdapterRows {
  const CpuAdapter* adapter = nullptr;
  int first_row = 0;
  int rows = 0;
};

// What every operation of one back end works with.
struct Machine {
  explicit Machine(int threads) : pool(threads) {}

  // Runs `body` for each row: on this thread alone if they are too few to be worth sharing out.
  void for_rows(int rows, const std::function<void(int row)>& body);

  const Kernels kernels = best_kernels();
  ThreadPool pool;
  Rows<std::byte> quantized_input;
  std::vector<AdapterRows> adapters;  // of the step in progress
  Rows<float> reduced_input;          // by each row's adapter
};

// Consecutive rows of input that are multiplied by one block of a matrix.
struct BlockRows {
  int block = 0;
  int first_row = 0;
  int rows = 0;
};

class Matrix {
 public:
  Matrix() = default;
  // The rows of `parts`, stacked; in int8 if asked and they are quantizable. `bias` may be empty.
  // With several `blocks`, as for experts, each is a matrix of its own, made of as many parts.
  Matrix(Machine& machine, const WeightReader& reader, const TensorTable& parts,
         std::vector<float> bias, bool int8, int blocks = 1);

  // out[row] = this x in[row] + bias, as the row's adapter changes it. Resizes `out`.
  void multiply(Machine& machine, const Rows<float>& in, Rows<float>& out) const;
  // The same with each row's own block. A block that has no rows is not read.
  void multiply(Machine& machine, std::span<const BlockRows> batches, const Rows<float>& in,
                Rows<float>& out) const;
  // Adds a multiple of one of the matrix's rows to `sum`: an embedding's look-up.
  void add_row(int row, float factor, float* sum) const;

 private:
  struct ChangedRows {
    const LowRank* change;
    int first_row;
    int rows;
  };

  [[nodiscard]] std::byte* panel(int index) const { return panels_.data() + index * panel_bytes_; }
  [[nodiscard]] int groups() const { return inputs_ / kInt8Group; }
  void pack_floats(const WeightReader& reader, const TensorSpec& part, int from, int count, int to);
  void pack_int8(const WeightReader& reader, const TensorSpec& part, int from, int count, int to);
  [[nodiscard]] int block_panels() const { return divide_up(outputs_, tile_); }
  std::vector<ChangedRows> reduce_inputs(Machine& machine, const Rows<float>& in) const;
  void multiply_panel(const Machine& machine, int index, const Rows<float>& in, BlockRows batch,
                      Rows<float>& out) const;

  int layer_ = kOuter;
  Role role_ = Role::kEmbedding;
  int outputs_ = 0;  // of one block
  int inputs_ = 0;
  int tile_ = 0;
  Int8Layout layout_;
  bool is_int8_ = false;
  std::size_t panel_bytes_ = 0;
  Region panels_;
  std::vector<float> bias_;
};

}  // namespace corral::engine::cpu
