#include "inference/checkpoint/inspect.h"

#include <set>

#include "support/support.h"

namespace corral::checkpoint {
namespace {

// The shape of Mistral-Nemo, whose heads are narrower than hidden size / heads.
Json nemo(const Json& changes = Json::object()) {
  Json config = {{"architectures", {"MistralForCausalLM"}},
                 {"hidden_size", 5120},
                 {"intermediate_size", 14336},
                 {"num_hidden_layers", 40},
                 {"num_attention_heads", 32},
                 {"num_key_value_heads", 8},
                 {"head_dim", 128},
                 {"vocab_size", 131072},
                 {"max_position_embeddings", 1024000},
                 {"sliding_window", nullptr},
                 {"torch_dtype", "bfloat16"}};
  config.update(changes);
  return config;
}

// With files the size of Nemo's in four bits.
ModelSummary summarize(const Json& config) { return checkpoint::summarize(config, 8'400'000'000); }

testing::AssertionResult config_is_refused(const Json& changes, std::string_view words) {
  return test::fails_with([&] { summarize(nemo(changes)); }, words);
}

testing::AssertionResult repo_is_refused(const std::vector<std::string>& files,
                                         std::string_view words, const Json& index = {}) {
  return test::fails_with([&] { needed_files(files, index); }, words);
}

std::set<std::string> as_set(const std::vector<std::string>& names) {
  return {names.begin(), names.end()};
}

TEST(Inspect, HeadDimWinsOverHiddenSizeByHeads) {
  EXPECT_EQ(summarize(nemo()).parameters, 12'247'782'400U);
  EXPECT_EQ(summarize(nemo({{"head_dim", nullptr}})).parameters, 12'772'070'400U);
}

TEST(Inspect, ASlidingWindowLeavesTheContextWhole) {
  EXPECT_EQ(summarize(nemo({{"sliding_window", 4096}})).context_length, 1024000);
}

TEST(Inspect, LongRopeEndsTheContextWhereItsFactorsChange) {
  const auto context_with = [](double long_factor) {
    const Json rope = {{"type", "longrope"},
                       {"short_factor", std::vector(64, 1.0)},
                       {"long_factor", std::vector(64, long_factor)}};
    return summarize(nemo({{"architectures", {"Phi3ForCausalLM"}}, {"rope_scaling", rope}}))
        .context_length;
  };
  EXPECT_EQ(context_with(1), 1024000);
  EXPECT_EQ(context_with(2), 4096);
}

TEST(Inspect, AnUnknownArchitectureIsToldWhereItCanRun) {
  for (const char* words : {"FalconForCausalLM", "llama, mistral", "vllm", "remote"}) {
    EXPECT_TRUE(config_is_refused({{"architectures", {"FalconForCausalLM"}}}, words));
  }
  EXPECT_TRUE(config_is_refused({{"architectures", {"Mistral3ForConditionalGeneration"}},
                                 {"text_config", {{"model_type", "mistral4"}}}},
                                "around mistral4"));
}

TEST(Inspect, RefusesWhatItWouldComputeWrongly) {
  EXPECT_TRUE(config_is_refused({{"rope_scaling", {{"type", "dynamic"}}}}, "not dynamic"));
  EXPECT_TRUE(config_is_refused({{"layer_types", Json(40, "mamba")}}, "the kind mamba"));
  EXPECT_TRUE(config_is_refused(
      {{"architectures", {"Gemma3ForCausalLM"}}, {"use_bidirectional_attention", true}},
      "both directions"));
  EXPECT_TRUE(config_is_refused({{"partial_rotary_factor", 0.5}}, "partial rotary"));
  EXPECT_TRUE(config_is_refused({{"hidden_act", "gelu"}}, "not gelu"));
  EXPECT_TRUE(config_is_refused({{"quantization_config", {{"quant_method", "aqlm"}}}}, "aqlm"));
  EXPECT_TRUE(config_is_refused({{"quantization_config", {{"quant_method", "exl2"}}}},
                                "exl2, and nor does vLLM"));
}

TEST(Inspect, LeavesQuantizationToTheTensorsIfTheFilesAreLargeEnoughForFloats) {
  const Json config = nemo({{"quantization_config", {{"quant_method", "bitsandbytes"}}}});
  EXPECT_EQ(checkpoint::summarize(config, 24'495'607'104).parameters, 12'247'782'400U);
  EXPECT_TRUE(
      test::fails_with([&] { checkpoint::summarize(config, 13'600'000'000); }, "bitsandbytes"));
}

TEST(Inspect, NamesAMalformedField) {
  EXPECT_TRUE(test::fails_with([] { summarize(Json::array()); }, "must be a JSON object"));
  EXPECT_TRUE(config_is_refused({{"architectures", nullptr}}, "architectures in config.json"));
  for (const Json& value : {Json(), Json(0), Json(-3), Json("40"), Json(1.5), Json(~0ULL)}) {
    EXPECT_TRUE(config_is_refused({{"num_hidden_layers", value}}, "num_hidden_layers in"));
  }
  EXPECT_TRUE(config_is_refused({{"num_key_value_heads", 5}}, "a divisor"));
  EXPECT_TRUE(config_is_refused({{"head_dim", 127}}, "an even number"));
  EXPECT_TRUE(config_is_refused({{"rope_scaling", "llama3"}}, "rope_scaling in"));
}

TEST(Inspect, FetchesOnlyWhatIsNeeded) {
  std::vector<std::string> files = {"config.json",
                                    "tokenizer.json",
                                    "chat_template.jinja",
                                    "model.safetensors",
                                    "consolidated.safetensors",
                                    "pytorch_model.bin",
                                    "onnx/model.onnx",
                                    "modeling.py",
                                    "a.safetensors",
                                    "b.safetensors"};
  EXPECT_EQ(as_set(needed_files(files, {})),
            as_set({"config.json", "tokenizer.json", "chat_template.jinja", "model.safetensors"}));
  files.emplace_back(kIndexFile);
  const Json index = {
      {"weight_map", {{"x", "a.safetensors"}, {"y", "b.safetensors"}, {"z", "a.safetensors"}}}};
  EXPECT_EQ(as_set(needed_files(files, index)),
            as_set({"config.json", "tokenizer.json", "chat_template.jinja", "model.safetensors"}));
  std::erase(files, "model.safetensors");
  EXPECT_EQ(as_set(needed_files(files, index)),
            as_set({"config.json", "tokenizer.json", "chat_template.jinja", "a.safetensors",
                    "b.safetensors", std::string(kIndexFile)}));
}

TEST(Inspect, ChecksTheIndexsNamesAsPaths) {
  for (const char* name : {"../a.safetensors", "/a.safetensors", "x/a.safetensors", "a.bin"}) {
    EXPECT_TRUE(repo_is_refused({"config.json", "tokenizer.json", std::string(kIndexFile), name},
                                "not a safetensors file beside it",
                                {{"weight_map", {{"x", name}}}}));
  }
  EXPECT_TRUE(repo_is_refused({"config.json", std::string(kIndexFile)}, "weight_map in",
                              {{"weight_map", {{"x", 1}}}}));
}

TEST(Inspect, SaysWhyARepoCannotBeUsed) {
  EXPECT_TRUE(repo_is_refused({"config.json", "pytorch_model.bin"}, "only pickled weights"));
  EXPECT_TRUE(repo_is_refused({"model-q8_0.gguf"}, "only GGUF"));
  EXPECT_TRUE(repo_is_refused({"consolidated.safetensors"}, "transformers' layout"));
  EXPECT_TRUE(repo_is_refused({"README.md"}, "no weights"));
  EXPECT_TRUE(repo_is_refused({"model.safetensors"}, "no config.json"));
  EXPECT_TRUE(repo_is_refused({"config.json", "model.safetensors", "tokenizer.model"},
                              "no tokenizer.json"));
}

TEST(Inspect, KnowsALoraRepo) {
  std::vector<std::string> files = {"adapter_config.json", "adapter_model.safetensors",
                                    "training_args.bin"};
  EXPECT_TRUE(is_adapter(files));
  EXPECT_TRUE(repo_is_refused(files, "only a LoRA adapter"));
  EXPECT_EQ(needed_adapter_files(files), std::vector(files.begin(), files.begin() + 2));
  files.emplace_back("model.safetensors");
  EXPECT_FALSE(is_adapter(files));
}

TEST(Inspect, NamesBothReadingsOfAnAdapterBesideAModel) {
  for (const char* model :
       {"model.safetensors", "model.safetensors.index.json", "pytorch_model.bin"}) {
    for (const char* adapter : {"adapter_model.safetensors", "adapter_model.bin"}) {
      const std::vector<std::string> files = {"adapter_config.json", adapter, model};
      EXPECT_FALSE(is_adapter(files));
      for (const char* words : {"use the model as it is", "apply the adapter"})
        EXPECT_TRUE(test::fails_with([&] { refuse_adapter_beside_model(files); }, words));
    }
    EXPECT_NO_THROW(refuse_adapter_beside_model({"adapter_config.json", model}));
  }
}

TEST(Inspect, AnAdaptersBaseKeepsItsRevision) {
  const auto base = [](const char* name, const Json& revision) {
    return adapter_base({{"base_model_name_or_path", name}, {"revision", revision}});
  };
  EXPECT_EQ(base("lab/base", "step-900"), "lab/base@step-900");
  EXPECT_EQ(base("lab/base", nullptr), "lab/base");
  EXPECT_EQ(base("/models/base", "main"), "/models/base");
}

TEST(Inspect, EstimatesAByteAndASixteenthForEachWeight) {
  const Footprint int8 = estimate_footprint(nemo(), Quantization::kInt8, 1'000'000'000);
  EXPECT_NEAR(static_cast<double>(int8.artifact_bytes), 13.03e9, 0.02e9);
  EXPECT_NEAR(static_cast<double>(int8.worker_memory_bytes), 14.16e9, 0.02e9);
  const Footprint none = estimate_footprint(nemo(), Quantization::kNone, 0);
  EXPECT_NEAR(static_cast<double>(none.artifact_bytes), 24.5e9, 0.1e9);
  EXPECT_NEAR(static_cast<double>(none.worker_memory_bytes), 49.1e9, 0.1e9);
}

TEST(Inspect, RefusesFp8OnAProcessor) {
  EXPECT_TRUE(test::fails_with([] { parse_quantization("fp8"); }, "needs a GPU"));
  EXPECT_TRUE(test::fails_with([] { parse_quantization("int4"); }, "use none or int8"));
}

}  // namespace
}  // namespace corral::checkpoint
