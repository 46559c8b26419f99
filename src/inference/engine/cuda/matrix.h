// Weights and activations in device memory, and their products.
#pragma once

#include <cstddef>

#include "inference/engine/cuda/blas.h"
#include "inference/engine/cuda/device.h"
#include "inference/engine/cuda/kernels.h"
#include "inference/engine/cuda/weight_source.h"

namespace corral::engine::cuda {

// The memory behind PackedRows.
class RowBuffer {
 public:
  // Loses the contents if it has to grow.
  PackedRows shape(Quantization quantization, int rows, int width);
  void zero();

 private:
  DeviceArray<std::byte> values_;
  DeviceArray<float> row_scales_;
  DeviceArray<Bfloat16> group_scales_;
};

// Where these take a `piece`, that many rows or values at a time are padded to kWidthMultiple, so
// that each piece starts aligned. With 0 only the whole is padded.

// Stacks the vectors in `parts`, with their offsets added. Empty if there are none.
DeviceArray<float> load_vector(const WeightSource& source, const TensorTable& parts, int piece = 0);

class Matrix {
 public:
  Matrix() = default;
  // Stacks `parts`, quantized as quantization_of says for `wanted`.
  Matrix(const WeightSource& source, const TensorTable& parts, const TensorTable& bias_parts,
         Quantization wanted, int piece = 0);

  // Rows for `tokens` tokens, of the kind that this matrix multiplies.
  PackedRows input(RowBuffer& buffer, int tokens) const;

  // The output that one of the parts' stacked rows became.
  [[nodiscard]] int place_of(int row) const;

  PackedRows weights;
  int stacked_rows = 0;
  int outputs = 0;  // with rows of zeros, up to a multiple of kWidthMultiple
  DeviceArray<float> bias;

 private:
  RowBuffer memory_;
  int piece_ = 0;
};

class Multiplier {
 public:
  // Takes now the memory that such a product needs.
  void reserve(const Matrix& matrix, int tokens);

  // The result lasts until the next call, and only while the scales of `in` are left alone.
  Product multiply(const Matrix& matrix, const PackedRows& in, int tokens);
  // Of the last product. If that was of FP8, they are really bfloat16.
  [[nodiscard]] float* sums() const { return sums_.data(); }

 private:
  Blas blas_;
  DeviceArray<float> sums_;
  RowBuffer slab_;  // a piece of an int8 matrix, as bfloat16
};

}  // namespace corral::engine::cuda
