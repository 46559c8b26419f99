// From the names under which tensors are saved to those in the model's table.
#pragma once

#include <optional>
#include <string>

#include "inference/checkpoint/config.h"
#include "inference/checkpoint/safetensors.h"
#include "inference/engine/tensors.h"

namespace corral::checkpoint {

// Nothing for a tensor that text does not need: one for images, for sound or for predicting several
// tokens, and the keys and values of a layer that borrows another's.
std::optional<std::string> table_name(const ModelConfig& config, std::string saved_name);

// Renames and drops tensors by `table_name`.
StoredTensors with_table_names(const ModelConfig& config, const StoredTensors& saved);

// The tensor of three dimensions that holds all of a layer's tensors of this role, in the table's
// order. Nothing if it is not an expert's.
std::optional<std::string> stack_name(const engine::TensorSpec& tensor);

// Puts views of each expert's matrices, and of their scales, in place of such stacks.
void unstack_experts(const ModelConfig& config, const engine::TensorTable& table,
                     StoredTensors& tensors);

}  // namespace corral::checkpoint
