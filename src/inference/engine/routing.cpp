#include "inference/engine/routing.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

namespace corral::engine {
namespace {

constexpr float kExcluded = -std::numeric_limits<float>::infinity();

std::vector<float> scores_of(const ExpertsSpec& experts, std::span<const float> logits) {
  std::vector<float> scores(logits.size());
  const float top = std::ranges::max(logits);
  std::ranges::transform(logits, scores.begin(), [&](float logit) {
    return experts.sigmoid ? 1 / (1 + std::exp(-logit * experts.logit_scale))
                           : std::exp((logit - top) * experts.logit_scale);
  });
  if (experts.sigmoid) return scores;
  const float total = std::accumulate(scores.begin(), scores.end(), 0.0F);
  for (float& score : scores) score /= total;
  return scores;
}

// Returns the index of the largest, and excludes it from then on.
int take_best(std::span<float> merits) {
  const auto best = std::ranges::max_element(merits);
  *best = kExcluded;
  return static_cast<int>(best - merits.begin());
}

void exclude_weak_groups(const ExpertsSpec& experts, std::span<float> merits) {
  const std::size_t size = experts.count / experts.groups;
  std::vector<float> groups(experts.groups);
  for (std::size_t group = 0; group < groups.size(); ++group) {
    const std::span own = merits.subspan(group * size, size);
    std::vector<float> left(own.begin(), own.end());
    groups[group] = own[take_best(left)];
    groups[group] += own[take_best(left)];
  }
  for (int i = 0; i < experts.chosen_groups; ++i) take_best(groups);
  for (std::size_t group = 0; group < groups.size(); ++group) {
    if (groups[group] != kExcluded)
      std::ranges::fill(merits.subspan(group * size, size), kExcluded);
  }
}

}  // namespace

void route(const ExpertsSpec& experts, std::span<const float> logits, std::span<const float> bias,
           std::span<const float> scales, std::span<Route> routes) {
  const std::vector<float> scores = scores_of(experts, logits);
  std::vector<float> merits = scores;
  for (std::size_t i = 0; i < bias.size(); ++i) merits[i] += bias[i];
  if (experts.chosen_groups < experts.groups) exclude_weak_groups(experts, merits);
  float total = 1e-20F;
  for (Route& chosen : routes) {
    chosen.expert = take_best(merits);
    total += scores[chosen.expert];
  }
  for (auto& [expert, weight] : routes) {
    weight = scores[expert] / (experts.normalized ? total : 1) * experts.scale;
    if (!scales.empty()) weight *= scales[expert];
  }
}

}  // namespace corral::engine
