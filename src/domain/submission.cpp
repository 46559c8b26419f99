#include "domain/submission.h"

#include "domain/conversation.h"

namespace corral {

void to_json(Json& json, const Spec& spec) {
  json["model_repo"] = spec.model_repo;
  json["model_name"] = spec.model_name;
  json["platform"] = name_of(spec.platform);
  json["quantization"] = spec.quantization;
  json["generation_params"] = spec.params;
  json["formatter"] = formatter_json(spec.formatter);
  json["endpoint_url"] = spec.endpoint.url;
  json["endpoint_model"] = spec.endpoint.model;
  json["endpoint_api"] = spec.endpoint.api;
}

void from_json(const Json& json, Spec& spec) {
  Problems problems;
  spec.model_repo = json.at("model_repo");
  spec.model_name = json.at("model_name");
  spec.platform = named<Platform>(json.at("platform").get<std::string>()).value();
  spec.quantization = json.at("quantization");
  spec.params = json.at("generation_params");
  spec.formatter = parse_formatter(json.at("formatter"), problems);
  spec.endpoint = {json.at("endpoint_url"), json.at("endpoint_model"), json.at("endpoint_api")};
  throw_if_any(problems);
}

void to_json(Json& json, const ModelFacts& facts) {
  json["architecture"] = facts.architecture;
  json["parameters"] = or_null(facts.parameters);
  json["context_length"] = facts.context_length;
  json["worker_memory_bytes"] = facts.worker_memory_bytes;
}

void from_json(const Json& json, ModelFacts& facts) {
  facts.architecture = json.at("architecture");
  if (!json.at("parameters").is_null()) facts.parameters = json["parameters"].get<std::uint64_t>();
  facts.context_length = json.at("context_length");
  facts.worker_memory_bytes = json.at("worker_memory_bytes");
}

}  // namespace corral
