#include "fleet/capacity/capacity.h"

#include "fleet/fake/submissions.h"
#include "support/support.h"

namespace corral::capacity {
namespace {

using namespace test;

Submission queued(const std::string& id, std::uint64_t bytes, std::int64_t since_ms) {
  Submission one =
      in_state(pending(id, weights_named(id, bytes)), Status::kPending, Phase::kQueued);
  one.lifecycle.changed_ms = since_ms;
  return one;
}

Host with_memory(std::uint64_t bytes) { return {.memory_bytes = bytes}; }

TEST(Capacity, AModelFitsExactlyItsBudget) {
  check_fits(weights_named("ash", 3 << 20), with_memory(3 << 20));
  EXPECT_TRUE(
      fails_with([] { check_fits(weights_named("ash", (3 << 20) + 1), with_memory(3 << 20)); },
                 "(4 MiB), and workers may use only 3 MiB"));
}

TEST(Capacity, ASharedWorkerCountsOnceAndATokenizerNotAtAll) {
  Submission ranked = deployed("a", weights_named("ash", 60));
  ranked.reward = reward_named("critic", 30);
  Weights tokenizer = weights_named("words", 500);
  tokenizer.quantization = "";
  const Occupants occupants{
      {ranked, deployed("b", weights_named("ash", 60)), deployed("c", Remote{{}, tokenizer})}};
  EXPECT_EQ(shortfall_of(workers_of({weights_named("elm", 10)}), occupants, with_memory(100)).bytes,
            0U);
  EXPECT_EQ(shortfall_of(workers_of({weights_named("elm", 17)}), occupants, with_memory(100)).bytes,
            7U);
}

TEST(Capacity, AdaptersCountTheirBaseOnceAndFreeItTogether) {
  const auto adapter = [](const char* name) {
    Weights weights = weights_named(name, 2);
    weights.source.base = {weights_named("ash", 60).source};
    weights.model.adapter_rank = 16;
    weights.model.base_memory_bytes = 60;
    weights.model.base_artifact_id = weights_named("ash", 60).artifact_id;
    return weights;
  };
  const Occupants occupants{{deployed("a", adapter("a")), deployed("b", adapter("b"))}};
  EXPECT_EQ(shortfall_of(workers_of(adapter("c").with_base()), occupants, with_memory(0)).bytes,
            66U);
  EXPECT_FALSE(shortfall_of(workers_of({weights_named("ash", 60)}), occupants, with_memory(64)));
  EXPECT_TRUE(
      fails_with([&] { check_fits(adapter("a"), with_memory(61)); }, "workers may use only"));

  const SharingGroups groups(occupants, Resource::kMemory, with_memory(64));
  const std::set both = {groups.group_of(occupants.active[0]),
                         groups.group_of(occupants.active[1])};
  EXPECT_EQ(groups.bytes(*both.begin()), 2U);
  EXPECT_EQ(groups.shared().at(both), 60U);
}

TEST(Capacity, OnlyTheServingTheAdmittedAndThePinnedHoldMemory) {
  const auto in = [](const char* id, std::uint64_t bytes, Phase phase) {
    return in_state(pending(id, weights_named(id, bytes)), Status::kPending, phase);
  };
  const Occupants occupants{
      {deployed("a", weights_named("a", 1)), in("b", 2, Phase::kAdmitted),
       in("c", 4, Phase::kQueued), in("d", 8, Phase::kPreparing), in("e", 16, Phase::kCleaningUp)},
      {weights_named("judge", 32)}};
  EXPECT_EQ(shortfall_of(workers_of({weights_named("new", 64)}), occupants, with_memory(0)).bytes,
            1U + 2 + 32 + 64);
}

TEST(Capacity, OneWhoseWorkerRunsAlreadyIsAdmittedEvenOverBudget) {
  const Occupants occupants{{deployed("a", weights_named("ash", 200)), queued("first", 10, 1)}};
  EXPECT_EQ(place_in_queue(pending("twin", weights_named("ash", 200)), occupants, with_memory(100)),
            0U);
}

TEST(Capacity, TheLongestWaitingGoesFirstAndIsPassedOnlyIfItDoesNotFit) {
  const Submission early = queued("early", 50, 1);
  const Submission late = queued("late", 20, 2);
  const Occupants occupants{{late, deployed("a", weights_named("ash", 50)), early}};
  EXPECT_EQ(memory_queue(occupants).front()->id, "early");
  const auto places = [&](std::uint64_t budget) {
    return std::vector{place_in_queue(early, occupants, with_memory(budget)),
                       place_in_queue(late, occupants, with_memory(budget))};
  };
  EXPECT_EQ(places(100), (std::vector<std::size_t>{0, 2}));
  EXPECT_EQ(places(99), (std::vector<std::size_t>{1, 0}));
  EXPECT_EQ(places(69), (std::vector<std::size_t>{1, 2}));
}

TEST(Capacity, NothingIsFreedForOneThatCannotFitBesideThoseWhoStay) {
  Occupants occupants{{deployed("champion", weights_named("ash", 40)),
                       deployed("other", weights_named("elm", 50)), queued("wide", 61, 1)}};
  EXPECT_EQ(room_to_free(occupants, {"champion"}, with_memory(100)).bytes, 0U);
  EXPECT_EQ(room_to_free(occupants, {""}, with_memory(100)).bytes, 51U);
  occupants.active.push_back(queued("small", 15, 2));
  EXPECT_EQ(room_to_free(occupants, {"champion"}, with_memory(100)).bytes, 5U);
  occupants.active[1] = in_state(occupants.active[1], Status::kProtected);
  EXPECT_EQ(room_to_free(occupants, {"champion"}, with_memory(100)).bytes, 0U);
}

TEST(SharingGroups, ABlendTiesItsMembersTogether) {
  const Submission ash = deployed("a", weights_named("ash", 10));
  const Submission elm = deployed("e", weights_named("elm", 20));
  const Submission oak = deployed("o", weights_named("oak", 40));
  const SharingGroups groups({{ash, elm, oak, deployed("blend", Blend{{ash, elm}})}},
                             Resource::kMemory, {});
  EXPECT_EQ(groups.group_of(ash), groups.group_of(elm));
  EXPECT_EQ(groups.bytes(groups.group_of(ash)), 30U);
  EXPECT_EQ(groups.bytes(groups.group_of(oak)), 40U);
}

TEST(SharingGroups, AWorkerThatAnotherStillNeedsFreesNothing) {
  Submission ash = deployed("a", weights_named("ash", 10));
  ash.reward = reward_named("critic", 5);
  Submission waiting = queued("elm", 20, 1);
  waiting.reward = ash.reward;
  const auto freed = [&](const Occupants& occupants) {
    const SharingGroups groups(occupants, Resource::kMemory, {});
    return groups.bytes(groups.group_of(ash));
  };
  EXPECT_EQ(freed({{ash}}), 15U);
  EXPECT_EQ(freed({{ash, waiting}}), 10U);
  Submission twin = queued("ash", 10, 1);
  twin.reward = reward_named("other", 7);
  EXPECT_EQ(freed({{ash, twin}}), 5U);
  EXPECT_EQ(freed({{ash}, {ash.reward->weights}}), 10U);
}

}  // namespace
}  // namespace corral::capacity
