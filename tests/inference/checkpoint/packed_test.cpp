// Packed weights, against what their makers' code unpacked and transformers then computed.
#include <cstring>
#include <random>

#include "base/text.h"
#include "inference/checkpoint/checkpoint.h"
#include "inference/checkpoint/quantize.h"
#include "inference/checkpoint/transformers_folder.h"
#include "model_folder.h"
#include "support/support.h"

namespace corral::checkpoint {
namespace {

test::ModelCopy packed_model(const std::string& name) {
  return test::ModelCopy("../packed/" + name);
}

std::vector<std::string> packed_cases() {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(test::reference_dir("../packed")))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

// Whether `folder` computes what was recorded for `source`, or for it with its adapter.
testing::AssertionResult computes_as(const fs::path& folder, const test::ModelCopy& source,
                                     bool with_adapter = false) {
  const Json expected = read_json(source.path() / "expected.json");
  const test::Table all = test::outputs_of(folder, expected["prompt"]);
  test::Table found;
  for (const Json& position : expected["positions"]) found.push_back(all.at(position));
  return test::all_near(found, (with_adapter ? expected["with_adapter"] : expected)["logits"],
                        1e-4);
}

testing::AssertionResult is_not_quantized(const test::ModelCopy& model, std::string_view words) {
  const test::TempDir out;
  return test::fails_with([&] { quantize(model.path(), out.path(), Quantization::kInt8); }, words);
}

class Packed : public testing::TestWithParam<std::string> {
 protected:
  const test::ModelCopy model_ = packed_model(GetParam());
};

TEST_P(Packed, LogitsMatchFromTheSourceAnArtifactAndAnExport) {
  EXPECT_TRUE(computes_as(model_.path(), model_));
  const test::TempDir artifact;
  quantize(model_.path(), artifact.path(), Quantization::kNone);
  EXPECT_TRUE(computes_as(artifact.path(), model_));
  const test::TempDir exported;
  write_merged(model_.path(), {}, exported.path());
  EXPECT_TRUE(computes_as(exported.path(), model_));
  EXPECT_FALSE(read_json(exported.path() / "config.json").contains("quantization_config"));
}

TEST_P(Packed, IsCountedAndSizedAsItsWidenedWeights) {
  const Json config = read_json(model_.path() / "config.json");
  const std::uint64_t parameters = read_json(model_.path() / "expected.json")["parameters"];
  EXPECT_EQ(checkpoint::summarize(config, 1).parameters, parameters);
  const auto estimate = [&](Quantization quantization) {
    return estimate_footprint(config, quantization, 0).artifact_bytes;
  };
  std::map<Quantization, std::uint64_t> bytes;
  for (const Quantization quantization : {Quantization::kNone, Quantization::kInt8}) {
    const test::TempDir artifact;
    const QuantizeReport report = quantize(model_.path(), artifact.path(), quantization);
    EXPECT_EQ(report.parameters, parameters);
    bytes[quantization] = report.artifact_bytes;
  }
  // The allowance for other files is the same in both estimates.
  EXPECT_GE(estimate(Quantization::kNone) - estimate(Quantization::kInt8) + 2'000,
            bytes[Quantization::kNone] - bytes[Quantization::kInt8]);
}

TEST_P(Packed, AnyRowsReadTheSameAlone) {
  const Checkpoint weights(model_.path());
  for (const engine::TensorSpec& tensor : weights.table) {
    std::vector<float> whole(tensor.size());
    weights.read_floats(tensor, 0, whole);
    for (int row = 0; row < tensor.rows; ++row) {
      std::vector<float> some(static_cast<std::size_t>(std::min(3, tensor.rows - row)) *
                              tensor.cols);
      weights.read_floats(tensor, row, some);
      ASSERT_TRUE(std::equal(some.begin(), some.end(), &whole[std::size_t{1} * row * tensor.cols]))
          << tensor.name << ", row " << row;
    }
  }
}

TEST_P(Packed, APartThatIsCutShortIsRefused) {
  std::vector<std::string> parts;
  model_.edit_tensors([&](const test::RawTensors& all) {
    for (const auto& [name, tensor] : all) {
      if (name.find(".o_proj.") != name.npos && element_count(tensor.shape) > 1)
        parts.push_back(name);
    }
  });
  ASSERT_FALSE(parts.empty());
  for (const std::string& part : parts) {
    const test::ModelCopy broken = packed_model(GetParam());
    broken.edit_tensors([&](test::RawTensors& all) {
      test::RawTensor& tensor = all[part];
      (tensor.shape[0] > 1 ? tensor.shape[0] : tensor.shape[1]) -= 1;
      tensor.bytes.resize(element_count(tensor.shape) * byte_width(tensor.dtype));
    });
    EXPECT_TRUE(is_not_quantized(broken, ".o_proj.")) << part;
  }
}

TEST_P(Packed, DamagedBytesAreReadOrRefusedButNeverCrash) {
  const fs::path path = model_.path() / "model.safetensors";
  const std::string intact = read_file(path);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat
  int refused = 0;
  for (int round = 0; round < 100; ++round) {
    std::string damaged = intact;
    // Half of the changes fall in the header.
    damaged[random() % (round % 2 == 0 ? 2000 : damaged.size())] = "0123456789"[random() % 10];
    File(path, File::Mode::kCreate).write(damaged);
    try {
      const Checkpoint weights(model_.path());
      (void)engine::read_stacked(weights, weights.table);
    } catch (const Error& error) {
      ASSERT_EQ(error.kind(), ErrorKind::kInvalid) << error.what();
      ++refused;
    }
  }
  EXPECT_GT(refused, 20);
}

INSTANTIATE_TEST_SUITE_P(Makers, Packed, testing::ValuesIn(packed_cases()),
                         [](const auto& one) { return replaced(one.param, "-", "_"); });

TEST(Qlora, IsMergedIntoItsWidenedBase) {
  for (const char* name : {"nf4-double", "fp4"}) {
    const test::ModelCopy base = packed_model(name);
    const test::TempDir merged;
    quantize(base.path(), merged.path(), Quantization::kNone, {}, base.path() / "adapter");
    EXPECT_TRUE(computes_as(merged.path(), base, true)) << name;
    EXPECT_FALSE(computes_as(base.path(), base, true)) << name;
  }
}

TEST(PackedSource, AnAdapterMayReplaceAPackedHead) {
  for (const char* name : {"awq", "w4a16-zero-points", "nvfp4-modelopt"}) {
    const test::ModelCopy base = packed_model(name);
    const test::RawTensor head = test::filled({32, 64}, 0.25F);
    const fs::path adapter = base.path() / "adapter";
    fs::create_directory(adapter);
    write_file(adapter / kAdapterConfigFile, R"({"r": 1, "lora_alpha": 1})");
    write_file(adapter / "adapter_model.safetensors",
               safetensors_header({{"base_model.model.lm_head.weight", head.dtype, head.shape}}) +
                   head.bytes);
    const Checkpoint tuned(base.path(), adapter);
    std::vector<float> row(64);
    tuned.read_floats(tuned.table.back(), 5, row);
    EXPECT_EQ(row, std::vector(64, 0.25F)) << name;
  }
}

TEST(PackedSource, APackedHeadIsUsedEvenIfTheConfigTiesIt) {
  for (const char* name : {"gptq-v2", "nvfp4", "nvfp4-modelopt"}) {
    const test::ModelCopy model = packed_model(name);
    model.patch({{"tie_word_embeddings", true}});
    EXPECT_TRUE(computes_as(model.path(), model)) << name;
  }
}

TEST(PackedSource, OnlyTheConfigTellsGptqsVersionsFromEachOtherAndFromAwq) {
  const test::ModelCopy model = packed_model("gptq-v2");
  model.patch({{"quantization_config", {{"checkpoint_format", nullptr}, {"format", "gptq_v2"}}}});
  EXPECT_TRUE(computes_as(model.path(), model));
  model.patch({{"quantization_config", {{"format", nullptr}}}});
  EXPECT_FALSE(computes_as(model.path(), model));
  model.patch({{"quantization_config", nullptr}});
  EXPECT_TRUE(is_not_quantized(model, "whether by AWQ or by GPTQ"));
}

TEST(PackedSource, GptqMayHaveBlankBiasesAndNoTableOfGroups) {
  const test::ModelCopy model = packed_model("gptq-v2");
  const std::string bias = "model.layers.0.self_attn.o_proj.bias";
  model.edit_tensors([&](test::RawTensors& all) {
    std::erase_if(all, [](const auto& named) { return named.first.ends_with(".g_idx"); });
    all[bias] = test::filled({64}, 0);
  });
  EXPECT_TRUE(computes_as(model.path(), model));
  model.edit_tensors([&](auto& all) { all[bias] = test::filled({64}, 1); });
  EXPECT_TRUE(is_not_quantized(model, "no place"));
}

TEST(PackedSource, AGroupThatHasNoScaleIsRefused) {
  for (const std::int32_t group : {-1, 4}) {
    const test::ModelCopy model = packed_model("gptq-v1-act-order");
    model.edit_tensors(
        [&](auto& all) { std::memcpy(all["lm_head.g_idx"].bytes.data(), &group, sizeof group); });
    EXPECT_TRUE(is_not_quantized(model, "lm_head.g_idx names a group that has no scale"));
  }
}

TEST(PackedSource, AMissingOrAFurtherScaleIsNeverPassedOver) {
  const test::ModelCopy model = packed_model("nvfp4");
  model.edit_tensors([](auto& all) { all["lm_head.pre_quant_scale"] = test::filled({64}, 2); });
  EXPECT_TRUE(is_not_quantized(model, "lm_head.pre_quant_scale"));
  model.edit_tensors([](auto& all) { all.erase("lm_head.weight_global_scale"); });
  EXPECT_TRUE(is_not_quantized(model, "lacks the tensor lm_head.weight_global_scale"));
}

TEST(PackedSource, OtherSettingsAreRefusedFromTheConfigAlone) {
  const auto group = [](const Json& changes) {
    return Json{{"config_groups", {{"group_0", changes}}}};
  };
  const std::vector<std::tuple<std::string, Json, std::string>> cases = {
      {"awq", {{"version", "GEMV"}}, "awq in the layout gemv"},
      {"awq", {{"backend", "llm-awq"}}, "awq in the layout llm-awq"},
      {"awq", {{"bits", 8}}, "awq in other than 4 bits"},
      {"awq", {{"quant_method", "hqq"}}, "hqq"},
      {"gptq-v2", {{"bits", 3}}, "gptq in 3 bits"},
      {"gptq-v2", {{"dynamic", {{"+:.*mlp.*", {{"bits", 2}}}}}}, "gptq in 2 bits"},
      {"gptq-v2", {{"checkpoint_format", "marlin"}}, "gptq in the layout marlin"},
      {"gptq-v2", {{"format", "gptq"}}, "gptq_v2 or gptq"},
      {"gptq-v2", {{"pack_dtype", "int16"}}, "int16"},
      {"gptq-v2", {{"rotation", "hadamard"}}, "a rotation"},
      {"w8a16", group({{"weights", {{"num_bits", 3}}}}), "pack-quantized in 3 bits"},
      {"w8a16", group({{"weights", {{"strategy", "tensor"}}}}), "pack-quantized by tensor"},
      {"w4a16-zero-points", group({{"format", "int-quantized"}}), "with zero points"},
      {"w8a16", {{"sparsity_config", {{"format", "sparse-24-bitmask"}}}}, "sparse-24-bitmask"},
      {"w8a16", {{"transform_config", {{"config_groups", 1}}}}, "transforms"},
      {"nvfp4", group({{"format", "mxfp4-pack-quantized"}}), "mxfp4-pack-quantized"},
      {"nvfp4-modelopt", {{"quant_algo", "NVFP4_AWQ"}}, "ModelOpt's NVFP4_AWQ"},
      {"nvfp4-modelopt",
       {{"quantized_layers", {{"lm_head", {{"quant_algo", "MXFP8"}}}}}},
       "ModelOpt's MXFP8"},
      {"fp4", {{"load_in_4bit", false}, {"load_in_8bit", true}}, "bitsandbytes in 8 bits"},
  };
  for (const auto& [name, changes, cause] : cases) {
    Json config = read_json(test::reference_dir("../packed/" + name) / "config.json");
    config["quantization_config"].merge_patch(changes);
    for (const std::string& words : {cause, std::string("the platform vllm")})
      EXPECT_TRUE(test::fails_with([&] { checkpoint::summarize(config, 1); }, words));
  }
}

}  // namespace
}  // namespace corral::checkpoint
