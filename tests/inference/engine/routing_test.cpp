#include "inference/engine/routing.h"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

namespace corral::engine {
namespace {

std::vector<Route> routes_of(const ExpertsSpec& experts, const std::vector<float>& logits,
                             const std::vector<float>& bias = {}) {
  std::vector<Route> routes(experts.chosen);
  route(experts, logits, bias, {}, routes);
  return routes;
}

TEST(Routing, TheChosenExpertsShareAllTheWeightOnlyIfTheModelSaysSo) {
  const std::vector<float> logits = {std::log(1.0F), std::log(6.0F), std::log(1.0F),
                                     std::log(2.0F)};
  const auto shared = routes_of({.count = 4, .chosen = 2}, logits);
  EXPECT_EQ(shared[0].expert, 1);
  EXPECT_EQ(shared[1].expert, 3);
  EXPECT_FLOAT_EQ(shared[0].weight, 0.75F);
  EXPECT_FLOAT_EQ(routes_of({.count = 4, .chosen = 2, .normalized = false}, logits)[0].weight,
                  0.6F);
}

TEST(Routing, TheBiasChoosesAndDoesNotWeigh) {
  const ExpertsSpec experts{.count = 2, .chosen = 1, .sigmoid = true, .normalized = false};
  const Route chosen = routes_of(experts, {3, 0}, {0, 1}).front();
  EXPECT_EQ(chosen.expert, 1);
  EXPECT_FLOAT_EQ(chosen.weight, 0.5F);
}

TEST(Routing, TheBestExpertIsPassedOverIfItsGroupIsWeak) {
  const ExpertsSpec experts{.count = 4, .chosen = 1, .sigmoid = true, .groups = 2};
  EXPECT_EQ(routes_of(experts, {9, -9, 1, 2}).front().expert, 3);
}

}  // namespace
}  // namespace corral::engine
