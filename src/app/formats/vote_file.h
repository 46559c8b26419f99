// A vote file's votes, selected and summed for rating.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "app/formats/vote_rows.h"
#include "arena/rating/vote_book.h"

namespace corral::formats {

// Which votes count, and which are kept apart. Each member that is set needs its column.
struct VoteSelection {
  bool needs_voters = false;
  bool by_style = false;
  std::set<std::string, std::less<>> excluded_voters;
  std::optional<std::int64_t> from_ms;
  std::optional<std::int64_t> to_ms;        // up to, but not at
  std::map<std::string, std::string> tags;  // a vote must have all, in `tags` or as columns
};

struct VoteFile : VoteFileFacts {
  rating::VoteBook
      votes;  // people's; a model judge's verdicts only if no person's vote is selected
};

// Memory grows only with the rows that name a voter. Throws an Error that names the line at fault,
// or the excluded voter or the tag that no vote has, since that is then mistyped.
VoteFile read_vote_file(const fs::path& path, const VoteSelection& selection = {});

}  // namespace corral::formats
