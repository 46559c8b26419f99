// The engine against what transformers computed for the same checkpoints.
#include <set>

#include "base/text.h"
#include "inference/checkpoint/checkpoint.h"
#include "inference/checkpoint/load.h"
#include "inference/checkpoint/quantize.h"
#include "inference/checkpoint/repo_files.h"
#include "inference/checkpoint/served_adapter.h"
#include "inference/checkpoint/stored_names.h"
#include "inference/checkpoint/transformers_folder.h"
#include "inference/engine/reference_backend.h"
#include "inference/engine/sampler.h"
#include "model_folder.h"
#include "support/support.h"
#include "support/temp_dir.h"

namespace corral::checkpoint {
namespace {

constexpr double kTolerance = 1e-3;
const LoadOptions kFullPrecision = {.quantization = Quantization::kNone};

Json expected_for(const std::string& name) {
  return read_json(test::reference_dir(name) / "expected.json");
}

testing::AssertionResult logits_match(const test::Table& all, const Json& expected) {
  test::Table found;
  for (const Json& position : expected["positions"]) found.push_back(all.at(position));
  return test::all_near(found, expected["logits"], kTolerance);
}

// The reference folders of classifiers, or the others.
std::vector<std::string> cases(bool classifiers) {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(test::reference_dir(""))) {
    std::string name = entry.path().filename();
    if (name.ends_with("-score") == classifiers) names.push_back(std::move(name));
  }
  std::ranges::sort(names);
  return names;
}

std::string case_name(const testing::TestParamInfo<std::string>& info) {
  return replaced(info.param, "-", "_");
}

test::Table reference_outputs(const fs::path& folder, const test::Tokens& tokens) {
  const Checkpoint weights(folder);
  const auto backend = engine::make_reference_backend(weights.config.architecture, weights,
                                                      {.pages = 50, .page_tokens = 7, .states = 4});
  return test::raw_outputs(*backend, tokens, 300);
}

std::map<std::string, Shape> saved_shapes(const fs::path& folder) {
  StoredTensors tensors;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == ".safetensors") open_safetensors(entry.path(), tensors);
  }
  std::map<std::string, Shape> shapes;
  for (const auto& [name, tensor] : tensors) shapes[name] = tensor.shape;
  return shapes;
}

class Generator : public testing::TestWithParam<std::string> {
 protected:
  const fs::path folder_ = test::reference_dir(GetParam());
  const Json expected_ = expected_for(GetParam());
  const test::Tokens prompt_ = expected_["prompt"];
};

TEST_P(Generator, LogitsMatchOnEveryInstructionSet) {
  test::for_each_instruction_set(
      [&] { EXPECT_TRUE(logits_match(test::outputs_of(folder_, prompt_), expected_)); });
}

TEST_P(Generator, LogitsMatchOnTheReferenceBackEnd) {
  EXPECT_TRUE(logits_match(reference_outputs(folder_, prompt_), expected_));
}

TEST_P(Generator, GreedyRepliesMatchOnATurnAndOnTheNextFromTheCache) {
  const LoadedModel model = load_model(folder_, kFullPrecision);
  const auto cached_tokens_of = [&](const Json& turn) {
    const test::Tokens greedy = turn["greedy"];
    const test::Generated found =
        test::generate(*model.engine, {.prompt = turn["prompt"],
                                       .n = 2,
                                       .max_tokens = static_cast<int>(greedy.size()),
                                       .sampling = {.temperature = 0},
                                       .ignore_eos = true});
    EXPECT_EQ(found.ids, std::vector(2, greedy));
    EXPECT_TRUE(test::all_near(found.logprobs, test::Table(2, turn["logprobs"]), kTolerance));
    return found.outcome.cached_tokens;
  };
  EXPECT_EQ(cached_tokens_of(expected_), 0);
  EXPECT_GE(cached_tokens_of(expected_["next_turn"]), 256);
  EXPECT_EQ(model.summary.parameters, expected_["parameters"]);
}

