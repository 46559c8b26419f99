#pragma once

#include <string>

#include "base/files.h"

namespace corral::cli {

// `name` if it is a folder. Otherwise it is a Hub repo, whose needed files are downloaded, once, to
// the user's cache folder.
fs::path model_folder(const std::string& name);

}  // namespace corral::cli
