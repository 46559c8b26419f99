// Reads config.json, with the defaults that transformers gives to what it leaves out.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "inference/checkpoint/family.h"
#include "inference/checkpoint/inspect.h"
#include "inference/checkpoint/source_quantization.h"
#include "inference/engine/architecture.h"
#include "inference/engine/request.h"
#include "inference/engine/tensors.h"

namespace corral::checkpoint {

// The member of config.json that marks an artifact.
inline constexpr const char* kArtifactKey = "corral";

struct ModelConfig {
  std::string name;  // "LlamaForCausalLM"
  const Family* family = nullptr;
  engine::Architecture architecture;
  int prediction_layers = 0;  // for predicting several tokens; they are saved after the others
  std::optional<engine::TokenId> pad_id;
  std::optional<Quantization> artifact;  // nothing for a Hugging Face checkpoint
  SourceQuantization quantization;

  [[nodiscard]] ModelSummary summary() const;
};

ModelConfig parse_config(const Json& json);

// The end-of-text ids of `config` and of the folder's generation_config.json, if it has one.
std::vector<engine::TokenId> read_eos_ids(const fs::path& folder, const Json& config);

}  // namespace corral::checkpoint
