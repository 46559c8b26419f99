#include "domain/submission.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace corral {

std::span<const Submission> Submission::members() const {
  if (const Blend* blend = std::get_if<Blend>(&model)) return blend->members;
  return {};
}

const Weights* Submission::files() const {
  return remote() && remote()->tokenizer ? &*remote()->tokenizer : weights();
}

Weights* Submission::files() { return const_cast<Weights*>(std::as_const(*this).files()); }

std::vector<Weights> Submission::all_weights() const {
  std::vector<Weights> all;
  if (files()) all = files()->with_base();
  if (reward) all.push_back(reward->weights);
  for (const Submission& member : members()) {
    for (Weights& part : member.all_weights()) all.push_back(std::move(part));
  }
  return all;
}

void Submission::go_without_reward(std::string reason) {
  reward.reset();
  why_no_reward = std::move(reason);
  if (spec.best_of_needs_reward) spec.params.best_of = 1;
}

bool Submission::uses_private_repo() const {
  return std::ranges::any_of(all_weights(),
                             [](const Weights& one) { return one.source.has_private_part(); });
}

std::string Submission::platform() const {
  if (is_imported()) return std::string(kImported);
  return weights() ? weights()->platform : std::string(remote() ? kRemote : kBlend);
}

Submission known_to(const Principal& principal, Submission submission) {
  if (submission.has_private_name() && principal.role == Role::kDeveloper &&
      !submission.is_managed_by(principal)) {
    throw no_such_submission(submission.id);
  }
  return submission;
}

void refuse_if_imported(const Submission& submission) {
  if (!submission.is_imported()) return;
  throw conflict(submission.id +
                 " is only a name that was imported with its votes; to run that model, submit it.");
}

void check_can_answer_users(const Submission& submission) {
  const std::string& id = submission.id;
  if (submission.is_classifier()) throw conflict(id + " is a classifier; it cannot chat.");
  if (!submission.is_serving())
    throw conflict(concat(id, " is ", name_of(submission.lifecycle.status), "; deploy it first."));
  if (submission.spec.is_staged) throw conflict(id + " is staged; release it first.");
}

Json submission_body_in(const Json& record) {
  Json body;
  for (const char* field :
       {"model_repo", "model_name", "platform", "quantization", "formatter", "chat_template_kwargs",
        "generation_params", "endpoint_url", "endpoint_model", "endpoint_api", "extra_body",
        "tokenizer_repo", "price"}) {
    if (const Json& value = member(record, field); !value.is_null()) body[field] = value;
  }
  if (member(record, "staged") == true) body["staged"] = true;
  // A model with no name of its own shows its id, which spells out its repo.
  if (record.at("model_name") == record.at("submission_id")) body.erase("model_name");
  return body;
}

}  // namespace corral
