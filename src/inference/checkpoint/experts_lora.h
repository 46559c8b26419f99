// The part of a LoRA that PEFT's target_parameters puts on stacks of experts. One pair of factors
// holds the changes to all the experts of a stack.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "inference/checkpoint/config.h"
#include "inference/checkpoint/safetensors.h"
#include "inference/engine/tensors.h"

namespace corral::checkpoint {

inline constexpr std::string_view kPeftPrefix = "base_model.model.";
inline constexpr std::string_view kFactorA = ".lora_A.weight";
inline constexpr std::string_view kFactorB = ".lora_B.weight";

// The refusals of an adapter that only PEFT can apply, and of one that was made for another model.
Error cannot_merge(const std::string& cause);
Error misfit_change(const std::string& name);

class ExpertsLora {
 public:
  // Takes the stacks' factors out of an adapter's `tensors`. Refuses those that
  // do not fit the model, and ranks that `config` gives to anything but stacks.
  ExpertsLora(const Json& config, const ModelConfig& model, StoredTensors& tensors);

  [[nodiscard]] bool empty() const { return slices_.empty(); }
  [[nodiscard]] bool changes(const std::string& name) const { return slices_.contains(name); }
  // `values` are whole rows of the tensor. Thread-safe.
  void merge(const engine::TensorSpec& tensor, int first_row, std::span<float> values) const;

 private:
  struct Stack {
    StoredTensor a;  // [experts][rank][inputs]
    StoredTensor b;  // [outputs][rank][experts]
    std::size_t rank = 0;
    float scale = 0;
  };
  // One of the table's matrices.
  struct Slice {
    const Stack* stack;
    std::size_t expert;
    std::size_t first_output;
  };
  // A stack's factors, as [experts][rank][outputs] and [experts][rank][inputs].
  struct Loaded {
    const Stack* stack;
    std::vector<float> outputs;
    std::vector<float> inputs;
  };

  void add_stack(const Json& config, const ModelConfig& model, const std::string& module,
                 Stack stack);
  void settle_orientation(const ModelConfig& model);
  [[nodiscard]] std::shared_ptr<const Loaded> load(const Stack& stack) const;

  std::size_t experts_;
  std::map<std::string, Stack> stacks_;
  std::map<std::string, Slice> slices_;
  // Before PEFT 0.19.1, A was on the side of the outputs, and B on that of the inputs.
  bool is_swapped_ = false;
  // An expert's share of B is spread through all of it, and experts are read in order.
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Loaded> last_loaded_;
};

}  // namespace corral::checkpoint
