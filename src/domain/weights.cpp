#include "domain/weights.h"

#include <utility>

#include "domain/format.h"

namespace corral {

Weights Weights::merged() const {
  Weights whole = *this;
  whole.artifact_id = whole.model.base_artifact_id = "";
  whole.model.worker_memory_bytes = std::exchange(whole.model.base_memory_bytes, 0);
  whole.model.adapter_rank = 0;
  return whole;
}

Weights Weights::base() const {
  Weights whole = merged();
  whole.source = source.base.front();
  whole.artifact_id = model.base_artifact_id;
  whole.model.adapter_rank = model.adapter_rank;
  return whole;
}

std::vector<Weights> Weights::with_base() const {
  if (is_adapter()) return {*this, base()};
  return {*this};
}

void to_json(Json& json, const ScoringModel& model) {
  json["source"] = model.weights.source;
  json["model"] = model.weights.model;
  json["quantization"] = model.weights.quantization;
  json["artifact_id"] = model.weights.artifact_id;
  json["formatter"] = stored_format_json(model.formatter);
}

void from_json(const Json& json, ScoringModel& model) {
  model.weights = {json.at("source"), json.at("model"), json.at("quantization"),
                   json.at("artifact_id")};
  model.formatter = stored_format(json.at("formatter"));
}

}  // namespace corral
