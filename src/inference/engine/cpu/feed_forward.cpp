#include "inference/engine/cpu/feed_forward.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace corral::engine::cpu {

void FeedForward::activate(Machine& machine, int width) {
  const auto curve = machine.kernels.activation(model_.activation);
  machine.for_rows(inner_.count(), [&](int row) {
    curve(inner_[row], model_.gated_mlp ? inner_[row] + width : nullptr, width);
  });
}

void FeedForward::weigh_mlp(Machine& machine, const Weights& weights, const Rows<float>& in,
                            Rows<float>& out) {
  weights.matrix(Role::kMlpGate).multiply(machine, in, logits_);
  machine.for_rows(out.count(),
                   [&](int row) { scale(out.row(row), 1 / (1 + std::exp(-*logits_[row]))); });
}

void FeedForward::choose_experts(Machine& machine, const Weights& weights, const Rows<float>& in) {
  const ExpertsSpec& experts = model_.experts;
  const std::size_t chosen = experts.chosen;
  weights.matrix(Role::kRouter)
      .multiply(machine, weights.normalized(machine, Role::kRouterNorm, in, mixed_), logits_);
  routes_.resize(in.count() * chosen);
  machine.for_rows(in.count(), [&](int row) {
    route(experts, logits_.row(row), weights.vector(Role::kChoiceBias).weight,
          weights.vector(Role::kExpertScales).weight,
          std::span(routes_).subspan(row * chosen, chosen));
  });
}

void FeedForward::sort_by_expert() {
  std::vector<int> next(model_.experts.count);
  for (const Route& chosen : routes_) ++next[chosen.expert];
  batches_.clear();
  for (int expert = 0, first = 0; expert < model_.experts.count; ++expert) {
    const int rows = std::exchange(next[expert], first);
    if (rows > 0) batches_.push_back({expert, first, rows});
    first += rows;
  }
  sorted_rows_.clear();
  for (const Route& chosen : routes_) sorted_rows_.push_back(next[chosen.expert]++);
}

void FeedForward::add_experts(Machine& machine, const Weights& weights, const Rows<float>& in,
                              Rows<float>& out) {
  const int chosen = model_.experts.chosen;
  const int hidden = model_.hidden;
  choose_experts(machine, weights, in);
  sort_by_expert();
  const Rows<float>& read = weights.normalized(machine, Role::kExpertsNorm, in, mixed_);
  sorted_.resize(in.count() * chosen, hidden);
  machine.for_rows(sorted_.count(),
                   [&](int i) { std::copy_n(read[i / chosen], hidden, sorted_[sorted_rows_[i]]); });
  weights.matrix(Role::kExpertsIn).multiply(machine, batches_, sorted_, inner_);
  activate(machine, model_.experts.width);
  weights.matrix(Role::kExpertsOut).multiply(machine, batches_, inner_, sorted_);
  mixed_.resize(in.count(), hidden);
  machine.for_rows(in.count(), [&](int row) {
    const std::span<float> sum = mixed_.row(row);
    std::ranges::fill(sum, 0.0F);
    for (int i = row * chosen; i < (row + 1) * chosen; ++i) {
      add_scaled(sum, sorted_[sorted_rows_[i]], routes_[i].weight);
    }
    weights.normalize(machine.kernels, Role::kExpertsOutNorm, sum);
    add_scaled(out.row(row), sum.data(), 1);
  });
}

void FeedForward::run(Machine& machine, const LayerSpec& layer, const Weights& weights,
                      const Rows<float>& residual, Rows<float>& out) {
  const Rows<float>& in = weights.normalized(machine, Role::kMlpNorm, residual, normalized_);
  if (layer.mlp_width > 0) {
    weights.matrix(Role::kMlpIn).multiply(machine, in, inner_);
    activate(machine, layer.mlp_width);
    weights.matrix(Role::kMlpOut).multiply(machine, inner_, out);
    if (weights.has(Role::kMlpGate)) weigh_mlp(machine, weights, in, out);
    weights.normalized(machine, Role::kMlpOutNorm, out, out);
  } else {
    out.resize(in.count(), model_.hidden);
    machine.for_rows(out.count(), [&](int row) { std::ranges::fill(out.row(row), 0.0F); });
  }
  if (layer.has_experts)
    add_experts(machine, weights, model_.experts.own_norms ? residual : in, out);
}

}  // namespace corral::engine::cpu
