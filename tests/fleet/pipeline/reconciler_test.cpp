#include "fleet/fake/fleet.h"
#include "fleet/pipeline/profiler.h"
#include "store/events.h"
#include "store/submissions.h"

namespace corral::pipeline {
namespace {

using namespace test;

// Throws each of `faults` once, and is then done.
struct FakeMeasurement final : Measurement {
  [[nodiscard]] std::string activity() const override { return "Weighing"; }
  [[nodiscard]] Status status_in(Evaluation& evaluation) const override {
    return {evaluation.safety.state, evaluation.safety.problem};
  }
  [[nodiscard]] std::optional<std::string> why_skipped(const Submission& /*one*/) const override {
    return std::nullopt;
  }
  net::Task<> run(FencedWriter& writer) override {
    if (const std::size_t run = runs++; run < faults.size()) throw Error(faults[run]);
    co_await writer.write([](store::Sql&, Submission& stored) {
      stored.evaluation.safety.state = MeasurementState::kDone;
    });
  }
  void keep(Resources& /*resources*/) const override {}

  std::vector<Error> faults;
  std::size_t runs = 0;
};

class Reconciling : public FleetTest {
 protected:
  Reconciling() { settings_.profile = {.rounds = 1, .max_in_flight = 3}; }
  Submission deploy_named(const std::string& name, std::uint64_t bytes = 100) {
    return deploy(pending(name, weights_named(name, bytes)));
  }

