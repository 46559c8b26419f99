// What it takes, besides the weights, for vLLM to answer as a submission did when it was rated.
#pragma once

#include <map>
#include <string>

#include "base/files.h"
#include "base/json.h"

namespace corral::cli {

struct VllmRecipe {
  std::map<std::string, std::string> files;  // their contents by name
  std::vector<std::string> differences;      // what vLLM cannot reproduce, a sentence or two each
};

inline constexpr const char* kServeScript = "serve.sh";

// `recipe` is the reply of GET /models/ID/recipe, and `model` a folder with its configs and
// tokenizer.
VllmRecipe vllm_recipe(const Json& recipe, const fs::path& model);

}  // namespace corral::cli
