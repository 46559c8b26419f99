#pragma once

#include "base/files.h"
#include "cli/vote_tally.h"

namespace corral::cli {

// Reads CSV, TSV, JSON or JSON Lines in one pass, as docs/ratings.md describes them. Throws an
// Error that names the line at fault.
VoteFile read_vote_file(const fs::path& path, const VoteSelection& selection = {});

}  // namespace corral::cli
