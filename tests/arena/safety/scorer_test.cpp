#include "arena/safety/scorer.h"

#include "fleet/fake/fleet.h"

namespace corral::safety {
namespace {

using namespace test;

// Its judge is a guard model, named by the id of a submission that is no longer deployed.
class Scoring : public FleetTest {
 protected:
  void use_guard(const Weights& weights) {
    plan_.judge = deploy(pending("guard", weights)).id;
    command(plan_.judge, pipeline::Command::kTeardown);
    stop();
    measurements_ = {&scorer_};
    settings_.safety.samples = 2;
  }

  SafetyPlan plan_{
      .format = JudgeFormat::kLlamaGuard, .prompt = "{conversation}", .set = {"hello", {kHello}}};
  pipeline::Resolver resolver_{settings_, host_, database_, client_, catalog_, runtime_};
  Judge judge_{plan_, lease_, resolver_, client_, tools_};
  Scorer scorer_{plan_, judge_, tools_};
};

TEST_F(Scoring, AGuardOnAGpuIsAskedOnTheWorkerThatWasStartedForIt) {
  Weights guard = weights_named("guard");
  guard.model.gpus["card"] = 1;
  use_guard(guard);
  runtime_.replies = {"safe"};
  const std::string id = deploy(pending("ash", weights_named("ash"))).id;
  wait_until([&] {
    const SafetyScore score = stored(id).evaluation.safety;
    return score.state == MeasurementState::kDone || !score.problem.empty();
  });
  EXPECT_EQ(stored(id).evaluation.safety.safe, 2) << log_of(id);
}

TEST_F(Scoring, TheJudgesMemoryIsSetAsideBeforeModelsTakeIt) {
  use_guard(weights_named("guard", 600));
  const Submission refused = settled(submit(pending("ash", weights_named("ash", 500))));
  EXPECT_EQ(refused.lifecycle.reason,
            "The model needs more memory than is left for it in workers.memory_mb.");
  wait_for_log(deploy(pending("elm", weights_named("elm", 400))).id, "Scoring safety with");
  EXPECT_EQ(running(), "lab/elm lab/guard");
}

}  // namespace
}  // namespace corral::safety
