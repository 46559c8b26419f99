#include "inference/checkpoint/lora.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/error.h"
#include "base/fields.h"
#include "base/text.h"
#include "inference/checkpoint/experts_lora.h"
#include "inference/checkpoint/inspect.h"
#include "inference/checkpoint/packed/packed.h"
#include "inference/checkpoint/repo_files.h"
#include "inference/checkpoint/stored_names.h"

namespace corral::checkpoint {
namespace {

constexpr int kMaxRank = 4096;

// Each of these changes the arithmetic, or the base's own weights.
void refuse_variants(Fields& config) {
  if (config.text("peft_type", "LORA") != "LORA") throw cannot_merge("The adapter is not a LoRA");
  for (const char* name :
       {"use_dora", "use_qalora", "layer_replication", "alora_invocation_tokens"}) {
    if (config.take(name).empty() || config.take(name) == false) continue;
    throw cannot_merge(concat("Only plain LoRA is merged, and this adapter sets ", name));
  }
  if (!config.take("trainable_token_indices").empty())
    throw cannot_merge("The adapter trains single tokens, with trainable_token_indices");
  const Json& start = config.take("init_lora_weights");
  if (start.is_string() && start != "gaussian" && start != "eva" && start != "orthogonal") {
    throw cannot_merge("The adapter's init_lora_weights changed its base's weights");
  }
}

void add_multiple(float* __restrict sum, const float* __restrict term, float factor, int size) {
  for (int i = 0; i < size; ++i) sum[i] += factor * term[i];
}

}  // namespace

LoraSettings read_lora_settings(const Json& adapter_config) {
  Fields config(adapter_config, std::string(kAdapterConfigFile));
  refuse_variants(config);
  const std::size_t rank = config.count("r", kMaxRank);
  const auto width = static_cast<double>(rank);
  return {rank, static_cast<float>(config.positive("lora_alpha") /
                                   (config.flag("use_rslora", false) ? std::sqrt(width) : width))};
}

Lora::Lora(const fs::path& folder, const ModelConfig& model, StoredTensors& base) {
  const Json json = read_json(folder / kAdapterConfigFile);
  const LoraSettings settings = read_lora_settings(json);
  rank_ = settings.rank;
  scale_ = settings.scale;

  StoredTensors tensors;
  open_safetensors(folder / kAdapterWeightsFile, tensors);
  if (tensors.empty()) throw invalid(concat(kAdapterWeightsFile, " holds no tensors."));
  experts_ = std::make_shared<const ExpertsLora>(json, model, tensors);
  for (auto& [saved_name, tensor] : tensors) {
    // After a change of vocabulary, PEFT saves these spare copies of a tensor, and never loads
    // them.
    if (saved_name.ends_with(".modules_to_save.weight") ||
        saved_name.ends_with(".original_module.weight"))
      continue;
    // Beside the factors of a head, PEFT saves the head itself, as their base layer.
    const std::optional<std::string> in_table = table_name(
        model, replaced(saved_name.substr(std::min(saved_name.size(), kPeftPrefix.size())),
                        ".base_layer.", "."));
    if (!in_table) continue;
    const std::string& name = *in_table;
    if (name.find(".lora_embedding_") != std::string::npos)
      throw cannot_merge("The adapter targets the embedding");
    const bool is_factor = name.ends_with(kFactorA) || name.ends_with(kFactorB);
    const bool is_known = saved_name.starts_with(kPeftPrefix) && is_wide_float(tensor.dtype) &&
                          (is_factor || name.find("lora_") == std::string::npos);
    if (!is_known)
      throw cannot_merge("The adapter's tensor " + excerpt(saved_name) + " is unknown");
    if (is_factor) {
      Factors& factors = factors_[name.substr(0, name.size() - kFactorA.size()) + ".weight"];
      (name.ends_with(kFactorA) ? factors.a : factors.b) = std::move(tensor);
    } else {
      erase_with_parts(base, name);
      base.emplace(name, std::move(tensor));
    }
  }
}

void Lora::check_against(const engine::TensorTable& table) const {
  std::map<std::string_view, const engine::TensorSpec*> by_name;
  for (const engine::TensorSpec& tensor : table) by_name.emplace(tensor.name, &tensor);
  for (const auto& [name, factors] : factors_) {
    const auto found = by_name.find(name);
    if (found == by_name.end()) throw misfit_change(name);
    const std::uint64_t rows = found->second->rows;
    const std::uint64_t cols = found->second->cols;
    if (factors.a.shape != Shape{rank_, cols} || factors.b.shape != Shape{rows, rank_})
      throw misfit_change(name);
  }
}

bool Lora::changes(const std::string& name) const {
  return factors_.contains(name) || experts_->changes(name);
}

bool Lora::changes_stacked_experts() const { return !experts_->empty(); }

void Lora::merge(const engine::TensorSpec& tensor, int first_row, std::span<float> values) const {
  experts_->merge(tensor, first_row, values);
  const auto found = factors_.find(tensor.name);
  if (found == factors_.end()) return;
  const std::size_t rows = values.size() / tensor.cols;
  std::vector<float> b(rows * rank_);
  found->second.b.read_floats(first_row * rank_, b);
  std::vector<float> a(tensor.cols);
  for (std::size_t k = 0; k < rank_; ++k) {
    found->second.a.read_floats(k * tensor.cols, a);
    for (std::size_t row = 0; row < rows; ++row) {
      add_multiple(&values[row * tensor.cols], a.data(), scale_ * b[row * rank_ + k], tensor.cols);
    }
  }
}

}  // namespace corral::checkpoint
