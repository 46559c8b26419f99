#pragma once

#include <vector>

#include "base/files.h"
#include "rating/pair_count.h"

namespace corral::cli {

// Reads CSV, TSV, JSON or JSON Lines in one pass, as docs/ratings.md describes them. There is one
// count for each ordered pair, or with `by_voter` for each pair and voter. Throws an Error that
// names the line at fault.
std::vector<rating::PairCount> read_vote_file(const fs::path& path, bool by_voter = false);

}  // namespace corral::cli
