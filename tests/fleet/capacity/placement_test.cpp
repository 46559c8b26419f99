#include "fleet/capacity/placement.h"

#include "base/text.h"
#include "fleet/capacity/capacity.h"
#include "fleet/fake/submissions.h"
#include "fleet/platforms/platform.h"
#include "support/support.h"

namespace corral::capacity {
namespace {

using namespace test;

constexpr std::uint64_t kGib = 1 << 30;

// Cards of 80 GiB, named A, B and so on.
Host with_cards(int count, std::vector<std::string> vllm_arguments = {}) {
  Settings settings = platforms::default_settings();
  settings.workers.device = "cpu";
  settings.workers.memory_mb = 1 << 20;
  settings.platforms.at("vllm").arguments = std::move(vllm_arguments);
  std::vector<platforms::Gpu> gpus(count, {"", "card", 80 << 10, 80 << 10});
  for (int i = 0; i < count; ++i) gpus[i].uuid = static_cast<char>('A' + i);
  return describe_host(settings, gpus);
}

Weights on_vllm(const std::string& name) {
  Weights weights = weights_named(name);
  weights.platform = "vllm";
  return weights;
}

Weights native_on_gpu(const std::string& name, std::uint64_t gib) {
  Weights weights = weights_named(name, gib * kGib);
  weights.model.gpus["card"] = 1;
  return weights;
}

// How many of those, in order, are admitted.
std::size_t admitted(const std::vector<Weights>& all, const Host& host) {
  Occupants occupants;
  for (const Weights& one : all) {
    if (shortfall_of(workers_of({one}), occupants, host)) break;
    occupants.active.push_back(deployed(one.artifact_id, one));
  }
  return occupants.active.size();
}

// Such as "A B", or "A B A-ash" if the third displaces ash.
std::string placed(const std::vector<Weights>& all, const Host& host) {
  Tenants tenants;
  std::vector<std::string> words;
  for (const Weights& one : all) {
    const GpuClaim claim = gpu_claim(one, host);
    const Placement placement = place(claim, host.gpus, tenants);
    tenants[one.source.location.substr(4)] = {claim, placement.uuids};
    words.push_back(join(placement.uuids, ","));
    for (const std::string& other : placement.displaced) words.back() += "-" + other;
  }
  return join(words, " ");
}

const std::vector<Weights> kThreeOnVllm{on_vllm("ash"), on_vllm("elm"), on_vllm("oak")};

TEST(GpuCapacity, EachVllmWorkerTakesAWholeCardHoweverSmallItsModel) {
  EXPECT_EQ(admitted(kThreeOnVllm, with_cards(1)), 1U);
  EXPECT_EQ(admitted(kThreeOnVllm, with_cards(2)), 2U);
  EXPECT_EQ(placed(kThreeOnVllm, with_cards(3)), "A B C");
  EXPECT_TRUE(fails_with([] { placed(kThreeOnVllm, with_cards(2)); },
                         "other workers leave too little", ErrorKind::kUnavailable));
}

TEST(GpuCapacity, TheOperatorsArgumentsDecideHowManyShareACard) {
  const Host shared = with_cards(1, {"--gpu-memory-utilization", "0.45"});
  EXPECT_EQ(admitted(kThreeOnVllm, shared), 2U);
  // Three would fit the two cards' total.
  EXPECT_EQ(admitted(kThreeOnVllm, with_cards(2, {"--gpu-memory-utilization=0.6"})), 2U);
  EXPECT_EQ(placed(kThreeOnVllm, with_cards(2, {"--gpu-memory-utilization=0.5"})), "A B A");
  EXPECT_EQ(admitted(kThreeOnVllm, with_cards(5, {"-tp", "2"})), 2U);
  EXPECT_EQ(placed(kThreeOnVllm, with_cards(6, {"-tp", "2"})), "A,B C,D E,F");
}

TEST(GpuCapacity, AWorkerOnTheCpuNeedNotWaitForACard) {
  EXPECT_EQ(admitted({on_vllm("ash"), weights_named("elm"), on_vllm("oak")}, with_cards(1)), 2U);
}

TEST(GpuCapacity, UnloadingAVllmWorkerFreesWhatTheNextOneLacks) {
  const Host host = with_cards(1);
  const Submission ash = deployed("a", on_vllm("ash"));
  const Submission on_cpu = deployed("e", weights_named("elm"));
  const Occupants occupants{
      {ash, on_cpu, in_state(pending("o", on_vllm("oak")), Status::kPending, Phase::kQueued)}};
  const Shortfall lack = room_to_free(occupants, {}, host);
  const SharingGroups groups(occupants, lack.resource, host);
  EXPECT_EQ(lack.bytes, 80 * kGib);
  EXPECT_EQ(groups.bytes(groups.group_of(ash)), lack.bytes);
  EXPECT_EQ(groups.bytes(groups.group_of(on_cpu)), 0U);
}

TEST(GpuCapacity, NativeWorkersKeepOffVllmsCardAndMakeWayForIt) {
  const Host host = with_cards(2);
  const Weights ash = native_on_gpu("ash", 50);
  const Weights elm = native_on_gpu("elm", 20);
  EXPECT_EQ(placed({on_vllm("oak"), ash, elm}, host), "A B B");
  EXPECT_EQ(admitted({on_vllm("oak"), ash, elm, native_on_gpu("fir", 11)}, host), 3U);
  EXPECT_EQ(admitted({ash, elm, native_on_gpu("fir", 11), on_vllm("oak")}, host), 3U);

  const Tenants spread{{"ash", {gpu_claim(ash, host), {"A"}}},
                       {"elm", {gpu_claim(elm, host), {"B"}}}};
  const Placement placement = place(gpu_claim(on_vllm("oak"), host), host.gpus, spread);
  EXPECT_EQ(placement.uuids, std::vector<std::string>{"B"});
  EXPECT_EQ(placement.displaced, std::vector<std::string>{"elm"});
}

TEST(GpuCapacity, NoOneIsDisplacedWithNowhereToGo) {
  const Host host = with_cards(2);
  const GpuClaim large = gpu_claim(native_on_gpu("ash", 50), host);
  const Tenants spread{{"ash", {large, {"A"}}}, {"elm", {large, {"B"}}}};
  EXPECT_TRUE(fails_with([&] { place(gpu_claim(on_vllm("oak"), host), host.gpus, spread); },
                         "other workers leave too little", ErrorKind::kUnavailable));
}

TEST(GpuCapacity, AmongNativeWorkersAloneTheSettingDecides) {
  EXPECT_EQ(admitted({native_on_gpu("ash", 50), native_on_gpu("elm", 50)}, with_cards(1)), 2U);
}

TEST(GpuCapacity, ACardThatAnotherProgramUsesIsTakenLast) {
  Host host = with_cards(2);
  host.gpus[0].free_mib = 100;
  EXPECT_EQ(placed({on_vllm("ash"), on_vllm("elm")}, host), "B A");
}

}  // namespace
}  // namespace corral::capacity
