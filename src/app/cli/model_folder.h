// What the commands that open a model themselves have in common.
#pragma once

#include <string>

#include "app/cli/command.h"
#include "base/files.h"
#include "domain/source.h"
#include "inference/checkpoint/load.h"

namespace corral::cli {

// `name` if it is a folder. Otherwise it is a Hub repo, whose needed files are downloaded, once, to
// the user's cache folder.
fs::path model_folder(const std::string& name);

// The same for exactly these files of a Hub repo.
fs::path cached_download(const Source& source);

inline const Option kEngineQuantizationOption{
    "--quantization",
    "none, int8, or fp8 on a GPU (default: an artifact's own, else 8 bits)",
    Option::kValue,
    {"none", "int8", "fp8"}};
inline const Option kThreadsOption{"--threads",
                                   "Threads that compute (default: one for each core)"};

// From those two options.
checkpoint::LoadOptions load_options(const Arguments& arguments,
                                     checkpoint::Device device = checkpoint::Device::kCpu);

}  // namespace corral::cli
