#pragma once

#include <cstdint>
#include <string>

#include "domain/names.h"

namespace corral {

enum class Winner { kA, kB, kTie, kBothBad };

template <>
struct Names<Winner> {
  static constexpr std::array kAll{"a", "b", "tie", "both_bad"};
};

struct Battle {
  std::string id;
  std::string opener;  // a pseudonym of the key or cookie that may vote on it
  std::string voter;   // a pseudonym of the person who judges it
  std::string model_a;
  std::string model_b;
  std::int64_t created_ms = 0;
};

struct Vote {
  std::int64_t sequence = 0;  // its place in the log, from 1
  std::string battle_id;
  std::string voter;
  std::string model_a;
  std::string model_b;
  Winner winner = Winner::kTie;
  std::int64_t created_ms = 0;
};

// The votes on one pair, shown in one order.
struct Tally {
  std::string model_a;
  std::string model_b;
  std::int64_t wins_a = 0;
  std::int64_t wins_b = 0;
  std::int64_t ties = 0;
  std::int64_t both_bad = 0;  // not among the ties
};

}  // namespace corral