TEST_P(Generator, CandidatesThatDifferEachMatchTheirOwnSequence) {
  const LoadedModel model = load_model(folder_, kFullPrecision);
  const test::Generated found = test::generate(*model.engine, {.prompt = prompt_,
                                                               .n = 3,
                                                               .max_tokens = 40,
                                                               .sampling = {.temperature = 20},
                                                               .seed = 1,
                                                               .ignore_eos = true});
  ASSERT_EQ(std::set(found.ids.begin(), found.ids.end()).size(), 3U);
  test::Table alone;
  for (const test::Tokens& reply : found.ids) {
    test::Tokens whole = prompt_;
    whole.insert(whole.end(), reply.begin(), reply.end());
    const test::Table logits = reference_outputs(folder_, whole);
    alone.emplace_back();
    for (std::size_t at = prompt_.size(); at < whole.size(); ++at)
      alone.back().push_back(logits[at - 1][whole[at]] - engine::log_sum_exp(logits[at - 1]));
  }
  EXPECT_TRUE(test::all_near(found.logprobs, alone, kTolerance));
}

TEST_P(Generator, AMergedLoraMatches) {
  const test::ModelCopy base(GetParam());
  const test::TempDir merged;
  quantize(base.path(), merged.path(), Quantization::kNone, {}, base.path() / "adapter");
  EXPECT_TRUE(logits_match(test::outputs_of(merged.path(), prompt_), expected_["with_adapter"]));
  EXPECT_FALSE(logits_match(test::outputs_of(folder_, prompt_), expected_["with_adapter"]));
}

// The reference adapter also has tensors that must be merged, so those are merged first.
TEST_P(Generator, ALoraBesideItsBaseMatches) {
  const auto keep_only = [](const test::ModelCopy& copy, bool served) {
    const Json config = read_json(copy.path() / kConfigFile);
    copy.edit_tensors(
        [&](test::RawTensors& all) {
          std::erase_if(all, [&](const auto& one) {
            const Json header = {{one.first, Json::object()}};
            return served != (one.first.find(".lora_") != std::string::npos &&
                              engine_serves_adapter(config, header));
          });
        },
        fs::path("adapter") / kAdapterWeightsFile);
  };
  const test::ModelCopy to_merge(GetParam());
  const test::ModelCopy to_serve(GetParam());
  keep_only(to_merge, false);
  keep_only(to_serve, true);
  const test::TempDir base;
  quantize(to_merge.path(), base.path(), Quantization::kNone, {}, to_merge.path() / "adapter");
  const LoadedModel model = load_model(base.path(), kFullPrecision);
  const auto adapter = load_adapter(*model.engine, base.path(), to_serve.path() / "adapter", {});

  const Json& expected = expected_["with_adapter"];
  const auto is_right = [&](const std::shared_ptr<const engine::Adapter>& with) {
    const auto end = prompt_.begin() + expected["positions"].back().get<int>() + 1;
    const test::Generated found = test::generate(*model.engine, {.prompt = {prompt_.begin(), end},
                                                                 .n = 16,
                                                                 .max_tokens = 1,
                                                                 .sampling = {.temperature = 50},
                                                                 .seed = 1,
                                                                 .adapter = with});
    const std::vector<float> logits = expected["logits"].back();
    test::Table logprobs;
    for (const test::Tokens& ids : found.ids)
      logprobs.push_back({logits[ids[0]] - engine::log_sum_exp(logits)});
    return test::all_near(found.logprobs, logprobs, kTolerance);
  };
  EXPECT_FALSE(is_right(nullptr));
  EXPECT_TRUE(is_right(adapter));
}

TEST_P(Generator, AnExportIsTheSameModelInTransformersLayout) {
  const test::TempDir exported;
  write_merged(folder_, {}, exported.path());
  EXPECT_TRUE(logits_match(test::outputs_of(exported.path(), prompt_), expected_));
  const ModelConfig config = Checkpoint(folder_).config;
  std::map<std::string, Shape> expected;
  for (const auto& [saved_name, shape] : saved_shapes(folder_)) {
    const std::optional<std::string> name = table_name(config, saved_name);
    if (name && !name->ends_with("weight_scale")) expected[*name] = shape;
  }
  EXPECT_EQ(saved_shapes(exported.path()), expected);
}

