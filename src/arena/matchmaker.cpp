#include "arena/matchmaker.h"

#include <vector>

namespace corral::arena {

Pairing pick_pair(std::span<const std::int64_t> battles, std::mt19937_64& random) {
  // Roughly the variance of a rating after that many battles.
  std::vector<double> weights;
  for (const std::int64_t count : battles) weights.push_back(1 / (10 + static_cast<double>(count)));
  const auto first =
      std::discrete_distribution<std::size_t>(weights.begin(), weights.end())(random);
  const auto offset = std::uniform_int_distribution<std::size_t>(1, battles.size() - 1)(random);
  const std::size_t second = (first + offset) % battles.size();
  return std::bernoulli_distribution()(random) ? Pairing{first, second} : Pairing{second, first};
}

}  // namespace corral::arena
