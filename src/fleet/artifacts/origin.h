// Looks at a model where it lives, on the Hub or in a folder, without moving its weights.
#pragma once

#include <optional>
#include <string>

#include "fleet/artifacts/hub.h"
#include "inference/chat/template_files.h"

namespace corral::artifacts {

// The recipe of an artifact that holds its source's files unchanged.
inline constexpr std::string_view kAsPublished = "source";
// That of an adapter that runs beside its base.
inline constexpr std::string_view kAsAdapter = "adapter";

enum class Wanted { kModel, kTokenizer };

struct Inspection {
  Source source;                         // with only the files that are needed
  Json config;                           // null for a tokenizer or an adapter
  std::optional<std::string> base_name;  // for a LoRA adapter, as its config gives it: unchecked
  Json adapter_config, adapter_header;   // its config, and the header of its weights
  chat::TemplateFiles template_files;
  std::uint64_t weight_bytes = 0;  // of the safetensors files that `config` describes
};

// Lists the repo or folder, proves that the weights can be read, and reads the small JSON files.
// Throws a kInvalid Error if the files that Corral needs are not there. A model's `extra_files`
// are taken where it has them.
net::Task<Inspection> inspect(Hub& hub, RepoName name, Wanted wanted,
                              std::vector<std::string> extra_files = {});

// The GGUF files of that type (see choose_gguf), with access to them proved.
net::Task<Source> inspect_gguf(Hub& hub, RepoName name, std::string type);

}  // namespace corral::artifacts
