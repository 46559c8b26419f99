// Which of a model folder's files matter. `needed_files`, in inspect.h, is the public interface.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/json.h"

namespace corral::checkpoint {

inline constexpr const char* kConfigFile = "config.json";
inline constexpr const char* kGenerationConfigFile = "generation_config.json";
inline constexpr const char* kWeightsFile = "model.safetensors";
inline constexpr const char* kAdapterWeightsFile = "adapter_model.safetensors";
inline constexpr const char* kTokenizerFile = "tokenizer.json";
inline constexpr const char* kProcessorTemplateFile = "chat_template.json";

// Fetched, and copied into the artifact, if the source has them.
inline constexpr std::array kCompanionFiles = {kGenerationConfigFile,   kTokenizerFile,
                                               "tokenizer_config.json", "special_tokens_map.json",
                                               "chat_template.jinja",   kProcessorTemplateFile};

// An adapter's own come before its base's. `adapter` may be empty.
void copy_companion_files(const fs::path& source, const fs::path& adapter,
                          const fs::path& destination);

// A folder, as a Hub repo's listing would show it.
struct Listing {
  explicit Listing(const fs::path& folder);

  std::vector<std::string> files;
  Json index;
};

// The safetensors files to read. Refuses a repo with no config.json too.
std::vector<std::string> weight_files(const std::vector<std::string>& repo_files,
                                      const Json& index);

}  // namespace corral::checkpoint
