// What config.json says of how a source's weights were quantized.
#pragma once

#include <optional>
#include <string>

#include "base/json.h"

namespace corral::checkpoint {

struct SourceQuantization {
  // These layouts give their tensors the same names, so only the config tells them apart.
  enum class Qweight { kUnnamed, kAwq, kGptqV1, kGptqV2 };

  Qweight qweight = Qweight::kUnnamed;
  int group_size = 0;  // of those layouts; 0 for a whole row
  // Of 8-bit weights with one scale for each block; else 0.
  int block_rows = 0;
  int block_cols = 0;
  // A method that the engine does not read, in words. Merging a LoRA can leave one behind on
  // weights that are no longer quantized.
  std::optional<std::string> unreadable;

  // Throws if there is one.
  void refuse_unreadable() const;
};

// The settings in a text model's config, or null.
const Json& quantization_settings(const Json& config);

SourceQuantization parse_source_quantization(const Json& config);

}  // namespace corral::checkpoint
