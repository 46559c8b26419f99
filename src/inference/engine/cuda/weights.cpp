#include "inference/engine/cuda/weights.h"

namespace corral::engine::cuda {
namespace {

// Kernels read a gate and what it gates side by side, and each expert by itself. A checkpoint may
// hold several such pieces as one tensor.
int piece_of(const Architecture& model, const TensorSpec& matrix) {
  if (matrix.role == Role::kMlpIn) return model.layers[matrix.layer].mlp_width;
  if (matrix.role == Role::kExpertsIn) return model.experts.width;
  return matrix.role == Role::kExpertsOut ? model.hidden : 0;
}

}  // namespace

Weights::Weights(const Architecture& model, const TensorTable& table, int layer,
                 const WeightSource& source, Quantization quantization)
    : by_role_(
          table, layer,
          [&](const TensorTable& parts, const TensorTable& bias) {
            return Vector{load_vector(source, parts), load_vector(source, bias)};
          },
          [&](const TensorTable& parts, const TensorTable& bias) {
            return Matrix(source, parts, bias, quantization, piece_of(model, parts.front()));
          }),
      norm_epsilon_(model.norm_epsilon) {}

}  // namespace corral::engine::cuda
