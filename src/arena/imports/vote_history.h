// Another arena's votes, as read from a file and ready to import. It holds no text but names and
// tags, and about 60 bytes a row.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "arena/rating/ratings.h"
#include "domain/battle.h"

namespace corral::arena {

struct PastVote {
  std::int64_t fingerprint = 0;  // the same for this vote in any export
  std::int64_t count = 1;
  std::int64_t time_ms = 0;    // 0 if unknown
  std::size_t battle_key = 0;  // the std::hash of its battle's id; 0 if it has none
  // Places in the history's lists.
  std::uint32_t model_a = 0;
  std::uint32_t model_b = 0;
  std::uint32_t voter = 0;
  std::uint32_t tags = 0;
  Winner winner = Winner::kTie;
  std::int8_t style_length = 0;
  std::int8_t style_markdown = 0;
  bool is_distinct = false;  // no other vote, in any file, has its fingerprint
  bool is_verdict = false;   // a model judge's, which is never stored as a vote
};

struct VoteHistory {
  std::string file_name;
  std::vector<PastVote> votes;  // in the file's order
  std::vector<std::string> models;
  std::vector<std::string> voters;  // pseudonyms; an empty one stands for unknown
  std::vector<Tags> tags;
  std::vector<rating::ModelRating> judge_ratings;  // from the verdicts alone
  std::vector<std::string> notes;
};

}  // namespace corral::arena
