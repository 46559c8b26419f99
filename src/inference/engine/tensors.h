// An architecture as a table of tensors. The loader, the quantizer, the parameter count and every
// back end walk this one table.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "inference/engine/architecture.h"
#include "inference/engine/bfloat16.h"

namespace corral::engine {

// Weights that share one int8 scale: consecutive columns of one row.
inline constexpr int kInt8Group = 32;

// The layer of the tensors that belong to none.
inline constexpr int kOuter = -1;

// A matrix is [outputs][inputs]; a vector is one row.
struct TensorSpec {
  std::string name;  // as transformers saves it
  Role role = Role::kEmbedding;
  int layer = kOuter;
  bool is_bias = false;
  bool is_vector = false;
  int rows = 0;
  int cols = 0;
  bool quantizable = false;
  bool transposed = false;  // transformers saves it as [inputs][outputs]
  int taps = 0;             // of a convolution, which is saved as [cols / taps][1][taps]
  bool is_buffer = false;   // transformers does not count it as a parameter
  float offset = 0;         // is added to each stored value before it is used

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(rows) * cols; }
};

using TensorTable = std::vector<TensorSpec>;

TensorTable tensor_table(const Architecture& architecture);

std::uint64_t count_parameters(const TensorTable& table);

// The tensors that make up one weight or bias; none if the architecture lacks it.
TensorTable select(const TensorTable& table, Role role, int layer, bool bias);

// The weights of one layer, or of the model around its layers, in a back end's own types. Each
// role has a vector or a matrix, with its bias. One that the architecture lacks is empty.
template <typename Vector, typename Matrix>
class WeightsByRole {
 public:
  // The two functions take the tensors of a weight and those of its bias.
  WeightsByRole(const TensorTable& table, int layer, const auto& load_vector,
                const auto& load_matrix) {
    for (const TensorSpec& tensor : table) {
      if (tensor.layer != layer || has(tensor.role)) continue;
      const TensorTable weight = select(table, tensor.role, layer, false);
      const TensorTable bias = select(table, tensor.role, layer, true);
      if (tensor.is_vector) {
        vectors_.emplace(tensor.role, load_vector(weight, bias));
      } else {
        matrices_.emplace(tensor.role, load_matrix(weight, bias));
      }
    }
  }

  [[nodiscard]] bool has(Role role) const {
    return vectors_.contains(role) || matrices_.contains(role);
  }
  [[nodiscard]] const Vector& vector(Role role) const { return find(vectors_, role); }
  [[nodiscard]] const Matrix& matrix(Role role) const { return find(matrices_, role); }

 private:
  template <typename T>
  static const T& find(const std::map<Role, T>& weights, Role role) {
    static const T kAbsent{};
    const auto found = weights.find(role);
    return found == weights.end() ? kAbsent : found->second;
  }

  std::map<Role, Vector> vectors_;
  std::map<Role, Matrix> matrices_;
};

// Where a back end gets its weights. Thread-safe. Both reads fill `values` with whole rows from
// `first_row` on, whatever the stored type is, and throw on a value that is not finite.
class WeightReader {
 public:
  virtual ~WeightReader() = default;
  virtual void read_floats(const TensorSpec& tensor, int first_row,
                           std::span<float> values) const = 0;
  // For a quantizable tensor. A weight is its value times its group's scale.
  virtual void read_int8(const TensorSpec& tensor, int first_row, std::span<std::int8_t> values,
                         std::span<Bfloat16> scales) const = 0;
};

// All of `parts`, one after another, with their offsets added.
std::vector<float> read_stacked(const WeightReader& reader, const TensorTable& parts);

}  // namespace corral::engine
