#include "inference/engine/cuda/experts.h"

#include <algorithm>

namespace corral::engine::cuda {

Experts::Experts(const Architecture& model) : activation_(model.activation) {
  const ExpertsSpec& spec = model.experts;
  const std::size_t visits = std::size_t{kStepTokens} * spec.chosen;
  routing_ = {.spec = spec,
              .routes = routes_.reserve(visits),
              .visits = visits_.reserve(visits),
              .batches = batches_.reserve(visits)};
  activated_ = activated_values_.shape(Quantization::kNone, static_cast<int>(visits), spec.width);
  const int stride = round_up(model.hidden, kWidthMultiple);
  sums_.reserve(visits * std::max(2 * activated_.stride, stride));
  mixed_ = {mixed_values_.reserve(std::size_t{kStepTokens} * stride), model.hidden, stride};
}

void Experts::route(const Weights& weights, const Product& logits, int rows) {
  routing_.rows = rows;
  route_rows(logits, weights.vector(Role::kChoiceBias), weights.vector(Role::kExpertScales),
             routing_);
}

void Experts::multiply(const Weights& weights, const PackedRows& in) {
  const int inner = 2 * activated_.stride;
  multiply_experts(weights.matrix(Role::kExpertsIn).weights, inner, in, routing_.spec.chosen,
                   routing_, sums_.data());
  activate_halves({sums_.data(), inner}, routing_.visit_count(), activation_, activated_);
  multiply_experts(weights.matrix(Role::kExpertsOut).weights, mixed_.stride, activated_, 1,
                   routing_, sums_.data());
}

Product Experts::mix(const Weights& weights, const DenseBranch& dense) {
  mix_experts(sums_.data(), routing_, weights.norm(Role::kExpertsOutNorm), dense, mixed_);
  return {mixed_.values, mixed_.stride};
}

}  // namespace corral::engine::cuda
