#include <gtest/gtest.h>

#include <array>

#include "arena/matchmaker.h"

namespace corral::arena {
namespace {

TEST(Matchmaker, FavoursTheNewcomerOnEitherSideAndLeavesNobodyOut) {
  const std::array<std::int64_t, 5> battles{2000, 2000, 0, 2000, 2000};
  std::array<std::array<int, 5>, 5> met{};
  std::mt19937_64 random(battles.size());
  for (int i = 0; i < 20000; ++i) {
    const Pairing pair = pick_pair(battles, random);
    ++met.at(pair.a).at(pair.b);
  }
  for (std::size_t other = 0; other < battles.size(); ++other) {
    EXPECT_EQ(met[other][other], 0);
    if (other == 2) continue;
    EXPECT_NEAR(met[2][other], 2460, 200);
    EXPECT_NEAR(met[other][2], 2460, 200);
  }
  EXPECT_GT(met[0][1], 0);
}

}  // namespace
}  // namespace corral::arena
