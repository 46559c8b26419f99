// A model's files, and what is known of them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "domain/source.h"
#include "inference/chat/format.h"

namespace corral {

// The platform that is Corral's own engine.
inline constexpr std::string_view kNative = "native";

struct ModelFacts {
  std::string architecture;
  std::optional<std::uint64_t> parameters;  // counted from the tensors, once they have been read
  int context_length = 0;
  std::uint64_t worker_memory_bytes = 0;
  std::vector<std::string> labels;  // a classifier's; a chat model has none
  std::map<std::string, int> gpus;  // that its worker takes, by name
  int vocabulary_size = 0;          // the model's, where its platform refuses larger ids; else 0
  // Of an adapter that runs beside its base; its `worker_memory_bytes` are then its own share.
  int adapter_rank = 0;
  std::uint64_t base_memory_bytes = 0;
  std::string base_artifact_id;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ModelFacts, architecture, parameters,
                                                context_length, worker_memory_bytes, labels, gpus,
                                                vocabulary_size, adapter_rank, base_memory_bytes,
                                                base_artifact_id)

// What one artifact is made from, and what runs it.
struct Weights {
  Source source;
  ModelFacts model;
  std::string quantization;  // by the platform's name for it; empty if this is only a tokenizer
  std::string artifact_id;   // empty until the source's hashes are known
  std::string platform{kNative};

  [[nodiscard]] bool is_only_tokenizer() const { return quantization.empty(); }
  // Whether it is a LoRA adapter that runs beside its base. One that is merged is a whole model.
  [[nodiscard]] bool is_adapter() const { return model.adapter_rank > 0 && !source.base.empty(); }
  // An adapter's base. It keeps the rank, on which a platform's worker may depend.
  [[nodiscard]] Weights base() const;
  // The whole model that a worker loads for it: an adapter's base, or else itself.
  [[nodiscard]] Weights whole_model() const { return is_adapter() ? base() : *this; }
  // An adapter merged into its base, with no artifact id yet.
  [[nodiscard]] Weights merged() const;
  // Itself, then an adapter's base.
  [[nodiscard]] std::vector<Weights> with_base() const;
};

// A model that reads replies, on the native engine: a reward model or a judge.
struct ScoringModel {
  Weights weights;
  chat::Format formatter;
};

void to_json(Json& json, const ScoringModel& model);
void from_json(const Json& json, ScoringModel& model);

}  // namespace corral
