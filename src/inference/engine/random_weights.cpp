#include "inference/engine/random_weights.h"

#include <functional>

namespace corral::engine {
namespace {

// From -127 to 127.
int noise(const TensorSpec& tensor, std::size_t index) {
  const std::size_t mixed = (std::hash<std::string>()(tensor.name) + index) * 0x9e3779b97f4a7c15;
  return static_cast<int>(((mixed ^ (mixed >> 29)) * 0xbf58476d1ce4e5b9 >> 32) % 255) - 127;
}

Bfloat16 scale_at(const TensorSpec& tensor, std::size_t index) {
  const auto wobble = static_cast<float>(noise(tensor, ~(index / kInt8Group)));
  return to_bfloat16((1 + wobble / 256) / 512);
}

// A recurrent state decays slowly, so that a wrong one still shows many tokens later.
float mean_of(const TensorSpec& vector) {
  if (vector.role == Role::kLogDecay) return -4;
  return vector.role == Role::kConvolution ? 0 : 1 - vector.offset;
}

}  // namespace

void RandomWeights::read_floats(const TensorSpec& tensor, int first_row,
                                std::span<float> values) const {
  std::size_t index = static_cast<std::size_t>(first_row) * tensor.cols;
  for (float& value : values) {
    value = static_cast<float>(noise(tensor, index)) * from_bfloat16(scale_at(tensor, index));
    if (tensor.is_vector && !tensor.is_bias) value += mean_of(tensor);
    ++index;
  }
}

void RandomWeights::read_int8(const TensorSpec& tensor, int first_row,
                              std::span<std::int8_t> values, std::span<Bfloat16> scales) const {
  const std::size_t first = static_cast<std::size_t>(first_row) * tensor.cols;
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<std::int8_t>(noise(tensor, first + i));
    scales[i / kInt8Group] = scale_at(tensor, first + i);
  }
}

}  // namespace corral::engine
