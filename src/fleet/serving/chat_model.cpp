#include "fleet/serving/chat_model.h"

#include <algorithm>
#include <random>

namespace corral::serving {

void ChatModel::set_format(chat::Format chosen) {
  format = [chosen = std::move(chosen)] { return chat::prompt_format(chosen); };
}

void ChatModel::fit_to(const platforms::Host& host) {
  const auto* worker = std::get_if<OnWorker>(&place);
  if (worker == nullptr || worker->platform == nullptr) return;  // a preview has no platform
  const int most = host.shape_of(worker->platform->traits.name).context_tokens;
  if (most == 0 || most >= context_length) return;
  context_length = most;
  if (reserved_tokens >= most) reserved_tokens = most / 2;
}

std::size_t ChatModel::prompt_budget() const {
  if (context_length == 0) return params.max_input_tokens;
  return std::clamp(context_length - std::min(reserved_tokens, params.max_output_tokens), 0,
                    params.max_input_tokens);
}

ChatModel chat_model_of(const Weights& weights, GenerationParams params) {
  ChatModel model{.place = OnWorker{platforms::worker_id(weights), &platforms::platform_of(weights),
                                    !weights.model.gpus.empty(), weights.model.vocabulary_size,
                                    weights.is_adapter()},
                  .params = std::move(params),
                  .tokenizer_id = weights.artifact_id,
                  .context_length = weights.model.context_length};
  // A GGUF file's context is not known when the defaults are chosen.
  if (!model.params.is_set("max_output_tokens")) {
    model.reserved_tokens = std::min(model.reserved_tokens, model.context_length / 2);
  }
  return model;
}

ChatModel chat_model_of(const Submission& submission) {
  const Weights* files = submission.files();
  ChatModel model =
      submission.weights()
          ? chat_model_of(*files, submission.spec.params)
          : ChatModel{.place = AtEndpoint{submission.remote()->endpoint, submission.sealed_secrets},
                      .params = submission.spec.params,
                      .tokenizer_id = files ? files->artifact_id : ""};
  model.set_format(submission.spec.formatter);
  model.reward = submission.reward;
  model.submission_id = submission.id;
  model.price = submission.spec.price;
  return model;
}

const Submission& pick_speaker(const Submission& submission, std::optional<std::int64_t> seed) {
  if (submission.is_classifier())
    throw invalid(submission.id + " is a classifier; it cannot chat.");
  if (!submission.is_blend()) return submission;
  thread_local std::mt19937_64 random{std::random_device()()};
  const std::uint64_t draw = seed ? std::mt19937_64(*seed)() : random();
  return submission.members()[draw % submission.members().size()];
}

}  // namespace corral::serving
