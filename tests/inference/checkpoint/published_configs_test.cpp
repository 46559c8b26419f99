// The configs of published models, which a clone may lack.
#include <cmath>
#include <map>

#include "inference/checkpoint/config.h"
#include "support/support.h"

namespace corral::checkpoint {
namespace {

struct Size {
  std::uint64_t parameters;
  int context;
};

// What transformers 5.17 builds from each config, less any parts for images and sound.
const std::map<std::string, Size> kAccepted = {
    {"Gemma-4-31B-IT-NVFP4", {30'697'345'280, 262'144}},
    {"Llama-3.1-70B-Instruct-FP8", {70'553'706'496, 131'072}},
    {"Llama-3.1-70B-Instruct", {70'553'706'496, 131'072}},
    {"Llama-3.2-3B-Instruct", {3'212'749'824, 131'072}},
    {"Meta-Llama-3.1-8B", {8'030'261'248, 131'072}},
    {"Mistral-Nemo-Instruct-2407", {12'247'782'400, 131'072}},
    {"Mixtral-8x7B-v0.1", {46'702'792'704, 32'768}},
    {"Phi-4-mini-reasoning", {3'836'021'760, 131'072}},
    {"Qwen2.5-7B-Instruct", {7'615'616'512, 32'768}},
    {"Qwen3-0.6B", {596'049'920, 40'960}},
    {"Qwen3-235B-A22B", {235'093'634'560, 40'960}},
    {"Qwen3-30B-A3B", {30'532'122'624, 40'960}},
    {"Qwen3-32B-FP8", {32'762'123'264, 40'960}},
    {"Qwen3-8B", {8'190'735'360, 40'960}},
    {"Qwen3-VL-8B-Instruct", {8'190'735'360, 262'144}},
    {"Qwen3.5-27B", {26'895'998'464, 262'144}},
    {"Qwen3.5-35B-A3B", {34'660'610'688, 262'144}},
    {"Qwen3.6-27B-NVFP4", {26'895'998'464, 262'144}},
    {"Qwen3.6-35B-A3B-NVFP4", {34'660'610'688, 262'144}},
    {"Skywork-Reward-Llama", {7'504'928'768, 131'072}},
    {"gemma-2-9b", {9'241'705'984, 8'192}},
    {"gemma-3-1b-it", {999'885'952, 32'768}},
    {"gemma-3-27b-it", {27'009'346'304, 131'072}},
    {"gemma-4-26B-A4B", {25'233'141'760, 262'144}},
    {"granite-3.3-8b-instruct", {8'170'864'640, 131'072}},
    {"granite-4-8b-dense", {8'380'551'168, 131'072}},
};

const std::map<std::string, std::string> kRefusedClasses = {
    {"DeepSeek-V3.2", "DeepseekV32ForCausalLM"},
    {"GLM-5", "GlmMoeDsaForCausalLM"},
    {"Llama-4-Scout-17B-16E-Instruct", "Llama4ForConditionalGeneration"},
    {"NVIDIA-Nemotron-3-Nano-30B-A3B-BF16", "NemotronHForCausalLM"},
    {"gpt-oss-20b", "GptOssForCausalLM"},
};

class PublishedConfigs : public testing::Test {
 protected:
  void SetUp() override {
    if (!fs::is_directory(folder_)) GTEST_SKIP() << "There is no " << folder_ << ".";
  }

  [[nodiscard]] Json config(const std::string& name) const {
    return read_json(folder_ / (name + ".json"));
  }

 private:
  fs::path folder_ = test::shared_dir() / "data/model-configs";
};

TEST_F(PublishedConfigs, HaveTheSizesThatTransformersGivesThem) {
  for (const auto& [name, size] : kAccepted) {
    const ModelSummary summary = checkpoint::summarize(config(name), 2 * size.parameters);
    EXPECT_EQ(summary.parameters, size.parameters) << name;
    EXPECT_EQ(summary.context_length, size.context) << name;
    const Footprint footprint = estimate_footprint(config(name), Quantization::kInt8, std::nullopt);
    EXPECT_NEAR(
        static_cast<double>(footprint.artifact_bytes) / static_cast<double>(size.parameters), 1.09,
        0.03)
        << name;
  }
}

TEST_F(PublishedConfigs, OfQuantizedModelsAreTakenWithSmallFilesAndSizedAsWidened) {
  for (const char* name :
       {"Gemma-4-31B-IT-NVFP4", "Qwen3-32B-FP8", "Qwen3.6-27B-NVFP4", "Qwen3.6-35B-A3B-NVFP4"}) {
    const std::uint64_t parameters = kAccepted.at(name).parameters;
    EXPECT_EQ(checkpoint::summarize(config(name), parameters / 2).parameters, parameters) << name;
    EXPECT_GT(estimate_footprint(config(name), Quantization::kNone, 0).artifact_bytes,
              4 * parameters);
  }
  Json mxfp4 = config("Qwen3-8B");
  mxfp4["quantization_config"] = config("gpt-oss-20b")["quantization_config"];
  EXPECT_TRUE(test::fails_with([&] { checkpoint::summarize(mxfp4, 1); },
                               "mxfp4; serve this model with the platform vllm"));
}

TEST_F(PublishedConfigs, OfOtherArchitecturesAreSentToVllm) {
  for (const auto& [name, model_class] : kRefusedClasses) {
    for (const std::string& words : {model_class, std::string("the platform vllm")})
      EXPECT_TRUE(test::fails_with([&] { checkpoint::summarize(config(name), 1); }, words));
  }
}

TEST_F(PublishedConfigs, Gemma3TakesWhatItLeavesOutFromTransformers) {
  const engine::Architecture a = parse_config(config("gemma-3-27b-it")).architecture;
  const auto second_frequency = [&](int layer) {
    return a.ropes.at(a.attention(layer).rope.value_or(-1)).frequencies.at(1);
  };
  EXPECT_EQ(a.attention(4).window, 1024);
  EXPECT_EQ(a.attention(5).window, 0);
  EXPECT_FLOAT_EQ(second_frequency(4), std::pow(1e4F, -1.0F / 64));
  EXPECT_FLOAT_EQ(second_frequency(5), std::pow(1e6F, -1.0F / 64) / 8);
}

}  // namespace
}  // namespace corral::checkpoint
