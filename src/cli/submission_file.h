#pragma once

#include "base/files.h"
#include "base/json.h"

namespace corral::cli {

// The body of a submission, from JSON, TOML, or a Chaiverse page saved as text. JSON and
// TOML pass through unchecked: the server validates fields. Always an object; else an Error.
Json read_submission_file(const fs::path& path);

}  // namespace corral::cli
