#include "inference/checkpoint/experts_lora.h"

#include <cmath>
#include <set>

#include "base/fields.h"
#include "base/text.h"
#include "inference/checkpoint/decoder.h"
#include "inference/checkpoint/inspect.h"
#include "inference/checkpoint/stored_names.h"

namespace corral::checkpoint {
namespace {

constexpr const char* kGateAndUp = "gate_up_proj";
constexpr const char* kDown = "down_proj";

// The stack that a key of rank_pattern or alpha_pattern names in every layer, or "". A key is a
// regular expression, and these are the ones that PEFT writes or recommends.
std::string stack_in_key(const std::string& key) {
  std::string name = replaced(key, "\\.", ".");
  for (const std::string_view start : {".*.", "mlp."}) {
    if (name.starts_with(start)) name.erase(0, start.size());
  }
  if (name == "experts.down_proj") return kDown;
  return name == "experts.gate_up_proj" || name == kGateAndUp ? kGateAndUp : "";
}

void refuse_other_patterns(const Json& config, const ModelConfig& model) {
  for (const char* field : {"rank_pattern", "alpha_pattern"}) {
    std::set<std::string> seen;
    for (const auto& item : member(config, field).items()) {
      const std::string stack = stack_in_key(item.key());
      if (model.architecture.experts.count > 0 && !stack.empty() && seen.insert(stack).second)
        continue;
      throw cannot_merge(
          concat("Only stacks of experts may have a rank of their own, and this "
                 "adapter sets ",
                 field, " for ", excerpt(item.key())));
    }
  }
}

// `config` with the rank and alpha that it gives to this stack.
Json settings_for(Json config, const std::string& stack) {
  for (const auto& [pattern, field] :
       {std::pair("rank_pattern", "r"), std::pair("alpha_pattern", "lora_alpha")}) {
    const Json values = member(config, pattern);
    for (const auto& item : values.items()) {
      if (stack_in_key(item.key()) == stack) config[field] = item.value();
    }
  }
  return config;
}

// Unsloth once ordered B by expert, which no shape shows. Its newer versions name their order.
void refuse_other_orders(const Json& config) {
  const Json& order = member(config, "lora_B_layout");
  const bool is_unsloth = member(member(config, "auto_mapping"), "unsloth_fixed") == true;
  if (order == "rank_major" || (order.is_null() && !is_unsloth)) return;
  throw invalid(
      "Unsloth trained this adapter's experts, and its lora_B_layout does not say that they are in "
      "PEFT's order; merge the adapter with the Unsloth that trained it and use the merged model.");
}

// Of one expert's share of the stack, as {outputs, inputs}.
Shape expert_shape(const ModelConfig& model, const std::string& stack_name) {
  const std::uint64_t hidden = model.architecture.hidden;
  const std::uint64_t width = model.architecture.experts.width;
  return stack_name.ends_with(kDown) ? Shape{hidden, width} : Shape{2 * width, hidden};
}

}  // namespace

Error misfit_change(const std::string& name) {
  return invalid(concat("The adapter's change to ", excerpt(name),
                        " does not fit this model; check that it is the adapter's base."));
}

Error cannot_merge(const std::string& cause) {
  return invalid(cause + "; merge the adapter with PEFT and use the merged model.");
}

ExpertsLora::ExpertsLora(const Json& config, const ModelConfig& model, StoredTensors& tensors)
    : experts_(model.architecture.experts.count) {
  refuse_other_patterns(config, model);
  // Where both of a layer's stacks are adapted, one adapter is the other's base layer.
  std::map<std::string, Stack> by_module;
  std::erase_if(tensors, [&](const auto& named) {
    if (!named.first.starts_with(kPeftPrefix)) return false;
    const std::string name = named.first.substr(kPeftPrefix.size());
    const std::string plain = replaced(name, ".base_layer.", ".");
    const bool is_a = plain.ends_with(".experts.lora_A.weight");
    if (!is_a && !plain.ends_with(".experts.lora_B.weight")) return false;
    Stack& stack = by_module[name.substr(0, name.rfind("lora_"))];
    (is_a ? stack.a : stack.b) = named.second;
    return true;
  });
  for (auto& [saved_name, stack] : by_module) {
    if (const auto module = table_name(model, replaced(saved_name, ".base_layer.", ".")))
      add_stack(config, model, *module, std::move(stack));
  }
  if (stacks_.empty()) return;
  refuse_other_orders(config);
  settle_orientation(model);

  std::map<std::string, std::size_t> rows_seen;
  for (const engine::TensorSpec& tensor : engine::tensor_table(model.architecture)) {
    const auto stack = stacks_.find(stack_name(tensor).value_or(""));
    if (stack == stacks_.end()) continue;
    const std::size_t outputs = expert_shape(model, stack->first)[0];
    std::size_t& seen = rows_seen[stack->first];
    slices_[tensor.name] = {&stack->second, seen / outputs, seen % outputs};
    seen += tensor.rows;
  }
  for (const auto& [name, stack] : stacks_) {
    if (!rows_seen.contains(name)) throw misfit_change(name);
  }
}

// The factors' names do not say which stack they change, but the two stacks differ in size.
void ExpertsLora::add_stack(const Json& config, const ModelConfig& model, const std::string& module,
                            Stack stack) {
  const Shape a = stack.a.shape;
  const Shape b = stack.b.shape;
  if (!is_wide_float(stack.a.dtype) || !is_wide_float(stack.b.dtype) || a.size() != 2 ||
      b.size() != 2) {
    throw misfit_change(module + "*");
  }
  for (const char* kind : {kGateAndUp, kDown}) {
    const Shape shape = expert_shape(model, kind);
    if (shape != Shape{b[0], a[1]} && shape != Shape{a[1], b[0]}) continue;
    const Json own = settings_for(config, kind);
    Fields settings(own, std::string(kAdapterConfigFile));
    stack.rank = settings.count("r", kMaxWidth);
    const auto rank = static_cast<double>(stack.rank);
    stack.scale = static_cast<float>(settings.positive("lora_alpha") /
                                     (settings.flag("use_rslora", false) ? std::sqrt(rank) : rank));
    const bool fits = a[0] == stack.rank * experts_ && b[1] == a[0];
    if (fits && stacks_.emplace(module + kind, stack).second) return;
  }
  throw misfit_change(module + "*");
}

void ExpertsLora::settle_orientation(const ModelConfig& model) {
  std::set<bool> seen;
  for (const auto& [name, stack] : stacks_) {
    const Shape shape = expert_shape(model, name);
    if (shape[0] != shape[1]) seen.insert(stack.a.shape[1] == shape[0]);
  }
  if (seen.size() != 1) {
    throw cannot_merge(
        "PEFT has saved the factors of experts in two ways, and the shapes in this adapter do not "
        "show which it has");
  }
  is_swapped_ = *seen.begin();
}

std::shared_ptr<const ExpertsLora::Loaded> ExpertsLora::load(const Stack& stack) const {
  const std::scoped_lock lock(mutex_);
  if (last_loaded_ && last_loaded_->stack == &stack) return last_loaded_;
  std::vector<float> a(element_count(stack.a.shape));
  stack.a.read_floats(0, a);
  const std::size_t length = stack.b.shape[0];
  std::vector<float> b(element_count(stack.b.shape));
  std::vector<float> row(stack.b.shape[1]);
  for (std::size_t at = 0; at < length; ++at) {
    stack.b.read_floats(at * row.size(), row);
    for (std::size_t i = 0; i < row.size(); ++i)
      b[(i % experts_ * stack.rank + i / experts_) * length + at] = row[i];
  }
  if (is_swapped_) a.swap(b);
  last_loaded_ = std::make_shared<const Loaded>(Loaded{&stack, std::move(b), std::move(a)});
  return last_loaded_;
}

void ExpertsLora::merge(const engine::TensorSpec& tensor, int first_row,
                        std::span<float> values) const {
  const auto found = slices_.find(tensor.name);
  if (found == slices_.end()) return;
  const auto& [stack, expert, first_output] = found->second;
  const std::shared_ptr<const Loaded> loaded = load(*stack);
  const std::size_t cols = tensor.cols;
  const std::size_t outputs = loaded->outputs.size() / (experts_ * stack->rank);
  for (std::size_t row = 0; row < values.size() / cols; ++row) {
    float* sums = &values[row * cols];
    for (std::size_t k = expert * stack->rank; k < (expert + 1) * stack->rank; ++k) {
      const float factor =
          stack->scale * loaded->outputs[k * outputs + first_output + first_row + row];
      const float* terms = &loaded->inputs[k * cols];
      for (std::size_t col = 0; col < cols; ++col) sums[col] += factor * terms[col];
    }
  }
}

}  // namespace corral::checkpoint
