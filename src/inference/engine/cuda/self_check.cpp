#include "inference/engine/cuda/self_check.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <tuple>

#include "inference/engine/cuda/card_lock.h"
#include "inference/engine/cuda/unchecked_backend.h"
#include "inference/engine/merged_weights.h"
#include "inference/engine/random_weights.h"

namespace corral::engine::cuda {
namespace {

constexpr int kMiniatureWidth = 32;
// Shorter than the check's prompts, so that windows and growing queries show.
constexpr int kMiniatureSpan = 40;

// Layers of one kind run the same kernels in the same way.
auto kind_of(const LayerSpec& layer) {
  const AttentionSpec s = layer.attention.value_or(AttentionSpec());
  return std::tuple(s.heads, s.kv_heads, s.head_dim, s.window, s.rope, s.values_from_keys,
                    s.cache_lender, layer.mlp_width > 0, layer.has_experts);
}

// The first layer of each kind, and at least two. A borrower reads the first of its lender's kind.
std::vector<LayerSpec> distinct_layers(const Architecture& model) {
  std::vector<LayerSpec> kept;
  const auto place_of = [&](const LayerSpec& layer) {
    return static_cast<int>(std::ranges::find(kept, kind_of(layer), kind_of) - kept.begin());
  };
  for (LayerSpec layer : model.layers) {
    if (layer.attention && layer.attention->cache_lender) {
      layer.attention->cache_lender = place_of(model.layers[*layer.attention->cache_lender]);
    }
    if (place_of(layer) == std::ssize(kept)) kept.push_back(layer);
  }
  if (kept.size() == 1) kept.push_back(kept.front());
  return kept;
}

void shrink(AttentionSpec& s) {
  const int group_size = std::min(s.heads / s.kv_heads, 4);
  s.kv_heads = 2;
  s.heads = s.kv_heads * group_size;
  s.window = std::min(s.window, kMiniatureSpan);
  // With random weights a larger scale gives one key all the weight, and rounding picks which.
  s.scale = std::min(s.scale, 1 / std::sqrt(static_cast<float>(s.head_dim)));
}

void require_agreement(const Architecture& model, Quantization quantization,
                       const std::vector<int>& ranks) {
  // FP8's own rounding would hide a small fault in the kernels that all quantizations share.
  if (quantization == Quantization::kFp8) require_agreement(model, Quantization::kNone, ranks);
  const Agreement agreement = agreement_on_device(miniature_of(model), quantization, ranks);
  const Agreement most = tolerated(quantization);
  if (agreement.error <= most.error && agreement.overall_error <= most.overall_error &&
      agreement.wrong_samples == 0) {
    return;
  }
  throw invalid("The " + find_card().name + " disagrees with the CPU on a small model" +
                (ranks.empty() ? "" : " with adapters") + " (errors of " +
                std::to_string(agreement.overall_error) + " overall and " +
                std::to_string(agreement.error) + " at worst, and " +
                std::to_string(agreement.wrong_samples) +
                " wrong samples); use the CPU, and report this with the output of ./run gpu.");
}

// Checks the adapters' kernels when they are first needed, so that a fault in them cannot stop a
// worker that has no adapters.
class AdapterCheckingBackend : public Backend {
 public:
  AdapterCheckingBackend(std::unique_ptr<Backend> backend, Quantization quantization)
      : Backend(backend->architecture, backend->cache_shape),
        backend_(std::move(backend)),
        quantization_(quantization) {}

  std::vector<ReadoutResult> run(const Step& step) override { return backend_->run(step); }

  [[nodiscard]] std::unique_ptr<Adapter> load_adapter(
      std::span<const LowRankChange> changes) const override {
    if (const CardLock lock; !is_checked_) {
      require_agreement(architecture, quantization_, {5, 80});
      is_checked_ = true;
    }
    return backend_->load_adapter(changes);
  }

 private:
  std::unique_ptr<Backend> backend_;
  Quantization quantization_;
  mutable bool is_checked_ = false;  // guarded by the CardLock
};

}  // namespace

Agreement agreement_on_device(const Architecture& model, Quantization quantization,
                              const std::vector<int>& ranks) {
  const RandomWeights weights;
  // It needs no headroom of its own, and may have to run in that of a model which fills the card.
  const auto backend = make_unchecked_backend(
      model, HostWeights(weights),
      {quantization, agreement_cache_tokens(model) * cache_bytes_per_token(model)}, 0);
  std::vector<std::vector<LowRankChange>> adapters;
  adapters.reserve(ranks.size());
  for (const int rank : ranks) adapters.push_back(random_changes(model, rank, rank));
  return measure_agreement(*backend, weights, adapters);
}

Architecture miniature_of(Architecture model) {
  model.layers = distinct_layers(model);
  for (LayerSpec& layer : model.layers) {
    if (layer.attention) shrink(*layer.attention);
    if (layer.mlp_width > 0) layer.mlp_width = 3 * kMiniatureWidth;
  }
  if (RecurrenceSpec& s = model.recurrence; model.recurrent_layers() > 0) {
    s.value_heads = 2 * std::min(s.value_heads / s.key_heads, 2);
    s.key_heads = 2;
  }
  ExpertsSpec& experts = model.experts;
  experts.chosen = experts.count = std::min(experts.count, 3);
  experts.chosen_groups = experts.groups = 1;
  experts.width = model.hidden = kMiniatureWidth;
  model.layer_input_width = std::min(model.layer_input_width, kMiniatureWidth);
  model.query_growth_period = std::min(model.query_growth_period, kMiniatureSpan);
  // With a small embedding each layer magnifies the rounding of those before it, and a large one
  // hides their faults.
  model.embedding_scale = 4;
  model.vocab = model.layer_input_vocab = 150;
  model.context = kAgreementTokens;
  model.labels = 0;
  model.headless = false;
  return model;
}

std::unique_ptr<Backend> make_cuda_backend(const Architecture& architecture,
                                           const WeightReader& weights,
                                           const CudaOptions& options) {
  require_runnable(architecture);
  require_agreement(architecture, options.quantization, {});
  return std::make_unique<AdapterCheckingBackend>(
      make_unchecked_backend(architecture, HostWeights(weights), options), options.quantization);
}

}  // namespace corral::engine::cuda
