// A submission's body, from what a person typed.
#pragma once

#include <string>

#include "base/json.h"

namespace corral::cli {

// Of a Hub repo, a folder, or a submission's file.
Json submission_body(const std::string& source);

// The server resolves no path against this shell's directory.
void make_folders_absolute(Json& body);

}  // namespace corral::cli