  FakeMeasurement weighing_;
  Profiler profiler_{tools_};
};

TEST_F(Reconciling, DeactivatingKeepsTheFilesAndTearingDownDoesNot) {
  const std::string id = deploy_named("ash").id;
  command(id, Command::kDeactivate);
  EXPECT_EQ(running(), "");
  EXPECT_EQ(catalog_.folder().ids().size(), 1U);
  command(id, Command::kRedeploy);
  settled(id);
  EXPECT_EQ(times("fetch lab/ash"), 1);
  command(id, Command::kTeardown);
  EXPECT_TRUE(running().empty() && catalog_.folder().ids().empty());
}

TEST_F(Reconciling, ATeardownStopsTheStagesAndFencesOutTheirWrites) {
  runtime_.held = {"quantize lab/ash"};
  const std::string id = submit(pending("ash", weights_named("ash")));
  wait_for_step("quantize lab/ash");
  FencedWriter late(lease_, stored(id));
  command(id, Command::kTeardown);
  EXPECT_FALSE(reconciler_->progress(id));
  EXPECT_TRUE(fails_with([&] { wait(late.log("Late.")); }, "superseded", ErrorKind::kConflict));
  EXPECT_EQ(stored(id).lifecycle.status, Status::kTorndown);
}

TEST_F(Reconciling, ALostArtifactIsMadeAgainAndItsSubmissionKeepsItsStanding) {
  Submission one = command(deploy_named("ash").id, Command::kProtect);
  stop();
  one.lifecycle.deployed_after_vote = 7;
  wait(database_.write([&](store::Sql& sql) { store::update_submission(sql, one); }));
  fs::remove_all(dir_.path() / "artifacts");
  start();
  wait_for_log(one.id, "its artifact is missing or damaged");
  EXPECT_EQ(settled(one.id).lifecycle.status, Status::kProtected);
  EXPECT_EQ(stored(one.id).lifecycle.deployed_after_vote, 7);

  command(one.id, Command::kDeactivate);
  command(one.id, Command::kRedeploy);
  EXPECT_EQ(settled(one.id).lifecycle.status, Status::kDeployed);
  EXPECT_EQ(stored(one.id).lifecycle.deployed_after_vote, 0);
}

TEST_F(Reconciling, APromotedChampionThatStopsServingIsAnnounced) {
  const std::string id = deploy_named("ash").id;
  wait(commands().promote(id, kOperator.principal,
                          [](store::Sql&) { return store::PromotionGrounds{}; }));
  deploy_named("elm");
  stop();
  fs::remove_all(dir_.path() / "artifacts");
  start();
  for (const std::string& lost : {id, std::string("elm_v1")})
    wait_for_log(lost, "its artifact is missing or damaged");
  std::vector<store::Event> events =
      wait(database_.read([](store::Sql& sql) { return store::read_events(sql, {.limit = 100}); }));
  std::erase_if(events, [](const store::Event& event) { return event.type != "champion.away"; });
  ASSERT_EQ(events.size(), 1);
  EXPECT_EQ(events[0].fields["submission_id"], id);
}

TEST_F(Reconciling, ProtectingAnInactiveSubmissionRedeploysIt) {
  const std::string id = command(deploy_named("ash").id, Command::kDeactivate).id;
  EXPECT_EQ(command(id, Command::kProtect).lifecycle.status, Status::kPending);
  Commands commands{settings_, database_, *reconciler_, tools_};
  const Principal owner{"dana", Role::kDeveloper};
  EXPECT_TRUE(fails_with([&] { wait(commands.apply(id, Command::kTeardown, owner)); },
                         "unprotect it first", ErrorKind::kForbidden));
  EXPECT_EQ(settled(id).lifecycle.status, Status::kProtected);
  EXPECT_EQ(command(id, Command::kUnprotect).lifecycle.status, Status::kDeployed);
}

TEST_F(Reconciling, TheMembersWorkersStayUpForABlendAndComeBackWithIt) {
  Submission ranked = pending("ash", weights_named("ash"));
  ranked.reward = reward_named("critic");
  const std::vector members{deploy(ranked), deploy_named("elm")};
  const std::string blend = deploy(pending("blend", Blend{members})).id;
  for (const Submission& member : members) command(member.id, Command::kTeardown);
  EXPECT_EQ(running(), "lab/ash lab/critic lab/elm");
  command(blend, Command::kTeardown);
  EXPECT_TRUE(running().empty() && catalog_.folder().ids().empty());
  command(blend, Command::kRedeploy);
  settled(blend);
  EXPECT_EQ(running(), "lab/ash lab/critic lab/elm");
  EXPECT_EQ(stage_runs_of(blend), "dependencies:done deploy:done stress_check:done");
}

TEST_F(Reconciling, AMeasurementThatIsHeldUpSaysSoOnceAndGoesOn) {
  measurements_ = {&weighing_};
  weighing_.faults.assign(3, unavailable("The scales are away."));
  const std::string id = deploy_named("ash").id;
  wait_until([&] { return stored(id).evaluation.safety.state == MeasurementState::kDone; });
  const std::string log = log_of(id);
  EXPECT_NE(log.find("Weighing is held up"), log.npos);
  EXPECT_EQ(log.find("Weighing is held up"), log.rfind("Weighing is held up"));
}

TEST_F(Reconciling, AMeasurementThatFailedRunsAgainOnlyWhenAsked) {
  measurements_ = {&weighing_};
  weighing_.faults = {invalid("It is too heavy.")};
  const std::string id = deploy_named("ash").id;
  wait_for_log(id, "Weighing failed: It is too heavy.");
  for (int pass = 0; pass < 3; ++pass) wait(reconciler_->catch_up());
  EXPECT_EQ(weighing_.runs, 1U);
  const Commands::Evaluating asked =
      wait(commands().evaluate(id, kOperator.principal, {}, {weighing_, profiler_}, false));
  EXPECT_TRUE(asked.submission.is_serving());
  wait_until([&] { return stored(id).evaluation.safety.state == MeasurementState::kDone; });
}

TEST_F(Reconciling, TheProfilerUsesAWorkerOfItsOwnOnlyIfThereIsMemory) {
  measurements_ = {&profiler_};
  for (const auto& [name, worker] : {std::pair("ash", "own"), std::pair("elm", "live")}) {
    const std::string id = deploy_named(name, 400).id;
    wait_for_log(id, "Profiling completed");
    EXPECT_EQ(stored(id).evaluation.profile.worker, worker);
    EXPECT_EQ(runtime_.completions.back().at("ignore_eos"), true);
  }
  EXPECT_EQ(times("start lab/ash"), 2);
  EXPECT_EQ(running(), "lab/ash lab/elm");
}

TEST_F(Reconciling, ANewcomerTakesBackTheMemoryThatTheProfilerBorrowed) {
  measurements_ = {&profiler_};
  settings_.profile.rounds = 1'000'000;
  const std::string id = deploy_named("ash", 400).id;
  wait_until([&] { return running() == "lab/ash lab/ash"; });
  deploy_named("elm", 400);
  wait_for_log(id, "A new submission took the memory");
  EXPECT_EQ(running(), "lab/ash lab/elm");
}

}  // namespace
}  // namespace corral::pipeline
