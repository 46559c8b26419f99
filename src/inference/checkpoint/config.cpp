#include "inference/checkpoint/config.h"

#include "base/error.h"
#include "base/fields.h"
#include "base/text.h"
#include "inference/checkpoint/decoder.h"
#include "inference/checkpoint/repo_files.h"

namespace corral::checkpoint {
namespace {

constexpr int kMaxLabels = 4096;
constexpr std::size_t kMaxEosIds = 256;

int parse_labels(Fields& config) {
  const auto named = static_cast<int>(config.take("id2label").size());
  config.require(named <= kMaxLabels, "id2label", concat("at most ", kMaxLabels, " labels"));
  return named > 0 ? named : config.count("num_labels", kMaxLabels, 2);
}

Quantization parse_artifact(Fields fields) {
  if (fields.take("format_version") != kArtifactFormatVersion) {
    throw invalid(concat("This artifact's format is not version ", kArtifactFormatVersion,
                         ", which this Corral reads; quantize the model again."));
  }
  return parse_quantization(fields.text("quantization", ""));
}

bool is_token_id(const Json& value) { return is_integer_within(value, 0, kMaxVocab - 1); }

}  // namespace

ModelConfig parse_config(const Json& json) {
  const Json text = text_model_config(json);
  ModelConfig model;
  model.name = class_of(json);
  model.family = &family_of(text);
  const Json filled = with_defaults(*model.family, text);
  Fields config(filled, kConfigFile);
  engine::Architecture& a = model.architecture = model.family->parse(config);
  a.vocab = config.count("vocab_size", kMaxVocab);
  if (class_of(text) == model.family->classifier) {
    a.labels = parse_labels(config);
    a.tied_head = false;
  }
  model.prediction_layers =
      static_cast<int>(config.integer("num_nextn_predict_layers", 0, kMaxLayers).value_or(0));
  model.quantization = parse_source_quantization(text);
  if (is_token_id(config.take("pad_token_id")))
    model.pad_id = config.take("pad_token_id").get<int>();
  if (config.has(kArtifactKey)) model.artifact = parse_artifact(config.child(kArtifactKey));
  return model;
}

ModelSummary ModelConfig::summary() const {
  return {.architecture = name,
          .parameters = engine::count_parameters(engine::tensor_table(architecture)),
          .context_length = architecture.context,
          .is_classifier = architecture.labels > 0,
          .labels = architecture.labels};
}

std::vector<engine::TokenId> read_eos_ids(const fs::path& folder, const Json& config) {
  std::vector<engine::TokenId> ids;
  const auto add = [&](Fields fields) {
    fields.require(fields.take("eos_token_id").size() <= kMaxEosIds, "eos_token_id",
                   concat("at most ", kMaxEosIds, " ids"));
    for (const Json& id : fields.take("eos_token_id")) {  // a lone number iterates as itself
      fields.require(is_token_id(id), "eos_token_id", "a token id or a list of them");
      ids.push_back(id.get<engine::TokenId>());
    }
  };
  Fields outer(config, kConfigFile);
  add(outer.has("eos_token_id") ? outer : outer.child("text_config"));
  if (const fs::path path = folder / kGenerationConfigFile; fs::is_regular_file(path)) {
    add({read_json(path), kGenerationConfigFile});
  }
  return ids;
}

}  // namespace corral::checkpoint
