#include "inference/engine/cuda/matrix.h"

#include <algorithm>

namespace corral::engine::cuda {
namespace {

constexpr int kRowsPerUpload = 512;
// The int8 kernel reads the weights again for every 32 tokens. With more than this, they are
// widened a slab at a time, for cuBLASLt.
constexpr int kMostInt8KernelTokens = 128;
constexpr int kSlabRows = 4096;

std::size_t value_bytes(Quantization quantization) {
  return quantization == Quantization::kNone ? sizeof(Bfloat16) : 1;
}

PackedRows rows_from(int first, PackedRows rows) {
  const std::size_t skipped = static_cast<std::size_t>(first) * rows.stride;
  rows.values = static_cast<std::byte*>(rows.values) + skipped * value_bytes(rows.quantization);
  if (rows.row_scales != nullptr) rows.row_scales += first;
  if (rows.group_scales != nullptr) rows.group_scales += skipped / kInt8Group;
  return rows;
}

int stacked_count(const TensorTable& parts) {
  int count = 0;
  for (const TensorSpec& part : parts) count += part.is_vector ? part.cols : part.rows;
  return count;
}

// Where the rows or values of some parts go in their stack.
class Stacking {
 public:
  Stacking(int count, int piece) : count_(count), piece_(piece > 0 ? piece : std::max(count, 1)) {}

  [[nodiscard]] int size() const { return place_of(count_); }
  [[nodiscard]] int place_of(int index) const {
    return index / piece_ * round_up(piece_, kWidthMultiple) + index % piece_;
  }
  [[nodiscard]] int left_in_piece(int index) const { return piece_ - index % piece_; }

 private:
  int count_;
  int piece_;
};

}  // namespace

PackedRows RowBuffer::shape(Quantization quantization, int rows, int width) {
  PackedRows packed{quantization, width, round_up(width, kWidthMultiple)};
  const std::size_t size = static_cast<std::size_t>(rows) * packed.stride;
  packed.values = values_.reserve(size * value_bytes(quantization));
  if (quantization == Quantization::kFp8) packed.row_scales = row_scales_.reserve(rows);
  if (quantization == Quantization::kInt8)
    packed.group_scales = group_scales_.reserve(size / kInt8Group);
  return packed;
}

void RowBuffer::zero() {
  values_.zero();
  row_scales_.zero();
  group_scales_.zero();
}

DeviceArray<float> load_vector(const WeightSource& source, const TensorTable& parts, int piece) {
  if (parts.empty()) return {};
  const Stacking stacking(stacked_count(parts), piece);
  std::vector<float> values(stacking.size());
  DeviceArray<float> stacked(values.size());
  int index = 0;
  for (const TensorSpec& part : parts) {
    source.fill_floats(part, 0, 1, stacked.data());
    for (const float value : copy_to_host(stacked.data(), part.size())) {
      values[stacking.place_of(index++)] = value + part.offset;
    }
  }
  copy_to_device<float>(values, stacked.data());
  return stacked;
}

Matrix::Matrix(const WeightSource& source, const TensorTable& parts, const TensorTable& bias_parts,
               Quantization wanted, int piece)
    : stacked_rows(stacked_count(parts)),
      bias(load_vector(source, bias_parts, piece)),
      piece_(piece) {
  const Stacking stacking(stacked_rows, piece);
  outputs = stacking.size();
  weights = memory_.shape(quantization_of(parts.front(), wanted), outputs, parts.front().cols);
  memory_.zero();
  DeviceArray<float> staged;
  int filled = 0;
  for (const TensorSpec& part : parts) {
    for (int first = 0; first < part.rows;) {
      const int rows =
          std::min({kRowsPerUpload, part.rows - first, stacking.left_in_piece(filled)});
      const PackedRows to = rows_from(stacking.place_of(filled), weights);
      if (to.quantization == Quantization::kInt8) {
        source.fill_int8(part, first, rows, static_cast<std::int8_t*>(to.values), to.group_scales);
      } else {
        staged.reserve(static_cast<std::size_t>(rows) * part.cols);
        source.fill_floats(part, first, rows, staged.data());
        pack_floats(staged.data(), part.cols, rows, to);
      }
      first += rows;
      filled += rows;
    }
  }
}

int Matrix::place_of(int row) const { return Stacking(stacked_rows, piece_).place_of(row); }

PackedRows Matrix::input(RowBuffer& buffer, int tokens) const {
  const bool is_fp8 = weights.quantization == Quantization::kFp8;
  return buffer.shape(is_fp8 ? Quantization::kFp8 : Quantization::kNone, tokens, weights.width);
}

void Multiplier::reserve(const Matrix& matrix, int tokens) {
  sums_.reserve(static_cast<std::size_t>(tokens) * matrix.outputs);
  if (matrix.weights.quantization != Quantization::kInt8) return;
  slab_.shape(Quantization::kNone, std::min(kSlabRows, matrix.outputs), matrix.weights.width);
}

Product Multiplier::multiply(const Matrix& matrix, const PackedRows& in, int tokens) {
  reserve(matrix, tokens);
  const PackedRows& weights = matrix.weights;
  if (weights.quantization != Quantization::kInt8) {
    blas_.multiply(weights, matrix.outputs, in, tokens, sums_.data(), matrix.outputs);
  } else if (tokens <= kMostInt8KernelTokens) {
    multiply_int8(weights, matrix.outputs, in, tokens, sums_.data());
  } else {
    for (int first = 0; first < matrix.outputs; first += kSlabRows) {
      const int rows = std::min(kSlabRows, matrix.outputs - first);
      const PackedRows slab = slab_.shape(Quantization::kNone, rows, weights.width);
      widen_int8(rows_from(first, weights), rows, slab);
      blas_.multiply(slab, rows, in, tokens, sums_.data() + first, matrix.outputs);
    }
  }
  return {sums_.data(), matrix.outputs, in.row_scales, weights.row_scales, matrix.bias.data()};
}

}  // namespace corral::engine::cuda
