// What a row of a vote file means, whatever the file's format.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "rating/pair_count.h"

namespace corral::cli {

// Where a row's cells are. Errors here and below are clauses, for the reader to put a line before.
struct VoteColumns {
  std::size_t model_a = 0;
  std::size_t model_b = 0;
  std::size_t winner = 0;
  std::optional<std::size_t> count;
  std::optional<std::size_t> voter;
};

// Nothing if the names lack the winner or a side. Throws an Error if a name that matters repeats.
std::optional<VoteColumns> find_vote_columns(std::span<const std::string_view> names);

// Sums rows into pair counts, so that memory does not grow with the number of votes.
class VoteTally {
 public:
  explicit VoteTally(bool by_voter) : by_voter_(by_voter) {}

  // The cells are trimmed. Throws an Error for a row that is not a vote.
  void add(const VoteColumns& columns, std::span<const std::string_view> cells);

  [[nodiscard]] std::vector<rating::PairCount> counts() && { return std::move(counts_); }

 private:
  rating::PairCount& row_for(std::string_view model_a, std::string_view model_b,
                             std::string_view voter);

  bool by_voter_;
  std::vector<rating::PairCount> counts_;
  std::unordered_map<std::string, std::size_t> index_;
  std::unordered_set<std::string> models_;
  std::string key_;  // kept for its capacity
};

}  // namespace corral::cli
