// tests/vllm checks the same command lines and requests with vLLM's own code.
#include "base/text.h"
#include "fleet/fake/submissions.h"
#include "fleet/platforms/platform.h"
#include "fleet/platforms/vllm_arguments.h"
#include "support/support.h"

namespace corral::platforms {
namespace {

using test::fails_with;

class OnVllm : public testing::Test {
 protected:
  OnVllm() {
    settings_.workers.device = "cpu";
    weights_.platform = "vllm";
    weights_.quantization = "none";
    found_.config = {{"architectures", {"LlamaForCausalLM"}}, {"max_position_embeddings", 4096U}};
  }
  Host host(int cards = 0) {
    return describe_host(settings_, std::vector<Gpu>(cards, {"id", "card", 80'000}));
  }
  Launch launch(const Host& there) {
    vllm_.estimate(found_, there, weights_);
    return launch_of(weights_, settings_, there, "/m", "::1", 80);
  }
  Json request(const GenerationParams& params, Json body, const SpecialTokens& special = {}) {
    body.emplace("ignore_eos", false);
    vllm_.complete_request(body, params, special);
    return body;
  }

  const Platform& vllm_ = *find_platform("vllm");
  Settings settings_ = default_settings();
  PlatformSettings& set_ = settings_.platforms.at("vllm");
  Weights weights_ = test::weights_named("ash");
  artifacts::Inspection found_;
};

TEST_F(OnVllm, TheOperatorsVariablesReplaceCorralsOwn) {
  set_.environment = {"NCCL_DEBUG=a=b,c", "VLLM_NO_USAGE_STATS=", "EMPTY="};
  const auto variables = launch(host()).environment;
  EXPECT_EQ(variables.at("NCCL_DEBUG"), "a=b,c");
  EXPECT_EQ(variables.at("VLLM_NO_USAGE_STATS"), "");
  EXPECT_EQ(variables.at("VLLM_MAX_STOP_STRINGS"), "33");
  weights_.platform = "llama-server";
  EXPECT_TRUE(operators_variables(weights_, settings_).empty());
}

TEST_F(OnVllm, AVariableThatCannotBeGivenIsRefusedWithoutItsValue) {
  const auto refuses = [&](std::vector<std::string> variables, const char* words) {
    set_.environment = std::move(variables);
    return fails_with([&] { host(); }, words);
  };
  EXPECT_TRUE(refuses({"A=1", "sesame"}, "Item 2 of platforms.vllm_environment must be NAME="));
  EXPECT_TRUE(refuses({"=1"}, "must be NAME=VALUE"));
  EXPECT_TRUE(refuses({"A B=1"}, "must be NAME=VALUE"));
  EXPECT_TRUE(refuses({"A=1", "A=2"}, "sets A twice"));
  EXPECT_TRUE(refuses({"CUDA_VISIBLE_DEVICES=1"}, "set it for the server"));
  EXPECT_TRUE(refuses({"VLLM_API_KEY=x"}, "may not set VLLM_API_KEY"));
}

TEST_F(OnVllm, OnACpuItsCacheIsLimitedAndCounted) {
  settings_.workers.cache_mb = 1500;
  EXPECT_EQ(launch(host()).environment.at("VLLM_CPU_KVCACHE_SPACE"), "2");
  const std::uint64_t on_cpu = weights_.model.worker_memory_bytes;
  EXPECT_FALSE(launch(host(1)).environment.contains("VLLM_CPU_KVCACHE_SPACE"));
  EXPECT_EQ(on_cpu - weights_.model.worker_memory_bytes, (2ULL << 30) + weights_.source.bytes());
}

TEST_F(OnVllm, ItLeavesRoomForTheScoringModelsIfItWouldTakeTheirOnlyCard) {
  Host there = host(1);
  EXPECT_EQ(vllm_.shape(set_, there).gpu_share, 1);
  there.native_uses_cuda = true;
  there.shapes["vllm"] = vllm_.shape(set_, there);
  EXPECT_NE(join(launch(there).arguments, " ").find("--gpu-memory-utilization 0.809"),
            std::string::npos);
  there.gpus.push_back(there.gpus.front());
  EXPECT_EQ(vllm_.shape(set_, there).gpu_share, 1);
}

TEST_F(OnVllm, TheRecordCountsEveryCardOfAWorker) {
  set_.arguments = {"--tensor-parallel-size", "2"};
  launch(host(2));
  EXPECT_EQ(weights_.model.gpus.at("card"), 2);
  EXPECT_TRUE(fails_with([&] { host(1); }, "asks for 2 GPUs for each worker, and there is 1."));
}

TEST_F(OnVllm, AQuantizedRepoIsNeverQuantizedAgain) {
  const auto command = [&] {
    weights_.quantization = "fp8";
    return join(launch(host(1)).arguments, " ");
  };
  EXPECT_NE(command().find("--quantization fp8"), std::string::npos);
  found_.config["quantization_config"]["quant_method"] = "fp8";
  EXPECT_EQ(command().find("--quantization"), std::string::npos);
  found_.config["quantization_config"]["quant_method"] = "compressed-tensors";
  EXPECT_TRUE(fails_with(command, "quantized already"));
}

TEST_F(OnVllm, ATemperatureIsSentAsItMeansOrRefused) {
  check_params(vllm_, {.temperature = 2});
  check_params(*find_platform("native"), {.temperature = 2.5});
  EXPECT_TRUE(fails_with([&] { check_params(vllm_, {.temperature = 2.5}); }, "at most 2 on the"));
  EXPECT_EQ(request({.temperature = 1e-6}, {{"temperature", 1e-6}}).at("temperature"), 0);
  EXPECT_EQ(vllm_.warnings(weights_, {.temperature = 0.001}, {}).size(), 1U);
  EXPECT_EQ(vllm_.warnings(weights_, {.temperature = 0}, {}).size(), 0U);
}

TEST_F(OnVllm, EveryEndOfTextStopsItUnlessTheReplyIsToBeFullLength) {
  const SpecialTokens special{.stops = {{"<a>", 7}}, .ends = {2, 3}};
  EXPECT_EQ(request({}, Json::object(), special).at("stop_token_ids").dump(), "[7,2,3]");
  EXPECT_EQ(request({}, {{"ignore_eos", true}}, special).at("stop_token_ids").dump(), "[7]");
}

TEST_F(OnVllm, NoSeedMeansRandomOrOverflows) {
  EXPECT_EQ(request({}, {{"seed", 5}}).at("seed"), 5);
  for (const std::int64_t seed : {std::int64_t{-1}, INT64_MIN, INT64_MAX}) {
    const std::int64_t sent = request({}, {{"seed", seed}}).at("seed");
    EXPECT_TRUE(sent >= 0 && sent < INT64_MAX - 100'000) << sent;
  }
}

TEST(VllmArguments, AreReadInEachOfVllmsSpellings) {
  const auto read = [](const char* line) { return read_vllm_arguments(split(line, ' ')); };
  for (const char* line : {"--tensor-parallel-size 4", "--tensor_parallel_size=4", "-tp 4", "-tp=4",
                           "--tensor-parallel 4", "-tp 8 --enforce-eager -tp 4", "-tp 2 -pp 2"})
    EXPECT_EQ(read(line).gpus, 4) << line;
  EXPECT_EQ(read("--max-model-len 8k").context_tokens, 8000);
  EXPECT_EQ(read("--max-model-len 8K").context_tokens, 8192);
  EXPECT_EQ(read("--max-model-len auto").context_tokens, std::nullopt);
  EXPECT_EQ(read("--max-num-seqs 8").context_tokens, std::nullopt);
  EXPECT_TRUE(fails_with([&] { read("--gpu-memory-utilization 90"); }, "from 0.01 to 1, not"));
  EXPECT_TRUE(fails_with([&] { read("-tp"); }, "--tensor-parallel-size in platforms.vllm_arg"));
}

}  // namespace
}  // namespace corral::platforms
