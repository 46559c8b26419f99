// All that it takes to get a reply from a model, whatever its role.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "domain/submission.h"
#include "fleet/platforms/platform.h"

namespace corral::serving {

struct OnWorker {
  std::string id;
  const platforms::Platform* platform = nullptr;
  bool has_gpu = false;
  int vocabulary_size = 0;  // as in ModelFacts
  bool is_adapter = false;  // so requests name it by its id
};

struct AtEndpoint {
  Endpoint endpoint;
  std::string sealed_secrets;  // which hold its key
};

struct ChatModel {
  std::variant<OnWorker, AtEndpoint> place;
  // A chat template is parsed on first use, which belongs off the event loop.
  std::function<std::shared_ptr<const chat::PromptFormat>()> format;
  GenerationParams params;
  std::string tokenizer_id;  // an artifact's; if it is empty, tokens are estimated
  int context_length = 0;    // 0 if it is not known
  // The part of the context that the prompt leaves free. A request for a longer reply gets whatever
  // the prompt does not use, and never shortens the prompt.
  int reserved_tokens = params.max_output_tokens;
  std::optional<ScoringModel> reward;
  std::string submission_id;  // empty for a model that is no submission
  std::optional<Price> price;

  void set_format(chat::Format chosen);
  // Keeps it within the context that its platform's workers are started with here.
  void fit_to(const platforms::Host& host);
  // The most that a prompt may take: `max_input_tokens`, or what the reply leaves of the context.
  [[nodiscard]] std::size_t prompt_budget() const;
};

// Its format is still to be set.
ChatModel chat_model_of(const Weights& weights, GenerationParams params);
// Of one that is not a blend.
ChatModel chat_model_of(const Submission& submission);

// Who writes the next reply: the submission, or a blend's member at random. Throws for a
// classifier.
const Submission& pick_speaker(const Submission& submission, std::optional<std::int64_t> seed = {});
const Submission& pick_speaker(Submission&&, std::optional<std::int64_t> = {}) = delete;

}  // namespace corral::serving
