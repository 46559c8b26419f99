// Files of examples: JSON (an array of objects), JSON Lines, CSV or TSV. docs/training.md lists
// the columns. Both functions throw an Error that names the line at fault, or that the file holds
// no example.
#pragma once

#include <filesystem>
#include <vector>

#include "arena/training/examples.h"
#include "base/json.h"

namespace corral::formats {

std::vector<training::Preference> read_preferences(const std::filesystem::path& path);

bool has_both_replies(const Json& record);

// One record, as such a file or `GET /preferences` has it.
training::Preference parse_preference(const Json& record);

std::vector<training::LabelledReply> read_labelled_replies(const std::filesystem::path& path);

}  // namespace corral::formats
