#include <algorithm>
#include <set>

#include "base/text.h"
#include "domain/submission.h"
#include "fleet/artifacts/folder_store.h"
#include "fleet/platforms/platform.h"
#include "inference/engine/sampling_rules.h"

// Each NAME has a file here that defines NAME_platform().
#define CORRAL_PLATFORMS(ROW) \
  ROW(native)                 \
  ROW(vllm)                   \
  ROW(llama_server)

namespace corral::platforms {

#define CORRAL_DECLARE(name) const Platform& name##_platform();
#define CORRAL_LIST(name) &name##_platform(),
CORRAL_PLATFORMS(CORRAL_DECLARE)

const std::vector<const Platform*>& all_platforms() {
  static const std::vector<const Platform*> all{CORRAL_PLATFORMS(CORRAL_LIST)};
  return all;
}

std::vector<std::string> platform_choices() {
  std::vector<std::string> names;
  for (const Platform* platform : all_platforms()) names.push_back(platform->traits.name);
  names.emplace_back(kRemote);
  return names;
}

const Platform* find_platform(std::string_view name) {
  const auto found = std::ranges::find_if(
      all_platforms(), [&](const Platform* one) { return one->traits.name == name; });
  return found == all_platforms().end() ? nullptr : *found;
}

const Platform& platform_of(const Weights& weights) {
  if (const Platform* found = find_platform(weights.platform)) return *found;
  throw internal("This version of Corral has no platform " + weights.platform + ".");
}

Settings default_settings() {
  Settings settings;
  for (const Platform* platform : all_platforms()) {
    const std::string& name = platform->traits.name;
    if (!platform->traits.is_built_in) settings.platforms[name] = {replaced(name, "-", "_"), name};
  }
  return settings;
}

void check_settings(const Settings& settings) {
  constexpr std::string_view kNameCharacters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
  for (const auto& [platform, set] : settings.platforms) {
    const std::string setting = concat("platforms.", set.key, "_environment");
    const auto& reserved = find_platform(platform)->traits.reserved_variables;
    std::set<std::string> names;
    for (const std::string& variable : set.environment) {
      const std::size_t end = variable.find_first_not_of(kNameCharacters);
      if (end == 0 || end == std::string::npos || variable[end] != '=') {
        // It is not quoted, since it may be a piece of a secret.
        throw invalid(concat("Item ", names.size() + 1, " of ", setting, " must be NAME=VALUE. ",
                             "If a value has a comma, write the list as [\"NAME=A,B\"]."));
      }
      const std::string name = variable.substr(0, end);
      if (reserved.contains(name))
        throw invalid(concat(setting, " may not set ", name, ": ", reserved.at(name), "."));
      if (!names.insert(name).second) throw invalid(concat(setting, " sets ", name, " twice."));
    }
  }
}

bool is_greedy(const GenerationParams& params) {
  return engine::is_greedy({.temperature = static_cast<float>(params.temperature)});
}

void check_params(const Platform& platform, const GenerationParams& params) {
  const Traits& traits = platform.traits;
  if (params.temperature <= traits.max_temperature) return;
  throw invalid(concat("temperature must be at most ", traits.max_temperature, " on the platform ",
                       traits.name, ", not ", params.temperature, "."));
}

std::string recipe_of(const Weights& weights) {
  if (weights.is_adapter()) return std::string(artifacts::kAsAdapter);
  return weights.is_only_tokenizer() ? "" : platform_of(weights).recipe(weights.quantization);
}

void name_artifacts(Weights& weights) {
  weights.artifact_id = artifacts::artifact_id(weights.source, recipe_of(weights));
  if (!weights.is_adapter()) return;
  const Weights base = weights.base();
  weights.model.base_artifact_id = artifacts::artifact_id(base.source, recipe_of(base));
}

std::string worker_id(const Weights& weights) {
  const std::string variant = platform_of(weights).variant(weights);
  // One artifact of an adapter may run on several quantizations of its base.
  if (weights.is_adapter()) return worker_id(weights.base()) + "-" + weights.artifact_id;
  return weights.platform + (variant.empty() ? "" : "-" + variant) + "-" + weights.artifact_id;
}

std::map<std::string, std::string> operators_variables(const Weights& weights,
                                                       const Settings& settings) {
  std::map<std::string, std::string> variables;
  if (!settings.platforms.contains(weights.platform)) return variables;
  for (const std::string& variable : settings.platforms.at(weights.platform).environment) {
    const std::size_t equals = variable.find('=');
    variables[variable.substr(0, equals)] = variable.substr(equals + 1);
  }
  return variables;
}

Launch launch_of(const Weights& weights, const Settings& settings, const Host& host,
                 const fs::path& folder, const std::string& address, int port) {
  Launch launch = platform_of(weights).launch(weights, folder, host);
  std::vector<std::string>& words = launch.arguments;
  if (const auto set = settings.platforms.find(weights.platform); set != settings.platforms.end())
    words.insert(words.end(), set->second.arguments.begin(), set->second.arguments.end());
  for (const auto& [name, value] : operators_variables(weights, settings))
    launch.environment[name] = value;
  words.insert(words.end(), {"--host", address, "--port", std::to_string(port)});
  return launch;
}

}  // namespace corral::platforms
