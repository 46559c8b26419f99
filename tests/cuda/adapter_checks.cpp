// Adapters, against the reference back end on merged weights.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <numeric>

#include "checks.h"
#include "inference/engine/cuda/adapted_rows.h"
#include "inference/engine/cuda/self_check.h"
#include "inference/engine/merged_weights.h"
#include "inference/engine/random_weights.h"
#include "inference/engine/reference_backend.h"
#include "inference/engine/small_models.h"

namespace corral::test {
namespace {

using Changes = std::vector<LowRankChange>;

// One layer, whose projections end inside tiles and whose MLP's halves are each padded.
Architecture ragged_layer(int hidden) {
  const AttentionSpec attention{.heads = 3, .kv_heads = 1, .head_dim = 14};
  return {.hidden = hidden, .vocab = 2, .context = 2, .layers = {{attention, 70}}};
}

// One product, of rows that have these adapters in turn: one with a single rank, none, one with two
// batches, one that leaves some of the matrix alone and mixes ranks, and the first again.
double adapted_product_error(Quantization quantization, Role role, int hidden, int high_rank) {
  const Architecture model = ragged_layer(hidden);
  const TensorTable table = tensor_table(model);
  const UnevenWeights random;
  const cuda::Weights layer(model, table, 0, cuda::HostWeights(random), quantization);
  const std::vector<Changes> changes{
      random_changes(model, 1, 1),
      {},
      random_changes(model, 16, 2),
      {random_changes(model, high_rank, 3)[2], random_changes(model, 40, 4)[0],
       random_changes(model, high_rank, 5)[5]}};
  std::vector<std::unique_ptr<Adapter>> adapters;
  std::vector<std::vector<float>> merged;
  for (const Changes& own : changes) {
    adapters.push_back(own.empty()
                           ? nullptr
                           : std::make_unique<cuda::DeviceAdapter>(std::span(&layer, 1), own, 0));
    merged.push_back(
        read_stacked(MergedWeights(random, table, own), select(table, role, 0, false)));
  }
  const std::vector<TokenId> tokens(35);
  Step step;
  std::vector<int> adapter_of_row;
  for (const auto& [adapter, rows] : {std::pair(0, 2), {1, 3}, {2, 35}, {3, 9}, {0, 1}}) {
    step.groups.push_back({0, {{std::span(tokens).first(rows)}}, adapters[adapter].get()});
    adapter_of_row.insert(adapter_of_row.end(), rows, adapter);
  }

  const auto rows = static_cast<int>(adapter_of_row.size());
  const cuda::Matrix& matrix = layer.matrix(role);
  const std::vector<float> inputs =
      read_stacked(RandomWeights(), {{.name = "in", .rows = rows, .cols = hidden}});
  cuda::RowBuffer buffer;
  const cuda::PackedRows in = matrix.input(buffer, rows);
  cuda::DeviceArray<float> uploaded;
  cuda::pack_floats(uploaded.upload(inputs), hidden, rows, in);
  cuda::Multiplier multiplier;
  const cuda::Product product = multiplier.multiply(matrix, in, rows);
  cuda::AdaptedRows adapted;
  cuda::Graphs::Key key;
  adapted.begin(step, key);
  adapted.queue(0, role, matrix, in, multiplier.sums());
  const std::size_t stride = matrix.outputs;
  cuda::DeviceArray<float> scaled(rows * stride);
  scaled.zero();
  cuda::add_update({product}, rows, {scaled.data(), matrix.outputs, matrix.outputs});

  Outputs found;
  Outputs expected(rows, std::vector<float>(stride));  // with zeros in the padding
  for (std::size_t row = 0; row < expected.size(); ++row) {
    found.push_back(cuda::copy_to_host(scaled.data() + row * stride, stride));
    const float* x = &inputs[row * hidden];
    for (int i = 0; i < matrix.stacked_rows; ++i) {
      const float* weights = &merged[adapter_of_row[row]][static_cast<std::size_t>(i) * hidden];
      expected[row][matrix.place_of(i)] =
          static_cast<float>(std::inner_product(x, x + hidden, weights, 0.0));
    }
  }
  return relative_error(found, expected);
}

// The logits after each token of a step that starts a sequence.
Outputs first_step(Backend& backend, int rows, const Adapter* adapter = nullptr) {
  std::vector<TokenId> tokens(rows);
  std::iota(tokens.begin(), tokens.end(), 1);
  const std::vector<PageId> pages{0};
  Step step{.groups = {{0, {{tokens, 0, pages}}, adapter}}};
  for (int row = 0; row < rows; ++row) step.readouts.push_back({.row = row});
  Outputs outputs;
  for (ReadoutResult& result : backend.run(step)) outputs.push_back(std::move(result.raw));
  return outputs;
}

// Steps of one size, so most are replays. Each adapter is freed before the next is loaded.
double error_as_adapters_change() {
  constexpr int kRows = 3;
  const Architecture model = small_llama();
  const RandomWeights weights;
  const auto backend = on_device(model, weights);
  const Outputs of_base = first_step(*backend, kRows);
  Changes only_attention = random_changes(model, 8, 1);
  std::erase_if(only_attention, [](const LowRankChange& one) { return one.role != Role::kQkv; });
  double worst = 0;
  for (const Changes& changes :
       {only_attention, random_changes(model, 8, 2), random_changes(model, 3, 3),
        random_changes(model, 70, 4), Changes()}) {
    const Outputs expected = first_step(
        *make_reference_backend(model, MergedWeights(weights, tensor_table(model), changes),
                                backend->cache_shape),
        kRows);
    const auto adapter = backend->load_adapter(changes);
    for (int turn = 0; turn < 2; ++turn) {
      worst = std::max(worst, relative_error(first_step(*backend, kRows, adapter.get()), expected));
    }
    if (first_step(*backend, kRows) != of_base) throw internal("The base's outputs changed.");
  }
  return worst;
}

// Each size of step is recorded as a graph when it comes for the second time.
int steps_spoiled_by_loading() {
  const Architecture model = cuda::miniature_of(small_llama());
  const auto backend = on_device(model, RandomWeights());
  const Changes changes = random_changes(model, 4, 1);
  const auto kept = backend->load_adapter(changes);
  auto steps = std::async(std::launch::async, [&] {
    int spoiled = 0;
    for (int rows = 1; rows <= 12; ++rows) {
      const Outputs first = first_step(*backend, rows, kept.get());
      spoiled += first_step(*backend, rows, kept.get()) != first;
    }
    return spoiled;
  });
  while (steps.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    backend->load_adapter(changes).reset();
  }
  return steps.get();
}

void check_refused_adapters(Checks& checks) {
  const auto refuses = [&](const std::string& name, const char* words,
                           const std::function<void(Changes&)>& spoil) {
    checks.refuses("an adapter " + name, words, [&] {
      Changes changes = random_changes(small_llama(), 2, 1);
      spoil(changes);
      on_device(small_llama(), RandomWeights())->load_adapter(changes).reset();
    });
  };
  refuses("of too high a rank", "at most 512", [](Changes& all) { all[0].rank = 513; });
  refuses("of another shape", "does not fit", [](Changes& all) { ++all.back().outputs; });
  refuses("whose changes overlap", "overlap", [](Changes& all) { ++all[0].outputs; });
  refuses("that is not finite", "not a finite number", [](Changes& all) {
    all.back().read = [](std::span<float> /*a*/, std::span<float> b) { b.back() = std::nanf(""); };
  });
  checks.refuses("an adapter that does not fit", "of GPU memory", [] {
    const Architecture model = ragged_layer(32);
    const cuda::Weights layer(model, tensor_table(model), 0, cuda::HostWeights(RandomWeights()),
                              Quantization::kNone);
    cuda::DeviceAdapter({&layer, 1}, random_changes(model, 2, 1),
                        cuda::device_memory().total_bytes);
  });
}

}  // namespace

void check_adapters(Checks& checks, bool is_brief) {
  for (const Kind& kind : checks.kinds) {
    const auto check = [&](const std::string& name, Role role, int hidden, int high_rank) {
      // The product with A is rounded to bfloat16 too.
      checks.at_most(
          "adapters " + name + ": " + kind.name + " against the CPU", kind.product_limit * 1.25,
          [&] { return adapted_product_error(kind.quantization, role, hidden, high_rank); });
    };
    check("on queries, keys and values", Role::kQkv, 1120, 17);
    check("of rank 512 on an MLP", Role::kMlpIn, 96, 512);
    check("on odd widths", Role::kMlpIn, 37, 33);
  }
  // Between them these have every role that takes adapters, and each way to read its product.
  for (const auto& [family, model] :
       {std::pair("Qwen3.5", small_qwen35()), {"GPT-2", small_gpt2()}, {"OLMo", small_olmo()}}) {
    for (const Kind& kind : checks.kinds) {
      check_agreement(checks, std::string("the adapters' check of ") + family,
                      cuda::miniature_of(model), kind, {5, 80});
    }
    if (is_brief) break;
  }
  checks.at_most("adapters that change between replays, against the CPU", 0.04,
                 error_as_adapters_change);
  checks.at_most("steps spoiled by a thread that loads and frees adapters", 0,
                 steps_spoiled_by_loading);
  check_refused_adapters(checks);
}

}  // namespace corral::test
