// What the operator's arguments for vLLM say about the size of its workers.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace corral::platforms {

struct VllmArguments {
  int gpus = 1;  // the product of the parallel sizes
  std::optional<double> gpu_share;
  std::optional<int> context_tokens;  // nothing for "auto"
};

// Takes each option in the spellings that vLLM does. Throws a kInvalid Error for a bad value.
VllmArguments read_vllm_arguments(const std::vector<std::string>& arguments);

}  // namespace corral::platforms
