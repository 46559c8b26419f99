#pragma once

#include <string>

namespace corral::rating {

// The votes between two models. A pair may come in many rows and in either order.
struct PairCount {
  std::string model_a;  // the one shown first
  std::string model_b;
  double wins_a = 0;
  double wins_b = 0;
  double ties = 0;    // "both bad" included; a tie is half a win for each
  std::string voter;  // read only under Options::voter_cap; empty if unknown, and then not capped
};

}  // namespace corral::rating
