// gpu_benchmark 12b|24b|toy [none|int8|fp8]
//
// Measures the GPU's bfloat16 rate and bandwidth, then the engine's latency table on random
// weights, and compares the two.
#include <cmath>
#include <cstdio>
#include <functional>
#include <limits>
#include <map>
#include <string>

#include "inference/engine/cuda/matrix.h"
#include "inference/engine/cuda/unchecked_backend.h"
#include "latency.h"
#include "noise_weights.h"

namespace corral::bench {
namespace {

using namespace engine;

struct Shape {
  const char* name;
  Architecture model;
  Workload workload;
  int square = 8192;  // the side of the matrices on which the card's own rates are measured
  std::uint64_t cache_limit_bytes = std::numeric_limits<std::uint64_t>::max();
};

Architecture mistral(int layers, int hidden, int intermediate, int heads, int head_dim, int vocab) {
  const AttentionSpec attention{.heads = heads,
                                .kv_heads = heads / 4,
                                .head_dim = head_dim,
                                .scale = 1 / std::sqrt(static_cast<float>(head_dim)),
                                .rope = 0};
  return {.hidden = hidden,
          .vocab = vocab,
          .context = 32768,
          .layers = std::vector(layers, LayerSpec{attention, intermediate}),
          .ropes = {plain_rope(1e6, head_dim)},
          .norm_epsilon = 1e-5F};
}

const std::map<std::string, Shape> kShapes{
    {"12b", {"Mistral-Nemo-12B", mistral(40, 5120, 14336, 32, 128, 131072)}},
    {"24b", {"Mistral-Small-24B", mistral(40, 5120, 32768, 32, 128, 131072)}},
    // For trying this program out, as the tests do.
    {"toy", {"a toy", mistral(1, 32, 32, 4, 8, 64), {40, 2, 3, 0.05}, 64, 1 << 20}}};

double mean_seconds(const std::function<void()>& work) {
  constexpr int kRepeats = 20;
  const auto repeat = [&] {
    for (int i = 0; i < kRepeats; ++i) work();
    cuda::require_success(cudaDeviceSynchronize(), "finish");
    return now_s();
  };
  const double warm_s = repeat();
  return (repeat() - warm_s) / kRepeats;
}

// On random values, since zeros multiply faster.
double measure_bfloat16_flops(int side) {
  const TensorTable square{{.name = "square", .rows = side, .cols = side}};
  const cuda::Matrix left(NoiseWeights(), square, {}, Quantization::kNone);
  const cuda::Matrix right(NoiseWeights(), square, {}, Quantization::kNone);
  cuda::Multiplier multiplier;
  return 2.0 * side * side * side /
         mean_seconds([&] { multiplier.multiply(left, right.weights, side); });
}

// Counts both what is read and what is written.
double measure_bytes_per_s(int side) {
  const std::size_t bytes = std::size_t{16} * side * side;
  const cuda::DeviceArray<std::byte> from(bytes);
  const cuda::DeviceArray<std::byte> to(bytes);
  return 2.0 * static_cast<double>(bytes) / mean_seconds([&] {
           cuda::require_success(
               cudaMemcpy(to.data(), from.data(), bytes, cudaMemcpyDeviceToDevice), "copy");
         });
}

// Of the matrix products alone.
double request_flop(const Architecture& model, const Workload& workload) {
  const int sampled = workload.candidates * workload.reply_tokens;
  double flop = 0;
  for (const TensorSpec& tensor : tensor_table(model)) {
    if (tensor.is_vector || tensor.role == Role::kEmbedding) continue;
    const int tokens = sampled + (tensor.role == Role::kHead ? 0 : workload.prompt_tokens);
    flop += 2.0 * tokens * static_cast<double>(tensor.size());
  }
  return flop;
}

void run_benchmark(const Shape& shape, std::string name) {
  const std::map<std::string, Quantization> by_name{
      {"none", Quantization::kNone}, {"int8", Quantization::kInt8}, {"fp8", Quantization::kFp8}};
  const cuda::Card card = cuda::find_card();
  if (name.empty()) name = card.has_fp8 ? "fp8" : "int8";
  if (!by_name.contains(name)) throw invalid("The quantization is none, int8 or fp8.");
  const Quantization quantization = by_name.at(name);
  const Workload& workload = shape.workload;

  const double flops = measure_bfloat16_flops(shape.square);
  const double bytes_per_s = measure_bytes_per_s(shape.square);
  std::printf("%s: %.0f TFLOP/s in bfloat16, %.2f TB/s\n", card.name.c_str(), flops / 1e12,
              bytes_per_s / 1e12);

  auto backend = cuda::make_unchecked_backend(shape.model, NoiseWeights(),
                                              {quantization, shape.cache_limit_bytes});
  std::printf("Random weights in the shape of %s, quantization %s, a cache of %d tokens\n",
              shape.name, name.c_str(), backend->cache_shape.pages * cuda::kPageTokens);
  std::printf("Fresh prompts of %d tokens, %d candidates of %d\n", workload.prompt_tokens,
              workload.candidates, workload.reply_tokens);
  Engine engine(std::move(backend), {.step_tokens = cuda::kStepTokens});
  const std::vector<Load> loads = sweep(engine, shape.model.vocab, workload);

  if (const auto throughput = throughput_within(loads, workload.budget_s)) {
    std::printf("Throughput at %g s: %.2f requests a second, %.0f%% of the bfloat16 rate\n",
                workload.budget_s, *throughput,
                100 * *throughput * request_flop(shape.model, workload) / flops);
  } else {
    std::printf("Throughput at %g s: outside the measured range\n", workload.budget_s);
  }
  Architecture read_each_step = shape.model;
  read_each_step.tied_head = true;  // of the embedding, a step reads only a few rows
  const double reading_s = static_cast<double>(cuda::weight_bytes(read_each_step, quantization)) *
                           workload.reply_tokens / bytes_per_s;
  std::printf("One request alone: %.3f s, %.2f times that of reading the weights once a step\n",
              loads[0].mean_s, loads[0].mean_s / reading_s);
}

}  // namespace
}  // namespace corral::bench

int main(int count, char** arguments) {
  using namespace corral::bench;
  try {
    if (count < 2 || count > 3 || !kShapes.contains(arguments[1])) {
      throw corral::invalid("Usage: gpu_benchmark 12b|24b|toy [none|int8|fp8]");
    }
    run_benchmark(kShapes.at(arguments[1]), count == 3 ? arguments[2] : "");
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
