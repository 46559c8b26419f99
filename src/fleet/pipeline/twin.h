#pragma once

#include <optional>
#include <string>

#include "base/vault.h"
#include "domain/submission.h"
#include "store/database.h"

namespace corral::pipeline {

// The id of the owner's newest submission that has the same weights or endpoint, and settings, as
// `wanted`, and that serves or will. A folder's files are hashed for this, since a checkpoint may
// have been overwritten.
net::Task<std::optional<std::string>> find_twin(store::Database& database, const Vault& vault,
                                                Submission wanted);

}  // namespace corral::pipeline
