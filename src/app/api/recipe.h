#pragma once

#include <optional>
#include <string>

#include "domain/submission.h"

namespace corral::api {

// Why vLLM cannot be given this submission; nothing if it can.
std::optional<std::string> why_no_recipe(const Submission& submission);

// Its files' sources and hashes, its stored prompt format and its parameters. It holds no secret,
// but it names private repos and paths. Throws kConflict with `why_no_recipe`.
Json recipe_json(const Submission& submission);

}  // namespace corral::api
