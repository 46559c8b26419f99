#pragma once

#include <string>
#include <vector>

#include "base/files.h"
#include "base/json.h"

namespace corral::cli {

// Writes a folder that vLLM serves, all of it or nothing, and returns what vLLM cannot reproduce.
// `recipe` is the reply of GET /models/ID/recipe. The weights come from their source with the
// user's own access, or from one of the folders `copies`, and must have the hashes that were rated.
std::vector<std::string> write_vllm_folder(const Json& recipe, const fs::path& folder,
                                           const std::vector<std::string>& copies);

}  // namespace corral::cli
