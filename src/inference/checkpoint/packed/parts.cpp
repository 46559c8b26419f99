#include "inference/checkpoint/packed/parts.h"

#include <utility>

#include "base/text.h"

namespace corral::checkpoint::packed {

Parts::Parts(const engine::TensorSpec& matrix, StoredTensors& stored)
    : rows(matrix.rows),
      cols(matrix.cols),
      module_(matrix.name.substr(0, matrix.name.rfind('.') + 1)),
      stored_(stored) {}

const StoredTensor* Parts::find(const std::string& part) const {
  const auto found = find_stored(stored_, module_ + part);
  return found == stored_.end() ? nullptr : &found->second;
}

const StoredTensor& Parts::at(const std::string& part) const {
  if (const StoredTensor* found = find(part)) return *found;
  throw invalid(
      concat("The checkpoint lacks the tensor ", module_, part, ", which packed weights need."));
}

StoredTensor Parts::take(const std::string& part) {
  StoredTensor tensor = at(part);
  if (!tensor.dtype) throw misfit(tensor);
  stored_.erase(find_stored(stored_, module_ + part));
  return tensor;
}

StoredTensor Parts::take(const std::string& part, Dtype dtype, const Shape& shape) {
  StoredTensor tensor = take(part);
  if (tensor.dtype != dtype || tensor.shape != shape) throw misfit(tensor);
  return tensor;
}

StoredTensor Parts::take_floats(const std::string& part, const Shape& shape) {
  StoredTensor tensor = take(part);
  if (!is_wide_float(tensor.dtype) || tensor.shape != shape) throw misfit(tensor);
  return tensor;
}

float Parts::take_number(const std::string& part) {
  return read_widened(take_floats(part, Shape(at(part).shape.size(), 1)), 0, 1).front();
}

std::uint64_t Parts::side(const std::string& part, int dimension) const {
  const StoredTensor& tensor = at(part);
  if (tensor.shape.size() != 2 || element_count(tensor.shape) == 0) throw misfit(tensor);
  return tensor.shape[dimension];
}

Error Parts::misfit(const StoredTensor& part) const {
  return invalid(concat("The tensor ", excerpt(part.name), " has the type ", part.dtype_name,
                        " and the shape ", to_string(part.shape), ", which do not fit the packed ",
                        to_string({rows, cols}), " matrix that config.json describes."));
}

std::vector<float> read_widened(const StoredTensor& tensor, std::uint64_t first,
                                std::size_t count) {
  std::vector<float> values(count);
  tensor.read_floats(first, values);
  return values;
}

}  // namespace corral::checkpoint::packed
