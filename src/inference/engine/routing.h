// Which experts a token goes to, and how much each one counts.
#pragma once

#include <span>

#include "inference/engine/architecture.h"

namespace corral::engine {

struct Route {
  int expert = 0;
  float weight = 0;
};

// An expert's score is the softmax or sigmoid of the router's scaled logits. The choice goes by
// score plus `bias`: first the groups whose best two add up to the most, then the best experts in
// those, with ties going to the lower number. A chosen expert's weight is its score, normalised if
// the model says so, times the model's scale and its own.
//
// `bias` and `scales` may be empty. Fills `routes`, which has room for `experts.chosen`, best
// first.
void route(const ExpertsSpec& experts, std::span<const float> logits, std::span<const float> bias,
           std::span<const float> scales, std::span<Route> routes);

}  // namespace corral::engine
