// The CUDA back end with the real loader, which gpu_check must do without. No GPU is involved.
#include <cuda_runtime.h>

#include "base/text.h"
#include "inference/checkpoint/checkpoint.h"
#include "inference/engine/agreement.h"
#include "inference/engine/cuda/unchecked_backend.h"
#include "inference/engine/merged_weights.h"
#include "inference/engine/reference_backend.h"
#include "support/support.h"

namespace corral::engine::cuda {
namespace {

std::string family_name(const testing::TestParamInfo<std::string>& info) {
  return replaced(info.param, "-", "_");
}

fs::path checkpoint_folder(const std::string& name) {
  return fs::path(CORRAL_REFERENCE_DIR) / name;
}

class EmulatedFamily : public testing::TestWithParam<std::string> {
 protected:
  [[nodiscard]] Outputs outputs_of(const Architecture& model) const {
    const auto backend = make_unchecked_backend(
        model, HostWeights(weights_), {.cache_limit_bytes = 4096 * cache_bytes_per_token(model)});
    return raw_outputs(*backend, recorded_["prompt"], 170);
  }

  const checkpoint::Checkpoint weights_{checkpoint_folder(GetParam())};
  const Json recorded_ = read_json(checkpoint_folder(GetParam()) / "expected.json");
};

TEST_P(EmulatedFamily, HasTheLogitsOfTransformers) {
  // That one magnifies rounding: on the CPU, noise of bfloat16's size in its weights gives 0.08.
  const double rounding = GetParam() == "qwen3_5-moe" ? 0.08 : 0.04;
  Architecture model = weights_.config.architecture;
  const Outputs all = outputs_of(model);
  Outputs found;
  for (const Json& position : recorded_["positions"]) found.push_back(all.at(position));
  const Outputs expected = recorded_["logits"];
  if (model.experts.count == 0) {
    EXPECT_LT(relative_error(as_one_row(found), as_one_row(expected)), rounding);
    return;
  }
  // Rounding sends a few tokens to other experts, which it cannot do if all are chosen.
  std::size_t near = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    near += relative_error({found[i]}, {expected[i]}) < rounding;
  }
  EXPECT_GE(near, found.size() * 4 / 5);
  model.experts.chosen = model.experts.count;
  model.experts.chosen_groups = model.experts.groups;
  const auto reference =
      make_reference_backend(model, weights_, {.pages = 1, .page_tokens = 512, .states = 1});
  const Outputs on_the_cpu = raw_outputs(*reference, recorded_["prompt"], 512);
  EXPECT_LT(relative_error(as_one_row(outputs_of(model)), as_one_row(on_the_cpu)), rounding);
}

INSTANTIATE_TEST_SUITE_P(Reference, EmulatedFamily,
                         testing::Values("gemma2", "gemma3", "gemma4-edge", "gemma4-moe",
                                         "glm4-moe", "granite", "ministral3", "mixtral", "olmo3",
                                         "phi4", "qwen2-yarn", "qwen3-moe", "qwen3_5",
                                         "qwen3_5-moe", "smollm3"),
                         family_name);

TEST(EmulatedAdapters, AreCheckedOnceAndCostAStepWithoutThemNoKernel) {
  const checkpoint::Checkpoint weights(checkpoint_folder("llama"));
  const Architecture& model = weights.config.architecture;
  const auto backend = make_cuda_backend(model, weights, {.cache_limit_bytes = 1 << 20});
  const auto kernels_of = [](const auto& work) {
    const long before = emulation::launched_kernels;
    work();
    return emulation::launched_kernels - before;
  };
  const std::vector<TokenId> tokens{1, 2};
  const std::vector<PageId> pages{0};
  const auto kernels_with = [&](const Adapter* adapter) {
    return kernels_of([&] { backend->run({.groups = {{0, {{tokens, 0, pages}}, adapter}}}); });
  };
  // The embedding, the turns, the last sum, and six in each layer between cuBLASLt's products.
  const int plain = 3 + 6 * model.layer_count();
  EXPECT_EQ(kernels_with(nullptr), plain);

  std::unique_ptr<Adapter> adapter;
  const auto load = [&] { adapter = backend->load_adapter(random_changes(model, 4, 1)); };
  EXPECT_GT(kernels_of(load), 0);
  EXPECT_EQ(kernels_of(load), 0);
  EXPECT_EQ(kernels_with(adapter.get()), plain + 8 * model.layer_count());
  EXPECT_EQ(kernels_with(nullptr), plain);
}

TEST(EmulatedAdapters, AreRefusedOnACardThatGetsThemWrong) {
  const checkpoint::Checkpoint weights(checkpoint_folder("llama"));
  const auto backend =
      make_cuda_backend(weights.config.architecture, weights, {.cache_limit_bytes = 1 << 20});
  setenv("CUDA_VISIBLE_DEVICES", "faulty", 1);
  EXPECT_TRUE(test::fails_with([&] { backend->load_adapter({}).reset(); }, "with adapters"));
  unsetenv("CUDA_VISIBLE_DEVICES");
}

}  // namespace
}  // namespace corral::engine::cuda
