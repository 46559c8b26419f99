#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <span>

namespace corral::arena {

// Indexes of two different entrants.
struct Pairing {
  std::size_t a;
  std::size_t b;
};

// Takes each entrant's number of battles; there are at least two. One side is drawn in favour of
// those with few, so a newcomer is rated soon. The other is drawn evenly, so that everyone stays
// connected. Which of them is shown first is a coin's toss.
Pairing pick_pair(std::span<const std::int64_t> battles, std::mt19937_64& random);

}  // namespace corral::arena
