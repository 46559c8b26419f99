// Makes the artifacts of an adapter's base, of a reward model, or of a blend's members.
#include "base/log.h"
#include "base/text.h"
#include "fleet/pipeline/stage.h"

namespace corral::pipeline {
namespace {

net::Task<> prepare_reward(Deployment& deployment, const Submission& owner) {
  return deployment.deployer.prepare(deployment.preparation_of(owner, owner.reward->weights, true));
}

bool has_base(const Submission& submission) {
  return submission.weights() != nullptr && submission.weights()->is_adapter();
}

net::Task<> prepare_base(Deployment& deployment, const Submission& owner) {
  Preparation preparation = deployment.preparation_of(owner, owner.weights()->base(), false);
  // Its hashes were stored with the adapter's.
  preparation.on_hashed = [](Weights) -> net::Task<> { co_return; };
  return deployment.deployer.prepare(std::move(preparation));
}

net::Task<> prepare_dependencies(Deployment& deployment) {
  const Submission submission = deployment.submission();
  if (has_base(submission)) co_await prepare_base(deployment, submission);
  if (submission.reward) co_await deployment.for_reward(prepare_reward(deployment, submission));
  for (const Submission& member : submission.members()) {
    if (const Weights* files = member.files())
      co_await deployment.deployer.prepare(deployment.preparation_of(member, *files, false));
    if (has_base(member)) co_await prepare_base(deployment, member);
    try {
      if (member.reward) co_await prepare_reward(deployment, member);
    } catch (const Error& error) {
      if (is_interruption(error) || member.spec.reward_repo != kDefaultReward) throw;
      log_warning(concat(submission.id, ": ", error.what()));
      throw Error(error.kind(), kDefaultRewardFault);
    }
  }
}

}  // namespace

Stage dependencies_stage() {
  return {.name = "dependencies",
          .applies_to =
              [](const Submission& one) { return has_base(one) || one.reward || one.is_blend(); },
          .run = prepare_dependencies,
          .makes_artifacts = true};
}

}  // namespace corral::pipeline
