#include "fleet/pipeline/stage.h"

#include "base/log.h"
#include "base/text.h"
#include "fleet/pipeline/source_check.h"
#include "store/submissions.h"
#include "store/votes.h"

// Each NAME has a file in stages/ that defines NAME_stage().
#define CORRAL_STAGES(ROW) \
  ROW(access)              \
  ROW(fetch)               \
  ROW(quantize)            \
  ROW(store)               \
  ROW(dependencies)        \
  ROW(render)              \
  ROW(queue)               \
  ROW(deploy)              \
  ROW(stress_check)

namespace corral::pipeline {

#define CORRAL_DECLARE(name) Stage name##_stage();
#define CORRAL_LIST(name) name##_stage(),
CORRAL_STAGES(CORRAL_DECLARE)

const std::vector<Stage>& deployment_stages() {
  static const std::vector<Stage> all{CORRAL_STAGES(CORRAL_LIST)};
  return all;
}

Preparation Deployment::preparation_of(const Submission& owner, const Weights& weights,
                                       bool is_reward) {
  const bool is_operators = is_reward && owner.spec.reward_repo == kDefaultReward;
  return {weights,
          is_operators ? kOperator.secrets : Secrets::open(vault, owner.sealed_secrets),
          {[this](std::string entry) { return writer.log(std::move(entry)); },
           [this](double share, std::string detail) { progress = {share, std::move(detail)}; }},
          [this, is_reward](const Weights& hashed) {
            return writer.write([=](store::Sql&, Submission& stored) {
              // A blend's members have been deployed, so their hashes are known already.
              if (!stored.is_blend())
                (is_reward ? stored.reward->weights : *stored.files()) = hashed;
            });
          }};
}

net::Task<> Deployment::prepare_own_files(jobs::Kind step) {
  // It was submitted before the server moved to a cluster, where adapters are merged.
  if (host.is_cluster && submission().files()->is_adapter() && submission().platform() == kNative) {
    co_await writer.write([](store::Sql&, Submission& stored) {
      *stored.files() = stored.files()->merged();
      platforms::name_artifacts(*stored.files());
    });
  }
  if (!own_files) own_files = preparation_of(submission(), *submission().files(), false);
  co_await deployer.run_step(*own_files, step);
  if (step == jobs::Kind::kStore) own_files.reset();
}

net::Task<> Deployment::for_reward(net::Task<> task) {
  try {
    co_await std::move(task);
    co_return;
  } catch (const Error& error) {
    if (is_interruption(error)) throw;
    const std::string cause = concat("Could not load the reward model. ", error.what());
    if (submission().spec.reward_repo != kDefaultReward) throw Error(error.kind(), cause);
    log_warning(concat(submission().id, ": ", cause));
    if (error.kind() == ErrorKind::kUnavailable && !is_last_attempt)
      throw unavailable(kDefaultRewardFault);
  }
  Submission only_reward = submission();
  only_reward.model = Remote{};
  const SourceCheck check = co_await check_sources(*this, writer.database(), only_reward);
  co_await writer.write([&](store::Sql& sql, Submission& stored) {
    // Doing without it would delete what may be its last copy.
    if (check.risk_to(sql, only_reward)) throw invalid(kDefaultRewardFault);
    // Its rating was earned with that reward model.
    if (store::has_votes(sql, stored.id)) throw invalid(kDefaultRewardFault);
    stored.go_without_reward("the default could not be loaded");
    store::update_spec(sql, stored);
    store::append_log(sql, stored.id, kDefaultRewardFault, "WARNING");
  });
}

}  // namespace corral::pipeline
