#include "fleet/pipeline/holdings.h"

namespace corral::pipeline {
namespace {

void add_holdings(const Submission& owner, std::vector<Holding>& holdings) {
  if (const Weights* files = owner.files()) {
    holdings.push_back({*files,
                        (owner.remote() ? "the tokenizer of " : "the weights of ") + owner.id,
                        owner.sealed_secrets});
    if (files->is_adapter())
      holdings.push_back({files->base(), "the base of " + owner.id, owner.sealed_secrets});
  }
  if (owner.reward) {
    holdings.push_back({owner.reward->weights, "the reward model of " + owner.id,
                        owner.sealed_secrets, owner.spec.reward_repo == kDefaultReward});
  }
  for (const Submission& member : owner.members()) add_holdings(member, holdings);
}

}  // namespace

bool holds_files(const Lifecycle& life) {
  return life.is_deploying() || is_serving(life.status) || life.status == Status::kInactive ||
         life.teardown_due_ms != 0;
}

bool has_proved_access(const Lifecycle& life) {
  const bool starts_over =
      life.status == Status::kPending && life.deployed_after_log > 0 && life.teardown_due_ms == 0;
  return holds_files(life) && !starts_over;
}

std::vector<Holding> holdings_of(const Submission& submission) {
  std::vector<Holding> holdings;
  if (holds_files(submission.lifecycle)) add_holdings(submission, holdings);
  std::erase_if(holdings, [](const Holding& one) { return one.weights.artifact_id.empty(); });
  return holdings;
}

std::vector<Holding> sole_holdings_of(const Submission& submission,
                                      std::span<const Submission> all) {
  std::vector<Holding> sole = holdings_of(submission);
  for (const Submission& other : all) {
    if (other.id == submission.id) continue;
    for (const Holding& shared : holdings_of(other)) {
      std::erase_if(sole, [&](const Holding& own) {
        return own.weights.artifact_id == shared.weights.artifact_id;
      });
    }
  }
  return sole;
}

}  // namespace corral::pipeline
