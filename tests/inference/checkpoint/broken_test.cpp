// A broken checkpoint gets one sentence, from the quantizer and from the loader alike.
#include <cmath>
#include <random>

#include "inference/checkpoint/load.h"
#include "inference/checkpoint/quantize.h"
#include "model_folder.h"
#include "support/support.h"
#include "support/temp_dir.h"

namespace corral::checkpoint {
namespace {

using test::fails_with;
using test::filled;
using test::ModelCopy;
using test::RawTensors;

const std::string kUp = "model.layers.1.mlp.up_proj.weight";

testing::AssertionResult quantizer_refuses(const ModelCopy& model, std::string_view words,
                                           const fs::path& adapter = {}) {
  const test::TempDir parent;
  const auto run = [&] {
    quantize(model.path(), parent.path() / "out", Quantization::kInt8, {}, adapter);
  };
  const auto result = fails_with(run, words);
  return fs::is_empty(parent.path()) ? result : testing::AssertionFailure() << "files were left";
}

testing::AssertionResult is_refused(const ModelCopy& model, std::string_view words) {
  const auto result = quantizer_refuses(model, words);
  return result ? fails_with([&] { load_model(model.path(), {}); }, words) : result;
}

testing::AssertionResult edit_is_refused(const std::string& name, std::string_view words,
                                         const std::function<void(RawTensors&)>& edit) {
  const ModelCopy model(name);
  model.edit_tensors(edit);
  return is_refused(model, words);
}

TEST(Broken, ATruncatedShardIsNamed) {
  const ModelCopy model("llama2");
  const std::string shard = read_json(model.path() / kIndexFile)["weight_map"][kUp];
  for (const std::uintmax_t size : {fs::file_size(model.path() / shard) - 1, 100UL, 3UL, 0UL}) {
    fs::resize_file(model.path() / shard, size);
    EXPECT_TRUE(is_refused(model, shard + " is truncated"));
  }
  write_file(model.path() / shard, "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_TRUE(is_refused(model, shard + " is not a safetensors file"));
  fs::remove(model.path() / shard);
  EXPECT_TRUE(is_refused(model, shard + ", which the repo does not have"));
}

TEST(Broken, AHeaderThatLies) {
  const ModelCopy model("llama3");
  const auto refuses = [&](const std::string& header, std::string_view words) {
    std::string length(8, '\0');
    length[0] = static_cast<char>(header.size());
    write_file(model.path() / "model.safetensors", length + header + "12345678");
    return is_refused(model, words);
  };
  EXPECT_TRUE(refuses("{", "not valid JSON"));
  EXPECT_TRUE(refuses("[]", "must be a JSON object"));
  EXPECT_TRUE(refuses(R"({"a":{"dtype":"F32","shape":[3],"data_offsets":[0,8]}})", "as far apart"));
  EXPECT_TRUE(
      refuses(R"({"a":{"dtype":"F32","shape":[-2],"data_offsets":[0,8]}})", "whole numbers"));
  EXPECT_TRUE(refuses(R"({"a":{"dtype":"F32","shape":[2],"data_offsets":[8,0]}})", "a start and"));
  EXPECT_TRUE(refuses(
      R"({"a":{"dtype":"I8","shape":[4294967296,4294967296],"data_offsets":[0,0]}})", "smaller"));
  EXPECT_TRUE(
      refuses(R"({"model.embed_tokens.weight":{"dtype":"F64","shape":[],"data_offsets":[0,8]}})",
              "type F64"));
}

TEST(Broken, DamagedBytesLoadOrAreRefusedButNeverCrash) {
  const ModelCopy model("llama-fp8-block");
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat
  int refused = 0;
  for (const char* name : {"config.json", "model.safetensors"}) {
    const std::string intact = read_file(model.path() / name);
    for (int round = 0; round < 150; ++round) {
      std::string damaged = intact;
      const std::string_view letters = "0123456789-.e\"[n";
      damaged[random() % std::min<std::size_t>(damaged.size(), 3000)] =
          letters[random() % letters.size()];
      File(model.path() / name, File::Mode::kCreate).write(damaged);
      try {
        load_model(model.path(), {.threads = 1, .cache_bytes = 1 << 20});
      } catch (const Error& error) {
        ASSERT_EQ(error.kind(), ErrorKind::kInvalid) << error.what();
        ++refused;
      }
    }
    write_file(model.path() / name, intact);
  }
  EXPECT_GT(refused, 100);
}

TEST(Broken, EveryTensorMustBeThereAndBeUsed) {
  EXPECT_TRUE(
      edit_is_refused("qwen2", "lacks the tensor " + kUp, [](auto& all) { all.erase(kUp); }));
  EXPECT_TRUE(edit_is_refused("qwen2", "lacks the tensor lm_head.weight",
                              [](auto& all) { all.erase("lm_head.weight"); }));
  EXPECT_TRUE(edit_is_refused("qwen2", "tensor vision.weight that",
                              [](auto& all) { all["vision.weight"] = filled({2}, 1); }));
  EXPECT_TRUE(edit_is_refused("qwen2", "[48,64], but config.json makes it [64,48]",
                              [](auto& all) { all[kUp].shape = {48, 64}; }));
}

TEST(Broken, AScaleIsNeverSkipped) {
  const std::string scale = kUp + "_scale";
  EXPECT_TRUE(
      edit_is_refused("llama-fp8", "has no " + scale, [&](auto& all) { all.erase(scale); }));
  EXPECT_TRUE(edit_is_refused("llama-fp8", "does not tile",
                              [&](auto& all) { all[scale] = filled({5, 1}, 1); }));
  EXPECT_TRUE(edit_is_refused("qwen2", scale, [&](auto& all) { all[scale] = filled({1}, 2); }));
  EXPECT_TRUE(edit_is_refused("llama-int8", "zero_point",
                              [&](auto& all) { all[kUp + "_zero_point"] = filled({1}, 2); }));
}

TEST(Broken, WeightsThatAreNotNumbers) {
  for (const float value : {NAN, INFINITY}) {
    for (const std::string& name : {kUp, std::string("model.norm.weight")}) {
      EXPECT_TRUE(edit_is_refused("llama3", name + " holds NaN or infinity",
                                  [&](auto& all) { all[name] = filled(all[name].shape, value); }));
    }
  }
}

TEST(Broken, TheQuantizerRefusesHugeOrBlankWeights) {
  const ModelCopy model("llama3");
  model.edit_tensors([](auto& all) { all[kUp] = filled(all[kUp].shape, 1e30F); });
  EXPECT_TRUE(quantizer_refuses(model, kUp + " holds weights too large"));
  model.edit_tensors([](auto& all) { all["model.embed_tokens.weight"] = filled({101, 96}, 0); });
  EXPECT_TRUE(quantizer_refuses(model, "is all zeros"));
}

TEST(Broken, AnOverflowWhileRunningFailsTheRequest) {
  const ModelCopy model("llama3");
  model.edit_tensors([](auto& all) {
    all["model.layers.0.post_attention_layernorm.weight"] = filled({96}, 1e30F);
  });
  for (const Quantization quantization : {Quantization::kNone, Quantization::kInt8}) {
    const LoadedModel loaded = load_model(model.path(), {.quantization = quantization});
    const test::Generated result = test::generate(*loaded.engine, {.prompt = {3, 4}});
    ASSERT_TRUE(result.outcome.error);
    EXPECT_TRUE(std::string(result.outcome.error->what()).find("not a finite number") !=
                std::string::npos);
  }
}

TEST(Broken, AnAdapterThatDoesNotFit) {
  const ModelCopy base("llama");
  const fs::path adapter = base.path() / "adapter";
  EXPECT_TRUE(fails_with([&] { quantize(adapter, base.path() / "out", Quantization::kInt8); },
                         "its base, the-base,"));
  EXPECT_TRUE(quantizer_refuses(ModelCopy("qwen2"), "does not fit this model", adapter));
  base.patch({{"use_dora", true}}, "adapter/adapter_config.json");
  EXPECT_TRUE(quantizer_refuses(base, "sets use_dora", adapter));
  fs::rename(adapter / "adapter_model.safetensors", adapter / "adapter_model.bin");
  EXPECT_TRUE(quantizer_refuses(base, "no adapter_model.safetensors", adapter));
}

}  // namespace
}  // namespace corral::checkpoint
