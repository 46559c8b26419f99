// Logs how the submission will be served, and warns of settings that will not work as meant.
#include <algorithm>

#include "base/text.h"
#include "fleet/capacity/placement.h"
#include "fleet/pipeline/stage.h"
#include "inference/chat/presets.h"
#include "store/submissions.h"

namespace corral::pipeline {
namespace {

// A preset's end-of-turn markers that are plain text to this model, and so could show in a reply.
std::vector<std::string> unheeded_markers(const Spec& spec, const tokenizer::Tokenizer& tokenizer) {
  const auto preset = std::ranges::find_if(chat::presets(), [&](const chat::Preset& one) {
    return spec.formatter == chat::Format(one.formatter);
  });
  if (preset == chat::presets().end()) return {};
  std::vector<std::string> markers = preset->end_of_turn;
  std::erase_if(markers, [&](const std::string& marker) {
    return tokenizer.special_id(marker) ||
           std::ranges::count(spec.params.stopping_words, marker) > 0;
  });
  return markers;
}

std::string describe_ranking(const Submission& submission) {
  if (!submission.reward) {
    return "Candidates are ranked by likelihood, with no reward model: " +
           submission.why_no_reward + ".";
  }
  const Source& source = submission.reward->weights.source;
  return "Candidates are ranked by " +
         (source.is_private ? "a private reward model"
                            : "the reward model " + short_name_of(source.location)) +
         ".";
}

net::Task<> describe_service(Deployment& deployment) {
  FencedWriter& writer = deployment.writer;
  const Submission submission = deployment.submission();
  const serving::ChatModel model = serving::chat_model_of(submission);
  const auto tokenizer = co_await deployment.workers.tokenizer_of(model.tokenizer_id);
  co_await writer.log(
      tokenizer ? "Prompts are counted with the model's own tokenizer."
                : "Prompts are counted by an estimate; give tokenizer_repo to count exactly.");
  if (std::cmp_less(model.prompt_budget(), model.params.max_input_tokens)) {
    co_await writer.log(
        concat("The model's context, or its worker's cache, leaves ", model.prompt_budget(),
               " tokens for the prompt, which is less than max_input_tokens."),
        "WARNING");
  }
  if (submission.is_classifier()) {
    co_await writer.log(
        "It is a classifier: it fights no battles, and can be named as a reward model or a judge.");
  } else if (model.params.best_of > 1) {
    co_await writer.log(describe_ranking(submission));
  }
  const Weights* weights = submission.weights();
  if (weights == nullptr) co_return;
  if (const auto markers = unheeded_markers(submission.spec, tokenizer.value()); !markers.empty()) {
    co_await writer.log("The model has no token for the formatter's " + join(markers, " or ") +
                            "; add that to stopping_words if it shows in replies.",
                        "WARNING");
  }

  const fs::path files =
      co_await deployment.deployer.catalog.small_files(weights->whole_model().artifact_id);
  const Json manifest = read_json(files / artifacts::kManifestFile);
  co_await writer.write([&](store::Sql& sql, Submission& stored) {
    if (manifest.contains("parameters"))
      stored.files()->model.parameters = manifest["parameters"].get<std::uint64_t>();
    const capacity::GpuClaim claim = capacity::gpu_claim(*weights, deployment.host);
    const std::string on_gpus =
        claim.is_reserved ? concat(" and ", human_bytes(claim.gpus * claim.bytes), " on GPUs") : "";
    store::append_log(
        sql, stored.id,
        concat("Service ", platforms::worker_id(*weights), ": ", deployment.host.threads,
               " threads, at most ", human_bytes(weights->model.worker_memory_bytes), " of memory",
               on_gpus, "."));
  });
}

}  // namespace

Stage render_stage() {
  return {"render", [](const Submission& one) { return !one.is_blend(); }, describe_service};
}

}  // namespace corral::pipeline
