// gpu_check [--brief]
//
// Checks the CUDA back end, with a line for each check. It needs no library, not even GoogleTest.
// --brief still runs every kernel in every precision, and is for slow tools such as sanitizers.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <random>
#include <string>

#include "checks.h"
#include "inference/engine/cuda/device_sampler.h"
#include "inference/engine/cuda/matrix.h"
#include "inference/engine/random_weights.h"
#include "inference/engine/sampler.h"
#include "reference_checkpoint.h"

namespace corral::test {
namespace {

// Tokens differ a millionfold in size, which a scale that spanned them would not survive.
double product_error(Quantization quantization, int tokens, int outputs, int width) {
  const TensorSpec matrix{
      .name = "matrix", .role = Role::kMlpOut, .rows = outputs, .cols = width, .quantizable = true};
  const TensorSpec inputs{.name = "inputs", .rows = tokens, .cols = matrix.cols};
  const auto size_of = [](std::size_t token) { return token % 2 == 0 ? 1e-3F : 1e3F; };
  const RandomWeights random;
  const std::vector<float> weights = read_stacked(random, {matrix});
  const std::vector<float> plain = read_stacked(random, {inputs});
  std::vector<float> sized = plain;
  for (std::size_t i = 0; i < sized.size(); ++i) sized[i] *= size_of(i / matrix.cols);

  const cuda::Matrix loaded(cuda::HostWeights(random), {matrix}, {}, quantization);
  cuda::RowBuffer buffer;
  const cuda::PackedRows in = loaded.input(buffer, tokens);
  cuda::DeviceArray<float> uploaded;
  pack_floats(uploaded.upload(sized), width, tokens, in);
  const std::size_t size = static_cast<std::size_t>(tokens) * loaded.outputs;
  cuda::DeviceArray<float> products(size);
  products.zero();
  cuda::Multiplier multiplier;
  cuda::add_update({multiplier.multiply(loaded, in, tokens)}, tokens,
                   {products.data(), outputs, loaded.outputs});
  const std::vector<float> sums = cuda::copy_to_host(products.data(), size);

  Outputs found(tokens);
  Outputs expected(tokens);
  for (std::size_t i = 0; i < size; ++i) {
    if (i % loaded.outputs >= static_cast<std::size_t>(outputs)) continue;
    const std::size_t token = i / loaded.outputs;
    const float* x = &plain[token * matrix.cols];
    const float* row = &weights[i % loaded.outputs * matrix.cols];
    found[token].push_back(sums[i] / size_of(token));
    expected[token].push_back(static_cast<float>(std::inner_product(x, x + matrix.cols, row, 0.0)));
  }
  return relative_error(found, expected);
}

void check_products(Checks& checks) {
  for (const Kind& kind : checks.kinds) {
    const auto check = [&](int tokens, int outputs, int width) {
      const std::string shape =
          std::to_string(tokens) + " x " + std::to_string(width) + " x " + std::to_string(outputs);
      checks.at_most("a product of " + shape + ": " + kind.name + " against the CPU",
                     kind.product_limit,
                     [&] { return product_error(kind.quantization, tokens, outputs, width); });
    };
    check(1, 200, 2080);
    check(11, 200, 2080);
    check(35, 40, 33'120);  // a thread holds several octets of such a row
    check(131, 4200, 96);   // int8 takes two slabs
  }
}

void check_reference_checkpoint(Checks& checks, const std::string& name) {
  const ReferenceCheckpoint model(std::filesystem::path(CORRAL_REFERENCE_DIR) / name);
  Outputs in_bfloat16;
  for (const Kind& kind : checks.kinds) {
    const bool is_first = kind.quantization == Quantization::kNone;
    const char* against = is_first ? " against transformers" : " against bfloat16";
    checks.at_most(name + ": " + kind.name + against, kind.checkpoint_limit, [&] {
      const Outputs found =
          model.outputs_of(on_device(model.architecture, model, kind.quantization));
      if (is_first) in_bfloat16 = found;
      return relative_error(as_one_row(found),
                            as_one_row(is_first ? model.expected() : in_bfloat16));
    });
  }
}

// The count of draws that differ from the host's.
int wrong_draws(int vocab, int draws_per_rule) {
  const std::vector<SamplingParams> rules{
      {.temperature = 0},
      {.temperature = 0, .presence_penalty = 2},
      {},
      {.top_k = 1},
      {.top_k = 40, .presence_penalty = 0.5F, .frequency_penalty = -0.3F},
      {.temperature = 0.7F, .top_p = 0.8F},
      {.temperature = 1e-4F, .top_p = 0.001F, .top_k = 1 << 30},
      {.temperature = 2, .min_p = 0.1F},
      {.temperature = 5, .top_p = 0.5F, .top_k = 25, .min_p = 0.02F, .frequency_penalty = 1},
      {.temperature = 0, .repetition_penalty = 4},
      {.top_k = 40, .presence_penalty = 0.5F, .repetition_penalty = 2},
      {.repetition_penalty = 0.5F},
      {.repetition_penalty = 1e-40F},
  };
  const int sampleable_ids = vocab - 3;
  std::mt19937 random(vocab);
  const auto uniform = [&] { return static_cast<double>(random()) * 0x1p-32; };
  // In sixteenths, so that the cut-offs meet ties.
  std::vector<float> logits(vocab);
  for (float& logit : logits) {
    logit = static_cast<float>(std::round(-32 * std::log(1 - uniform())) / 16 - 3);
  }
  const auto top = std::max_element(logits.begin(), logits.begin() + sampleable_ids);
  const auto favourite = static_cast<TokenId>(top - logits.begin());
  logits.back() = *top + 1;
  const std::vector<TokenId> history{favourite, 0, favourite, 7};
  // Every other id, and the last, which cannot be sampled.
  std::vector<TokenId> prompt_ids;
  for (TokenId id = (vocab - 1) % 2; id < vocab; id += 2) prompt_ids.push_back(id);

  std::vector<Readout> readouts(1);
  for (const SamplingParams& rule : rules) {
    for (int i = 0; i < draws_per_rule; ++i)
      readouts[0].draws.push_back({rule, history, uniform(), prompt_ids});
  }
  cuda::DeviceArray<float> uploaded;
  const auto found = cuda::DeviceSampler(vocab).read_out(
      {uploaded.upload(logits), vocab, vocab, sampleable_ids}, readouts);
  return count_wrong_samples(found[0], logits, readouts[0], sampleable_ids);
}

int run_checks(bool is_brief) {
  Checks checks;
  check_products(checks);
  for (const std::string name :
       {"llama2", "llama3", "mistral", "qwen2", "qwen3", "gpt2", "llama-score", "mistral-score",
        "qwen2-score", "qwen3-score", "gpt2-score"}) {
    if (!is_brief || name == "qwen3-score") check_reference_checkpoint(checks, name);
  }
  check_experts(checks);
  check_models(checks, is_brief);
  check_adapters(checks, is_brief);
  checks.at_most("draws unlike the CPU's, of 520 from 50 tokens", 0,
                 [] { return wrong_draws(50, 40); });
  if (!is_brief) {
    checks.at_most("draws unlike the CPU's, of 39 from 131,072 tokens", 0,
                   [] { return wrong_draws(131072, 3); });
  }
  check_refusals(checks);
  std::printf("%d checks failed.\n", checks.failures);
  return checks.failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace corral::test

int main(int count, char** arguments) {
  try {
    return corral::test::run_checks(count > 1 && std::string_view(arguments[1]) == "--brief");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
