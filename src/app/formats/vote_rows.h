// The votes of a file, one at a time, whichever program wrote it. docs/vote-files.md describes
// them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "arena/rating/pair_votes.h"
#include "base/files.h"

namespace corral::formats {

// What to read besides the result and the voter. A fault in any other column does no harm.
struct VoteParts {
  bool style = false;
  bool time = false;
  bool identity = false;  // with the time
  bool tags = false;
  std::vector<std::string> tag_columns;  // also read as tags, under these names
};

struct VoteRow {
  // Which of these the file has a column for.
  struct Has {
    bool voter = false;
    bool style = false;
    bool time = false;
  };

  std::string model_a;
  std::string model_b;
  rating::Outcome outcome = rating::Outcome::kTie;
  double count = 1;
  std::string voter;        // empty if unknown, and for a verdict
  bool is_verdict = false;  // a model judge's, and not a person's vote
  Has has;

  rating::Style style;
  std::optional<std::int64_t> time_ms;
  std::map<std::string, std::string> tags;

  std::string battle_id;
  // The same for this vote in any export. Only if it `is_distinct` is it unlike every other vote's.
  std::string identity;
  bool is_distinct = false;
};

// What a reading found, besides the votes that it passed on.
struct VoteFileFacts {
  std::string rating_options;      // the leaderboard's, if the file is its export
  std::vector<std::string> notes;  // sentences about what was left out, and the like
};

// Reads CSV, TSV, JSON or JSON Lines in one pass, and passes on the votes in order. It leaves out
// those that were not anonymous, have no result, or have one model on both sides. Throws an Error
// that names the line at fault.
VoteFileFacts read_vote_rows(const fs::path& path, const VoteParts& parts,
                             const std::function<void(const VoteRow&)>& take);

}  // namespace corral::formats