TEST_P(Generator, TakesATrainedHead) {
  const test::TempDir trained;
  const int hidden = Checkpoint(folder_).config.architecture.hidden;
  std::vector<float> last_element(hidden);
  last_element.back() = 1;
  write_classifier(folder_, {{"reward", last_element}}, Json::object(), trained.path());
  const LoadedModel backbone =
      load_model(folder_, {.quantization = Quantization::kNone, .headless = true});
  const float state = test::score(*backbone.engine, {prompt_}).scores.at(0).back();
  const LoadedModel classifier = load_model(trained.path(), kFullPrecision);
  EXPECT_TRUE(test::all_near(test::score(*classifier.engine, {prompt_}).scores, {{state}}, 1e-5));
}

TEST_P(Generator, AnArtifactIsTheSameModel) {
  const test::ModelCopy source(GetParam());
  for (const Quantization quantization : {Quantization::kNone, Quantization::kInt8}) {
    const bool int8 = quantization == Quantization::kInt8;
    const test::TempDir artifact;
    EXPECT_EQ(quantize(source.path(), artifact.path(), quantization).parameters,
              expected_["parameters"]);
    EXPECT_TRUE(test::all_near(test::outputs_of(artifact.path(), prompt_, int8),
                               test::outputs_of(folder_, prompt_, int8), 0));
  }
}

INSTANTIATE_TEST_SUITE_P(Reference, Generator, testing::ValuesIn(cases(false)), case_name);

class Classifier : public testing::TestWithParam<std::string> {};

TEST_P(Classifier, ScoresMatch) {
  const Json expected = expected_for(GetParam());
  const LoadedModel model = load_model(test::reference_dir(GetParam()), kFullPrecision);
  const engine::Outcome outcome = test::score(*model.engine, expected["sequences"]);
  EXPECT_TRUE(test::all_near(outcome.scores, expected["scores"], kTolerance));
  EXPECT_TRUE(model.summary.is_classifier);
  EXPECT_EQ(model.summary.parameters, expected["parameters"]);
}

INSTANTIATE_TEST_SUITE_P(Reference, Classifier, testing::ValuesIn(cases(true)), case_name);

// Whether it still computes what transformers did.
testing::AssertionResult is_unchanged(const test::ModelCopy& model) {
  const Json expected = read_json(model.path() / "expected.json");
  return logits_match(test::outputs_of(model.path(), expected["prompt"]), expected);
}

TEST(Reference, Gemma3IsReadAsTransformers4SavedIt) {
  const test::ModelCopy model("gemma3-vision");
  model.patch({{"tie_word_embeddings", nullptr},
               {"text_config",
                {{"rope_parameters", nullptr},
                 {"layer_types", nullptr},
                 {"tie_word_embeddings", nullptr},
                 {"sliding_window_pattern", 2},
                 {"rope_theta", 700},
                 {"rope_local_base_freq", 300},
                 {"rope_scaling", {{"rope_type", "linear"}, {"factor", 3}}}}}});
  EXPECT_TRUE(is_unchanged(model));
}

TEST(Reference, Gemma4IsReadAsItWasFirstPublished) {
  const test::ModelCopy model("gemma4-moe");
  model.patch(
      {{"per_layer_config", nullptr}, {"global_head_dim", 16}, {"num_global_key_value_heads", 1}});
  EXPECT_TRUE(is_unchanged(model));
}

TEST(Reference, ExpertsMayBeStacked) {
  for (const auto& [name, parts] : std::map<std::string, std::vector<std::string>>{
           {"qwen3-moe", {"gate_proj", "up_proj", "down_proj"}}, {"mixtral", {"w1", "w3", "w2"}}}) {
    const test::ModelCopy model(name);
    const std::uint64_t count = Checkpoint(model.path()).config.architecture.experts.count;
    const std::string from =
        concat("model.layers.0.", name == "mixtral" ? "block_sparse_moe" : "mlp", ".experts.");
    model.edit_tensors([&](test::RawTensors& all) {
      for (std::uint64_t i = 0; i < 3 * count; ++i) {
        const test::RawTensor own =
            all.extract(concat(from, i / 3, ".", parts[i % 3], ".weight")).mapped();
        const bool is_in = i % 3 < 2;
        test::RawTensor& stack =
            all[concat("model.layers.0.mlp.experts.", is_in ? "gate_up_proj" : "down_proj")];
        stack = {own.dtype,
                 {count, own.shape[0] * (is_in ? 2 : 1), own.shape[1]},
                 stack.bytes + own.bytes};
      }
    });
    EXPECT_TRUE(is_unchanged(model)) << name;
    model.patch({{"num_experts", 2}, {"num_local_experts", 2}});
    EXPECT_TRUE(
        test::fails_with([&] { Checkpoint{model.path()}; }, "not a stack of the 2 experts"));
  }
}

