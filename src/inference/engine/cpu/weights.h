// The weights of one layer, or of the model around its layers, ready for the kernels.
#pragma once

#include <span>
#include <vector>

#include "inference/engine/cpu/matrix.h"

namespace corral::engine::cpu {

struct Vector {
  std::vector<float> weight, bias;
};

class Weights : public WeightsByRole<Vector, Matrix> {
 public:
  Weights(Machine& machine, const Architecture& model, const WeightReader& reader,
          const TensorTable& table, int layer, bool int8);

  // Applies a norm to each piece of `values` that is as wide as it. One that is absent does
  // nothing.
  void normalize(const Kernels& kernels, Role norm, std::span<float> values) const;
  // The same for every row. Returns `out`, which may be `in`; or `in`, if the norm is absent.
  const Rows<float>& normalized(Machine& machine, Role norm, const Rows<float>& in,
                                Rows<float>& out) const;

 private:
  void normalize(const Kernels& kernels, const Vector& norm, const float* in, int size,
                 float* out) const;

  float epsilon_;
};

}  // namespace corral::engine::cpu
