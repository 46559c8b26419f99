// What the readers of packed layouts share.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/error.h"
#include "inference/checkpoint/packed/packed.h"

namespace corral::checkpoint::packed {

constexpr std::uint64_t pieces(std::uint64_t size, std::uint64_t piece_size) {
  return (size + piece_size - 1) / piece_size;
}

// The stored tensors of one matrix, by their names within its module: "qweight", "weight_scale".
class Parts {
 public:
  Parts(const engine::TensorSpec& matrix, StoredTensors& stored);

  // Null if there is no such part.
  [[nodiscard]] const StoredTensor* find(const std::string& part) const;
  // These refuse a part that is absent. The last three also check its type and its shape or size.
  [[nodiscard]] const StoredTensor& at(const std::string& part) const;
  StoredTensor take(const std::string& part);
  StoredTensor take(const std::string& part, Dtype dtype, const Shape& shape);
  StoredTensor take_floats(const std::string& part, const Shape& shape);
  float take_number(const std::string& part);

  // A part's size along one of its two dimensions.
  [[nodiscard]] std::uint64_t side(const std::string& part, int dimension) const;
  [[nodiscard]] Error misfit(const StoredTensor& part) const;

  const std::uint64_t rows;
  const std::uint64_t cols;

 private:
  std::string module_;
  StoredTensors& stored_;
};

// `count` elements from `first` on, as they are stored. T is as wide as the tensor's type.
template <typename T>
std::vector<T> read_raw(const StoredTensor& tensor, std::uint64_t first, std::size_t count) {
  std::vector<T> values(count);
  tensor.read_bytes(first, std::as_writable_bytes(std::span(values)));
  return values;
}

std::vector<float> read_widened(const StoredTensor& tensor, std::uint64_t first, std::size_t count);

// One for each layout.
PackedMatrix claim_awq(Parts& parts, const SourceQuantization& settings);
PackedMatrix claim_gptq(Parts& parts, const SourceQuantization& settings);
PackedMatrix claim_pack_quantized(Parts& parts);
PackedMatrix claim_compressed_nvfp4(Parts& parts);
PackedMatrix claim_modelopt_nvfp4(Parts& parts);
PackedMatrix claim_bitsandbytes(Parts& parts, const std::string& state_part);

}  // namespace corral::checkpoint::packed