TEST(Reference, OnlyTensorsThatTextDoesNotNeedAreSkipped) {
  const auto with = [](const char* name, const char* tensor) {
    const test::ModelCopy model(name);
    model.edit_tensors([&](auto& all) { all[tensor] = test::filled({4}, 1); });
    return is_unchanged(model);
  };
  EXPECT_TRUE(with("qwen3_5", "mtp.fc.weight"));
  EXPECT_TRUE(with("glm4-moe", "model.layers.2.eh_proj.weight"));
  EXPECT_TRUE(with("gemma4-edge", "model.language_model.layers.3.self_attn.k_norm.weight"));
  EXPECT_TRUE(test::fails_with([&] { (void)with("glm4-moe", "model.layers.3.eh_proj.weight"); },
                               "no place"));
  EXPECT_TRUE(test::fails_with([&] { (void)with("qwen3", "model.layers.2.mlp.up_proj.weight"); },
                               "no place"));
  EXPECT_TRUE(
      test::fails_with([&] { (void)with("gemma3-vision", "model.projector.weight"); }, "no place"));
  EXPECT_TRUE(test::fails_with([&] { (void)with("gemma3-vision", "model.norm.weight"); },
                               "the same weights"));
}

TEST(Reference, Llama3RopeIsReadFromTheOldLayoutToo) {
  const Json expected = expected_for("llama3");
  const test::ModelCopy model("llama3");
  Json scaling = read_json(model.path() / "config.json")["rope_parameters"];
  const Json theta = scaling["rope_theta"];
  scaling.erase("rope_theta");
  model.patch({{"rope_parameters", nullptr}, {"rope_scaling", scaling}, {"rope_theta", theta}});
  EXPECT_TRUE(logits_match(test::outputs_of(model.path(), expected["prompt"]), expected));
  model.patch({{"rope_scaling", nullptr}});
  EXPECT_FALSE(logits_match(test::outputs_of(model.path(), expected["prompt"]), expected));
}

TEST(Reference, Gpt2LoadsAsItWasFirstPublished) {
  const Json expected = expected_for("gpt2");
  const test::ModelCopy model("gpt2");
  model.edit_tensors([](test::RawTensors& tensors) {
    test::RawTensors bare = {{"h.0.attn.bias", test::filled({1, 1, 4, 4}, 1)}};
    for (const auto& [name, tensor] : tensors) bare[name.substr(name.find('.') + 1)] = tensor;
    tensors = bare;
  });
  EXPECT_TRUE(logits_match(test::outputs_of(model.path(), expected["prompt"]), expected));
}

TEST(Reference, ATiedModelMayShipAHead) {
  const test::ModelCopy same("llama3");
  same.edit_tensors([](auto& all) { all["lm_head.weight"] = all["model.embed_tokens.weight"]; });
  EXPECT_EQ(Checkpoint(same.path()).config.summary().parameters,
            expected_for("llama3")["parameters"]);

  // A head that differs was trained, so it is used, whatever the config says.
  const Json expected = expected_for("qwen2");
  const test::ModelCopy trained("qwen2");
  trained.patch({{"tie_word_embeddings", true}});
  const test::TempDir artifact;
  quantize(trained.path(), artifact.path(), Quantization::kNone);
  EXPECT_TRUE(logits_match(test::outputs_of(artifact.path(), expected["prompt"]), expected));
}

TEST(Reference, Fp8NeedsNoWordInTheConfig) {
  const Json expected = expected_for("llama-fp8");
  const test::ModelCopy model("llama-fp8");
  model.patch({{"quantization_config", nullptr}});
  model.edit_tensors(
      [](auto& all) { all["model.layers.0.mlp.up_proj.input_scale"] = test::filled({1}, 3); });
  EXPECT_TRUE(logits_match(test::outputs_of(model.path(), expected["prompt"]), expected));
}

}  // namespace
}  // namespace corral::checkpoint
