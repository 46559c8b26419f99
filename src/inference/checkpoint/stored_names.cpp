#include "inference/checkpoint/stored_names.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <utility>

#include "base/text.h"

namespace corral::checkpoint {
namespace {

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

bool is_needless(const ModelConfig& config, std::string_view name) {
  if (name.starts_with("model.")) name.remove_prefix(name.find('.') + 1);
  if (starts_with_any(name, {"vision_tower.", "multi_modal_projector.", "visual.", "embed_vision.",
                             "audio_tower.", "embed_audio.", "mtp."})) {
    return true;
  }
  if (!name.starts_with("layers.")) return false;
  name.remove_prefix(name.find('.') + 1);
  int layer = -1;
  name.remove_prefix(std::from_chars(name.data(), name.data() + name.size(), layer).ptr -
                     name.data());
  const engine::Architecture& a = config.architecture;
  if (layer < 0) return false;
  if (layer >= a.layer_count()) return layer < a.layer_count() + config.prediction_layers;
  const auto& attention = a.layers[layer].attention;
  return attention && attention->cache_lender &&
         starts_with_any(name, {".self_attn.k_proj.", ".self_attn.v_proj.", ".self_attn.k_norm."});
}

// The index-th of the `parts` matrices that each expert's own is made of, counted through them all.
StoredTensor view_of(const StoredTensor& stack, std::uint64_t experts, std::uint64_t parts,
                     std::uint64_t index) {
  const Shape& shape = stack.shape;
  if (!stack.dtype || shape.size() != 3 || shape[0] != experts || shape[1] % parts != 0) {
    throw invalid(concat("The tensor ", excerpt(stack.name), " has the type ", stack.dtype_name,
                         " and the shape ", to_string(shape), ", which is not a stack of the ",
                         experts, " experts in config.json."));
  }
  StoredTensor view = stack;
  view.shape = {shape[1] / parts, shape[2]};
  view.offset += index * element_count(view.shape) * byte_width(*stack.dtype);
  return view;
}

void add_once(StoredTensors& tensors, const std::string& name, StoredTensor tensor) {
  const std::string saved_name = tensor.name;
  const auto [entry, is_new] = tensors.emplace(name, std::move(tensor));
  if (is_new) return;
  throw invalid(concat("The checkpoint has both ", excerpt(entry->second.name), " and ",
                       excerpt(saved_name), ", which stand for the same weights."));
}

}  // namespace

std::optional<std::string> table_name(const ModelConfig& config, std::string saved_name) {
  // transformers has nested a text model as language_model.model and as model.language_model.
  std::string name = replaced(std::move(saved_name), "language_model.", "");
  if (name.starts_with("model.model.")) name.erase(0, name.find('.') + 1);
  if (is_needless(config, name)) return std::nullopt;
  for (const auto& [other, own] : config.family->spellings) name = replaced(name, other, own);
  return name;
}

StoredTensors with_table_names(const ModelConfig& config, const StoredTensors& saved) {
  StoredTensors renamed;
  for (const auto& [saved_name, tensor] : saved) {
    if (const auto name = table_name(config, saved_name)) add_once(renamed, *name, tensor);
  }
  return renamed;
}

std::optional<std::string> stack_name(const engine::TensorSpec& tensor) {
  const bool is_in = tensor.role == engine::Role::kExpertsIn;
  if (!is_in && tensor.role != engine::Role::kExpertsOut) return std::nullopt;
  return tensor.name.substr(0, tensor.name.find(".experts.")) +
         (is_in ? ".experts.gate_up_proj" : ".experts.down_proj");
}

void unstack_experts(const ModelConfig& config, const engine::TensorTable& table,
                     StoredTensors& tensors) {
  std::map<std::string, std::uint64_t> views;  // how many each stack has given
  for (const engine::TensorSpec& tensor : table) {
    const std::optional<std::string> name = stack_name(tensor);
    if (!name) continue;
    for (const char* suffix : {"", "_scale", "_scale_inv"}) {
      const auto stack = find_stored(tensors, *name + suffix);
      if (stack == tensors.end()) continue;
      add_once(tensors, tensor.name + suffix,
               view_of(stack->second, config.architecture.experts.count,
                       tensor.role == engine::Role::kExpertsIn ? 2 : 1, views[stack->first]++));
    }
  }
  for (const auto& [name, count] : views) tensors.erase(name);
}

}  // namespace corral::checkpoint
