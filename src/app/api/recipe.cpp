#include "app/api/recipe.h"

#include <algorithm>

#include "domain/format.h"

namespace corral::api {

std::optional<std::string> why_no_recipe(const Submission& submission) {
  const Weights* weights = submission.weights();
  if (submission.is_blend()) return "is a blend; export its members";
  if (weights == nullptr) return "has no weights here";
  if (submission.is_classifier()) return "is a classifier, and writes no replies";
  const auto is_gguf = [](const SourceFile& file) { return file.name.ends_with(".gguf"); };
  if (std::ranges::any_of(weights->source.files, is_gguf))
    return "was rated as a GGUF file; serve that with llama-server";
  if (weights->artifact_id.empty()) return "has not had its files read yet";
  return std::nullopt;
}

Json recipe_json(const Submission& submission) {
  if (const auto reason = why_no_recipe(submission))
    throw conflict(submission.id + " " + *reason + ".");
  const Weights& weights = *submission.weights();
  return {{"submission_id", submission.id},
          {"source", weights.source},
          {"platform", weights.platform},
          {"quantization", weights.quantization},
          {"context_length", weights.model.context_length},
          {"formatter", stored_format_json(submission.spec.formatter)},
          {"generation_params", submission.spec.params},
          {"has_reward_model", submission.reward.has_value()}};
}

}  // namespace corral::api
