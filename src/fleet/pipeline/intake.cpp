#include "fleet/pipeline/intake.h"

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "fleet/capacity/capacity.h"
#include "fleet/pipeline/allowance.h"
#include "fleet/pipeline/defaults.h"
#include "fleet/pipeline/lifecycle.h"
#include "fleet/pipeline/stage.h"
#include "fleet/pipeline/twin.h"
#include "fleet/serving/endpoint_request.h"
#include "store/submissions.h"
#include "store/votes.h"

namespace corral::pipeline {
namespace {

constexpr const char* kDefaultRewardRepo = "Skywork/Skywork-Reward-V2-Qwen3-0.6B";

// Empty, with the reason, if there is no default.
std::string default_reward_name(const std::string& set, const Host& host, std::string& why_none) {
  if (set == "auto") {
    if (host.threads >= platforms::kThreadsForDefaultScoringModels) return kDefaultRewardRepo;
    why_none = "the default is off on a small CPU";
  } else if (set == kNoReward || set.empty()) {
    why_none = "the operator has set no default";
  } else {
    return set;
  }
  return "";
}

std::string describe_origin(const Weights* weights) {
  if (weights == nullptr) return "served by a remote endpoint";
  const Source& source = weights->source;
  const char* adapter = "";
  if (!source.base.empty() && weights->platform == kNative)
    adapter = "a LoRA adapter to merge into its base, a ";
  if (weights->is_adapter()) adapter = "a LoRA adapter to run beside its base, a ";
  return concat(adapter, weights->model.architecture, " on ", weights->platform, ", ",
                human_bytes(source.bytes()),
                source.is_folder() ? ", from a folder" : ", at commit " + source.commit);
}

std::vector<std::string> warnings_about(const Submission& submission, const Host& host) {
  std::vector<std::string> warnings;
  if (const Weights* weights = submission.weights())
    warnings = platforms::platform_of(*weights).warnings(*weights, submission.spec.params, host);
  if (const auto* formatter = std::get_if<chat::Formatter>(&submission.spec.formatter))
    std::ranges::move(chat::formatter_warnings(*formatter), std::back_inserter(warnings));
  if (const auto unapplied = serving::unapplied_settings(submission); !unapplied.empty())
    warnings.push_back("The endpoint's API has no place for " + join(unapplied, ", ") + ".");
  return warnings;
}

void accept(store::Sql& sql, Submission& submission, const std::string& name,
            const std::string& description) {
  submission.created_ms = now_ms();
  submission.lifecycle = {.reason = "submitted by " + submission.owner,
                          .changed_ms = submission.created_ms,
                          .deployed_after_vote = store::last_vote_sequence(sql)};
  store::insert_submission(sql, submission, name);
  store::append_log(sql, submission.id, concat("Accepted ", name, ": ", description, "."));
}

// A member's weights and keys serve the blend, so only their owner may put it in one.
Submission blend_member(store::Sql& sql, const std::string& id, const Principal& submitter) {
  std::optional<Submission> member = store::find_submission(sql, id);
  if (!member || !member->is_managed_by(submitter)) {
    throw invalid("You have no submission " + printable(utf8_prefix(id, 64)) + ".");
  }
  refuse_if_imported(*member);
  if (member->is_blend() || member->is_classifier()) {
    throw invalid(concat(id, " is a ", member->is_blend() ? "blend" : "classifier",
                         ", and a blend's members must be chat models."));
  }
  if (!member->is_serving() && member->lifecycle.status != Status::kInactive) {
    throw conflict(concat(id, " is ", name_of(member->lifecycle.status), "; deploy it first."));
  }
  return *std::move(member);
}

}  // namespace

net::Task<Resolved> Intake::resolve(Requester requester, const SubmissionRequest& request) {
  platforms::ModelRequest model = request.model;
  model.may_share_base = true;
  if (model.platform == kNative && !request.has_quantization && host.native_uses_cuda &&
      !host.gpus.empty() && host.gpus.front().has_fp8) {
    model.quantization = "fp8";
  }
  if (request.endpoint) model = {request.model.tokenizer};
  if (model.name.repo.empty()) co_return Resolved();
  if (request.has_platform) co_return co_await resolver.resolve(requester, model);
  co_return co_await resolver.resolve_on_best_platform(requester, model);
}

net::Task<> Intake::add_reward(Requester requester, const SubmissionRequest& request,
                               Submission& submission, Notes& notes) {
  const Spec& spec = submission.spec;
  const bool is_default = spec.reward_repo == kDefaultReward;
  const bool has_choice = spec.params.best_of > 1 && !submission.is_classifier();
  std::string& why_none = submission.why_no_reward;
  std::string name = spec.reward_repo;
  if (!has_choice) why_none = "there is only one candidate";
  if (name == kNoReward) why_none = "none was asked for";
  if (name == kNoReward || (is_default && !has_choice)) co_return;
  if (is_default) name = default_reward_name(settings.reward.default_model, host, why_none);
  if (name.empty()) co_return;

  if (is_default) requester = kOperator;
  try {
    ScoringModel reward =
        co_await resolver.resolve_scoring_model(requester, name, request.reward_formatter);
    serving::check_reward_labels(reward.weights.model.labels);
    capacity::WorkerSet together = capacity::workers_of(submission);
    together.emplace("reward", reward.weights);
    if (const auto lack = capacity::shortfall_of(together, {}, host))
      throw invalid(concat("It does not fit beside the model in ", limit_of(lack.resource), "."));
    if (has_choice) submission.reward = reward;
  } catch (const Error& error) {
    const std::string cause =
        concat("Could not load the reward model ", short_name_of(name), ". ", error.what());
    if (!is_default) throw Error(error.kind(), cause);
    why_none = "the default could not be loaded";
    log_warning(cause);
    notes.push_back({.level = "WARNING", .entry = kDefaultRewardFault});
  }
}

net::Task<std::string> Intake::submit(Principal submitter, Json body, Options options) {
  SubmissionRequest request = parse_submission_request(body, settings.limits);
  request.secrets.may_use_operator_token = submitter.is_admin();
  const Requester requester{submitter, request.secrets};
  if (request.endpoint) check_endpoint(request.endpoint->url, submitter, settings);

  const Resolved found = co_await resolve(requester, request);
  Notes notes;
  if (!request.formatter && found.trained_format) {
    request.formatter = found.trained_format;
    notes.push_back({0, "INFO", "No formatter was given; using the one that it was trained with."});
  }
  const Spec spec = co_await net::blocking(
      [&] { return spec_for(request, found.chat_template, found.weights.model, settings); });
  if (!request.formatter) notes.push_back({0, "INFO", describe_default_format(spec.formatter)});
  Submission submission{.owner = submitter.name,
                        .is_internal = submitter.is_internal,
                        .spec = spec,
                        .sealed_secrets = request.secrets.seal(vault),
                        .model = found.weights};
  if (request.endpoint) {
    Remote& remote = submission.model.emplace<Remote>(*request.endpoint);
    if (!found.weights.source.files.empty()) remote.tokenizer = found.weights;
  }
  if (const Weights* weights = submission.weights())
    platforms::check_params(platforms::platform_of(*weights), spec.params);
  for (const std::string& warning : warnings_about(submission, host))
    notes.push_back({0, "WARNING", warning});
  co_await add_reward(requester, request, submission, notes);
  if (!submission.reward) submission.go_without_reward(submission.why_no_reward);
  if (options.reuses_twin) {
    const std::optional<std::string> twin = co_await find_twin(database, vault, submission);
    if (twin) co_return *twin;
  }
  if (options.is_dry_run) {
    co_await database.read(
        [&](store::Sql& sql) { check_live_submissions(sql, submitter, settings, 1); });
    co_return std::string();
  }

  const std::string& repo = submission.spec.model_repo;
  co_await database.write([&](store::Sql& sql) {
    accept(sql, submission, request.endpoint ? repo : short_name_of(repo),
           describe_origin(submission.weights()));
    check_live_submissions(sql, submitter, settings);
    for (const LogEntry& note : notes)
      store::append_log(sql, submission.id, note.entry, note.level);
  });
  on_accepted();
  co_return submission.id;
}

net::Task<std::string> Intake::submit_blend(Principal submitter, Json body) {
  const BlendRequest request = parse_blend_request(body);
  Submission blend{.owner = submitter.name,
                   .is_internal = submitter.is_internal,
                   .spec = request.spec,
                   .sealed_secrets = Secrets().seal(vault),
                   .why_no_reward = "each member has its own"};
  co_await database.write([&](store::Sql& sql) {
    std::vector<Submission>& members = blend.model.emplace<Blend>().members;
    GenerationParams& most = blend.spec.params;
    most.best_of = most.max_input_tokens = most.max_output_tokens = 1;
    for (const std::string& id : request.members) {
      const GenerationParams& own =
          members.emplace_back(blend_member(sql, id, submitter)).spec.params;
      most.best_of = std::max(most.best_of, own.best_of);
      most.max_input_tokens = std::max(most.max_input_tokens, own.max_input_tokens);
      most.max_output_tokens = std::max(most.max_output_tokens, own.max_output_tokens);
    }
    if (!blend.spec.is_staged) check_members_are_released(blend);
    if (const auto lack = capacity::shortfall_of(capacity::workers_of(blend), {}, host)) {
      throw invalid(concat("The members together need more memory than there is in ",
                           limit_of(lack.resource), "."));
    }
    accept(sql, blend, blend.spec.model_repo,
           "each turn is answered by one of " + join(request.members, ", "));
    check_live_submissions(sql, submitter, settings);
  });
  on_accepted();
  co_return blend.id;
}

}  // namespace corral::pipeline
