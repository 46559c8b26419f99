#pragma once

#include "arena/imports/vote_history.h"
#include "base/files.h"
#include "base/vault.h"

namespace corral::formats {

// Any file that `read_vote_file` reads, for importing. Voters become pseudonyms, and of the other
// columns only `language`, `category` and `arena` are kept, as tags. Throws an Error that names the
// line at fault, or that there is no vote.
arena::VoteHistory read_vote_history(const fs::path& path, const Vault& vault);

}  // namespace corral::formats
