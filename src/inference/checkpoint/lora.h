// A LoRA adapter, as PEFT saves it: for some matrices W, the change W += scale x B x A.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "inference/checkpoint/config.h"
#include "inference/checkpoint/safetensors.h"
#include "inference/engine/tensors.h"

namespace corral::checkpoint {

class ExpertsLora;
struct LoraSettings {
  std::size_t rank = 0;
  float scale = 0;
};

// From adapter_config.json. Refuses the variants that change the arithmetic.
LoraSettings read_lora_settings(const Json& adapter_config);

class Lora {
 public:
  // Opens the adapter. Tensors that it saved whole replace their namesakes in `base`.
  Lora(const fs::path& folder, const ModelConfig& model, StoredTensors& base);

  // Refuses an adapter that was made for a model of another shape.
  void check_against(const engine::TensorTable& table) const;

  [[nodiscard]] bool changes(const std::string& name) const;
  // Such changes are not among the factors of single matrices.
  [[nodiscard]] bool changes_stacked_experts() const;
  // `values` are whole rows of the tensor. Thread-safe.
  void merge(const engine::TensorSpec& tensor, int first_row, std::span<float> values) const;

 private:
  struct Factors {
    StoredTensor a;  // [rank][inputs]
    StoredTensor b;  // [outputs][rank]
  };

  std::size_t rank_ = 0;
  float scale_ = 0;
  std::map<std::string, Factors> factors_;  // by the changed tensor's name
  std::shared_ptr<const ExpertsLora> experts_;
};

}  // namespace corral::checkpoint
