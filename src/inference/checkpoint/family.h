// A family of models: how its config.json is read, and what its tensors are called. Each file in
// families/ defines `std::vector<Family> families::<the file's name>()`, which the build finds.
#pragma once

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/fields.h"
#include "base/json.h"
#include "inference/engine/architecture.h"

namespace corral::checkpoint {

struct Family {
  // These three are transformers' names. Where it has no classifier, the name is the one that it
  // would give, and only Corral loads it.
  std::string generator;
  std::string classifier;
  std::string model_type;
  // Multimodal classes that hold this model as their text model.
  std::vector<std::string> wrappers;
  // transformers' values for fields that a config may leave out, as JSON.
  std::string defaults = "{}";
  engine::Architecture (*parse)(Fields& config) = nullptr;
  // Other spellings within its tensors' names, each with the one that its table has.
  std::vector<std::pair<std::string, std::string>> spellings;
  // transformers reads a layer's experts only as two tensors of three dimensions.
  bool stacks_experts = false;
};

// Of a config.json. Refuses a class that no family has.
const Family& family_of(const Json& config);

// The first of a config's `architectures`.
std::string class_of(const Json& config);

// The config of a multimodal model's text model, as if that had been saved by itself. Any other
// config comes back as it is.
Json text_model_config(const Json& config);

Json with_defaults(const Family& family, const Json& config);

// A refusal that ends by naming the platforms to use instead.
Error unsupported(const std::string& cause);

}  // namespace corral::checkpoint

#include "family_files.h"
