// The weights of one layer on the GPU, or of the model around its layers.
#pragma once

#include "inference/engine/cuda/matrix.h"

namespace corral::engine::cuda {

class Weights {
 public:
  // `layer` may be kOuter.
  Weights(const Architecture& model, const TensorTable& table, int layer,
          const WeightSource& source, Quantization quantization);

  // Each is empty, with null pointers, if the model lacks it.
  [[nodiscard]] const Matrix& matrix(Role role) const { return by_role_.matrix(role); }
  [[nodiscard]] const float* vector(Role role) const { return by_role_.vector(role).values.data(); }
  [[nodiscard]] NormWeights norm(Role role) const {
    return {vector(role), by_role_.vector(role).bias.data(), norm_epsilon_};
  }

 private:
  struct Vector {
    DeviceArray<float> values, bias;
  };

  WeightsByRole<Vector, Matrix> by_role_;
  float norm_epsilon_;
};

}  // namespace corral::engine::cuda
