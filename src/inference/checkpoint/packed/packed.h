// Matrices whose weights are stored several to a byte or a word, and are widened as they are read.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "inference/checkpoint/safetensors.h"
#include "inference/checkpoint/source_quantization.h"
#include "inference/engine/tensors.h"

namespace corral::checkpoint {

struct PackedMatrix {
  // Fills `values` with whole rows. Thread-safe.
  std::function<void(int first_row, std::span<float> values)> read;
  // It is stored by columns, so a read of few rows costs nearly as much as one of many.
  bool is_by_columns = false;
};

// Takes the matrix's parts out of `stored`, and refuses those that are missing or misshapen.
// Nothing if it is not packed.
std::optional<PackedMatrix> claim_packed(const engine::TensorSpec& tensor,
                                         const SourceQuantization& settings, StoredTensors& stored);

// Whether the matrix of this name is packed under another.
bool has_packed_name(StoredTensors& stored, const std::string& name);

// Removes a tensor, with whatever it was packed into or scaled by.
void erase_with_parts(StoredTensors& stored, const std::string& name);

// AutoGPTQ saves a bias of zeros for each matrix, even if the model has none.
bool is_blank_bias(const SourceQuantization& settings, const std::string& name,
                   const StoredTensor& tensor);

}  // namespace corral::checkpoint
