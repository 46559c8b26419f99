#include "inference/engine/cpu/weights.h"

namespace corral::engine::cpu {

Weights::Weights(Machine& machine, const Architecture& model, const WeightReader& reader,
                 const TensorTable& table, int layer, bool int8)
    : WeightsByRole(
          table, layer,
          [&](const TensorTable& weight, const TensorTable& bias) {
            return Vector{read_stacked(reader, weight), read_stacked(reader, bias)};
          },
          [&](const TensorTable& weight, const TensorTable& bias) {
            const Role role = weight.front().role;
            const bool of_experts = role == Role::kExpertsIn || role == Role::kExpertsOut;
            return Matrix(machine, reader, weight, read_stacked(reader, bias), int8,
                          of_experts ? model.experts.count : 1);
          }),
      epsilon_(model.norm_epsilon) {}

void Weights::normalize(const Kernels& kernels, const Vector& norm, const float* in, int size,
                        float* out) const {
  const auto width = static_cast<int>(norm.weight.size());
  for (int start = 0; start < size; start += width) {
    kernels.normalize(in + start, width, norm.weight.data(),
                      norm.bias.empty() ? nullptr : norm.bias.data(), epsilon_, out + start);
  }
}

void Weights::normalize(const Kernels& kernels, Role norm, std::span<float> values) const {
  if (!has(norm)) return;
  normalize(kernels, vector(norm), values.data(), static_cast<int>(values.size()), values.data());
}

const Rows<float>& Weights::normalized(Machine& machine, Role norm, const Rows<float>& in,
                                       Rows<float>& out) const {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): rows are kept from step to step
  if (!has(norm)) return in;
  out.resize(in.count(), in.width());
  machine.for_rows(in.count(), [&, &weights = vector(norm)](int row) {
    normalize(machine.kernels, weights, in[row], in.width(), out[row]);
  });
  return out;
}

}  // namespace corral::engine::cpu
