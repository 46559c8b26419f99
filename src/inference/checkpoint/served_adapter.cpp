#include "inference/checkpoint/served_adapter.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "inference/checkpoint/config.h"
#include "inference/checkpoint/experts_lora.h"
#include "inference/checkpoint/lora.h"
#include "inference/checkpoint/repo_files.h"
#include "inference/checkpoint/stored_names.h"

namespace corral::checkpoint {
namespace {

// The saved name of the weight that a factor changes; nothing for any other tensor.
std::optional<std::string> changed_weight(std::string_view name) {
  if (!name.starts_with(kPeftPrefix)) return std::nullopt;
  name.remove_prefix(kPeftPrefix.size());
  if (!name.ends_with(kFactorA) && !name.ends_with(kFactorB)) return std::nullopt;
  name.remove_suffix(kFactorA.size());
  return concat(name, ".weight");
}

// Where each tensor that an adapter can change lies in its matrix, by name.
std::map<std::string, engine::LowRankChange> possible_changes(const ModelConfig& config) {
  std::map<std::string, engine::LowRankChange> changes;
  std::map<std::pair<int, engine::Role>, int> stacked;
  for (const engine::TensorSpec& tensor : engine::tensor_table(config.architecture)) {
    if (tensor.is_vector || !engine::takes_adapters(tensor.role)) continue;
    int& rows = stacked[{tensor.layer, tensor.role}];
    changes[tensor.name] = {tensor.role, tensor.layer, rows, tensor.rows, tensor.cols};
    rows += tensor.rows;
  }
  return changes;
}

void read_factor(const StoredTensor& factor, float scale, std::span<float> values) {
  factor.read_floats(0, values);
  for (float& value : values) value *= scale;
  if (all_finite(values)) return;
  throw invalid(concat("The adapter's tensor ", excerpt(factor.name),
                       " holds NaN or infinity; its training may have diverged."));
}

std::vector<engine::LowRankChange> read_changes(const fs::path& folder, const ModelConfig& config) {
  const LoraSettings settings = read_lora_settings(read_json(folder / kAdapterConfigFile));
  if (settings.rank > kMaxServedRank)
    throw invalid(
        concat("The adapter must be merged, since its rank is over ", kMaxServedRank, "."));
  StoredTensors tensors;
  open_safetensors(folder / kAdapterWeightsFile, tensors);
  if (tensors.empty()) throw invalid(concat(kAdapterWeightsFile, " holds no tensors."));

  const std::map<std::string, engine::LowRankChange> possible = possible_changes(config);
  std::map<std::string, std::pair<StoredTensor, StoredTensor>> factors;
  for (const auto& [saved_name, tensor] : tensors) {
    const std::optional<std::string> weight = changed_weight(saved_name);
    const std::optional<std::string> name = weight ? table_name(config, *weight) : saved_name;
    if (!name) continue;
    if (!weight || !possible.contains(*name)) {
      throw invalid(concat("The adapter cannot run beside this model, because of its tensor ",
                           excerpt(saved_name), "; merge it into its base."));
    }
    (saved_name.ends_with(kFactorA) ? factors[*name].first : factors[*name].second) = tensor;
  }

  std::vector<engine::LowRankChange> changes;
  for (const auto& [name, pair] : factors) {
    engine::LowRankChange& change = changes.emplace_back(possible.at(name));
    const auto fits = [](const StoredTensor& factor, std::uint64_t rows, std::uint64_t cols) {
      return is_wide_float(factor.dtype) && factor.shape == Shape{rows, cols};
    };
    if (!fits(pair.first, settings.rank, change.inputs) ||
        !fits(pair.second, change.outputs, settings.rank)) {
      throw invalid(concat("The adapter's change to ", excerpt(name),
                           " does not fit this model; check that it is the adapter's base."));
    }
    change.rank = static_cast<int>(settings.rank);
    change.read = [pair, scale = settings.scale](std::span<float> a, std::span<float> b) {
      read_factor(pair.first, 1, a);
      read_factor(pair.second, scale, b);
    };
  }
  return changes;
}

}  // namespace

std::optional<AdapterSize> plain_adapter_size(const Json& adapter_config, const Json& header) {
  if (!header.is_object()) return std::nullopt;
  const LoraSettings settings = read_lora_settings(adapter_config);
  if (settings.rank > kMaxServedRank) return std::nullopt;
  AdapterSize size{.rank = static_cast<int>(settings.rank)};
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    const std::optional<std::string> weight = changed_weight(name);
    const Json& shape = member(entry, "shape");
    const auto is_side = [](const Json& side) { return is_integer_within(side, 1, 1 << 24); };
    if (!weight || weight->ends_with("lm_head.weight") || !shape.is_array() || shape.size() != 2 ||
        !is_side(shape[0]) || !is_side(shape[1]) ||
        shape[name.ends_with(kFactorA) ? 0 : 1] != settings.rank) {
      return std::nullopt;
    }
    size.parameters += shape[0].get<std::uint64_t>() * shape[1].get<std::uint64_t>();
  }
  return size.parameters > 0 ? std::optional(size) : std::nullopt;
}

bool engine_serves_adapter(const Json& config, const Json& header) {
  const ModelConfig model = parse_config(config);
  const std::map<std::string, engine::LowRankChange> possible = possible_changes(model);
  for (const auto& entry : header.items()) {
    const std::optional<std::string> weight = changed_weight(entry.key());
    const std::optional<std::string> name = weight ? table_name(model, *weight) : std::nullopt;
    if (name && !possible.contains(*name)) return false;
  }
  return model.architecture.generates();
}

std::shared_ptr<const engine::Adapter> load_adapter(engine::Engine& engine, const fs::path& base,
                                                    const fs::path& adapter,
                                                    std::vector<engine::TokenId> eos_ids) {
  const Json config = read_json(base / kConfigFile);
  const ModelConfig model = parse_config(config);
  if (!model.architecture.generates()) throw invalid("A classifier's adapter must be merged.");
  const fs::path& named_in = fs::exists(adapter / kGenerationConfigFile) ? adapter : base;
  std::ranges::copy(read_eos_ids(named_in, text_model_config(config)), std::back_inserter(eos_ids));
  return engine.load_adapter(read_changes(adapter, model), std::move(eos_ids));
}

void copy_adapter(const fs::path& base, const fs::path& adapter, const fs::path& destination) {
  for (const fs::path name : {std::string(kAdapterConfigFile), std::string(kAdapterWeightsFile)})
    fs::copy_file(adapter / name, destination / name);
  copy_companion_files(base, adapter, destination);
}

}  // namespace corral::checkpoint
