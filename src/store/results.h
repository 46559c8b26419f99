// One submission's rated battles, from its own side.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "domain/names.h"
#include "domain/tags.h"

namespace corral::store {

class Sql;

enum class Outcome { kWon, kLost, kTied };

struct BattleResult {
  std::int64_t sequence = 0;  // of its vote
  std::int64_t time_ms = 0;
  std::string battle_id;
  std::string opponent;
  bool was_side_a = false;
  Outcome outcome = Outcome::kTied;
  Tags tags;
};

struct ResultFilter {
  std::int64_t limit = 0;
  std::int64_t before_sequence = std::numeric_limits<std::int64_t>::max();
  std::optional<Outcome> outcome;
  std::string opponent;  // empty for any
  Tags tags;
};

// Newest first.
std::vector<BattleResult> results_of(Sql& sql, const std::string& id, const ResultFilter& filter);

}  // namespace corral::store

template <>
struct corral::Names<corral::store::Outcome> {
  static constexpr std::array kAll{"won", "lost", "tied"};
};
