#include "inference/checkpoint/family.h"

#include <algorithm>
#include <iterator>

#include "base/text.h"
#include "inference/checkpoint/repo_files.h"

namespace corral::checkpoint {
namespace {

const std::vector<Family>& all_families() {
  static const std::vector<Family> kAll = [] {
    std::vector<Family> all;
    for (const auto file : families::kFiles) std::ranges::move(file(), std::back_inserter(all));
    return all;
  }();
  return kAll;
}

bool is_wrapper(const Family& family, const std::string& name) {
  return std::ranges::count(family.wrappers, name) > 0;
}

Error unknown_class(const std::string& name) {
  std::vector<std::string> known;
  for (const Family& family : all_families()) {
    if (std::ranges::count(known, family.model_type) == 0) known.push_back(family.model_type);
  }
  return unsupported(concat("The architecture ", excerpt(name),
                            " is not a chat model or sequence classifier of the native engine's "
                            "types (",
                            join(known, ", "), ")"));
}

// An image's tokens have three positions, and a text's have the same one three times.
void drop_image_positions(Json& config) {
  for (const char* field : {"rope_parameters", "rope_scaling"}) {
    if (!member(config, field).is_object()) continue;
    Json& rope = config[field];
    rope.erase("mrope_section");
    rope.erase("mrope_interleaved");
    for (const char* kind : {"type", "rope_type"}) {
      if (member(rope, kind) == "mrope") rope[kind] = "default";
    }
  }
}

}  // namespace

Error unsupported(const std::string& cause) {
  return invalid(cause +
                 "; serve this model with the platform vllm, or from an endpoint with the platform "
                 "remote.");
}

std::string class_of(const Json& config) {
  Fields fields(config, kConfigFile);
  const Json& names = fields.take("architectures");
  fields.require(names.is_array() && !names.empty() && names[0].is_string(), "architectures",
                 "a list that names the model's class");
  return names[0].get<std::string>();
}

const Family& family_of(const Json& config) {
  const std::string name = class_of(config);
  std::vector<const Family*> inside;
  for (const Family& family : all_families()) {
    if (name == family.generator || name == family.classifier) return family;
    if (is_wrapper(family, name)) inside.push_back(&family);
  }
  if (inside.empty()) throw unknown_class(name);
  const std::string type = Fields(config, kConfigFile).child("text_config").text("model_type", "");
  if (inside.size() == 1 || type.empty()) return *inside.front();
  const auto named = std::ranges::find(inside, type, &Family::model_type);
  if (named == inside.end()) throw unknown_class(concat(name, " around ", type));
  return **named;
}

Json with_defaults(const Family& family, const Json& config) {
  Json filled = parse_json(family.defaults, "A family's defaults");
  filled.update(config);
  return filled;
}

Json text_model_config(const Json& config) {
  const Family& family = family_of(config);
  const std::string name = class_of(config);
  if (!is_wrapper(family, name)) return config;
  const Json& nested = member(config, "text_config");
  Json text = nested.is_object() ? nested : config;
  const bool is_tied = member(text, "tie_word_embeddings") == true;
  for (const char* field :
       {"dtype", "torch_dtype", "quantization_config", "compression_config", "eos_token_id",
        "id2label", "label2id", "num_labels", "problem_type", "tie_word_embeddings"}) {
    if (!member(config, field).is_null()) text[field] = config[field];
  }
  // transformers has read either flag. If the head turns out to differ, the model is untied.
  if (is_tied) text["tie_word_embeddings"] = true;
  if (member(text, "pad_token_id").is_null() && config.contains("pad_token_id"))
    text["pad_token_id"] = config["pad_token_id"];
  for (const char* field : {"vision_config", "audio_config", "auto_map"}) text.erase(field);
  drop_image_positions(text);
  text["architectures"] =
      Json::array({name.ends_with("Classification") ? family.classifier : family.generator});
  text["model_type"] = family.model_type;
  return with_defaults(family, text);
}

}  // namespace corral::checkpoint
