#include "inference/engine/cpu/cpu_backend.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "inference/engine/cpu/feed_forward.h"
#include "inference/engine/cpu/heads.h"
#include "inference/engine/cpu/recurrence.h"
#include "inference/engine/sampler.h"

namespace corral::engine::cpu {
namespace {

// Bounds the logits' memory, which is rows x vocabulary.
constexpr int kReadoutsPerPass = 32;

std::vector<Weights> load_layers(Machine& machine, const Architecture& model,
                                 const WeightReader& reader, const TensorTable& table, bool int8) {
  std::vector<Weights> layers;
  layers.reserve(model.layers.size());
  for (int layer = 0; layer < model.layer_count(); ++layer) {
    layers.emplace_back(machine, model, reader, table, layer, int8);
  }
  return layers;
}

// The last layer that writes keys, values or a state. Past that, only the head reads a row.
int last_writer(const Architecture& model) {
  int last = model.layer_count() - 1;
  while (model.layers[last].attention && !model.layers[last].has_cache()) --last;
  return last;
}

class CpuBackend : public Backend {
 public:
  CpuBackend(const Architecture& model, const WeightReader& reader, const TensorTable& table,
             const CpuOptions& options, CacheShape cache)
      : Backend(model, cache),
        int8_(options.int8),
        machine_(options.threads),
        outer_(machine_, model, reader, table, kOuter, options.int8),
        layers_(load_layers(machine_, model, reader, table, options.int8)),
        attention_(architecture, cache, options.int8),
        recurrence_(architecture, cache, layers_) {}

  std::vector<ReadoutResult> run(const Step& step) override {
    machine_.pool.run(static_cast<int>(step.copies.size()),
                      [&](int i, int) { attention_.copy_page(step.copies[i]); });
    embed(step);
    for (int layer = 0; layer < architecture.layer_count() && rows() > 0; ++layer) {
      Rows<float>& started = start_layer(layer);
      if (layer == last_writer_) keep_only(step.readouts, started);
      if (rows() > 0) finish_layer(layer);
    }
    return read_head(step);
  }

  [[nodiscard]] std::unique_ptr<Adapter> load_adapter(
      std::span<const LowRankChange> changes) const override {
    return std::make_unique<CpuAdapter>(machine_.kernels, changes, int8_);
  }

 private:
  [[nodiscard]] int rows() const { return static_cast<int>(places_.size()); }

  void find_adapters() {
    std::vector<AdapterRows>& runs = machine_.adapters;
    runs.clear();
    for (int row = 0; row < rows(); ++row) {
      const Adapter* adapter = places_[row].group->adapter;
      if (adapter == nullptr) continue;
      if (row == 0 || places_[row - 1].group->adapter != adapter)
        runs.push_back({static_cast<const CpuAdapter*>(adapter), row});
      ++runs.back().rows;
    }
  }

  void embed(const Step& step) {
    places_.clear();
    for (const PrefixGroup& group : step.groups) {
      for (const Segment& segment : group.segments) {
        for (int i = 0; i < std::ssize(segment.tokens); ++i) {
          places_.push_back({&group, &segment, segment.position + i});
        }
      }
    }
    find_adapters();
    heads_.start(machine_, places_);
    residual_.resize(rows(), architecture.hidden);
    machine_.for_rows(rows(), [&](int row) {
      std::ranges::fill(residual_.row(row), 0.0F);
      outer_.matrix(Role::kEmbedding)
          .add_row(places_[row].token(), architecture.embedding_scale, residual_[row]);
      if (!architecture.learned_positions) return;
      outer_.matrix(Role::kPositions).add_row(places_[row].position, 1, residual_[row]);
    });
    if (architecture.layer_input_width > 0) embed_layer_inputs();
  }

  void embed_layer_inputs() {
    const auto root = [](int width) { return std::sqrt(static_cast<float>(width)); };
    outer_.matrix(Role::kLayerProjection).multiply(machine_, residual_, layer_inputs_);
    machine_.for_rows(rows(), [&](int row) {
      const std::span<float> inputs = layer_inputs_.row(row);
      scale(inputs, 1 / root(architecture.hidden));
      outer_.normalize(machine_.kernels, Role::kLayerProjectionNorm, inputs);
      outer_.matrix(Role::kLayerEmbedding)
          .add_row(places_[row].token(), root(architecture.layer_input_width), inputs.data());
      scale(inputs, 1 / std::numbers::sqrt2_v<float>);
    });
  }

  // Writes the cache or the states, and returns the rows that `finish_layer` goes on from.
  Rows<float>& start_layer(int layer) {
    const Weights& weights = layers_[layer];
    const Rows<float>& in =
        weights.normalized(machine_, Role::kAttentionNorm, residual_, normalized_);
    if (architecture.layers[layer].attention) {
      weights.matrix(Role::kQkv).multiply(machine_, in, projected_);
      heads_.finish(machine_, layer, weights, places_, projected_, attention_);
      return projected_;
    }
    weights.matrix(Role::kRecurrentIn).multiply(machine_, in, projected_);
    recurrence_.run(machine_, layer, weights, places_, projected_, mixed_);
    return mixed_;
  }

  void keep_only(const std::vector<Readout>& readouts, Rows<float>& started) {
    std::vector<int> kept;
    for (const Readout& readout : readouts) {
      places_[kept.size()] = places_[readout.row];
      kept.push_back(readout.row);
    }
    places_.resize(kept.size());
    find_adapters();
    residual_.keep(kept);
    started.keep(kept);
    heads_.keep(kept);
    if (architecture.layer_input_width > 0) layer_inputs_.keep(kept);
  }

  void add_update(const Weights& weights, Role norm, float factor) {
    machine_.for_rows(rows(), [&](int row) {
      weights.normalize(machine_.kernels, norm, update_.row(row));
      add_scaled(residual_.row(row), update_[row], factor);
    });
  }

  void finish_layer(int layer) {
    const LayerSpec& spec = architecture.layers[layer];
    const Weights& weights = layers_[layer];
    if (spec.attention) attention_.attend(machine_, layer, places_, projected_, mixed_);
    weights.matrix(spec.attention ? Role::kAttentionOut : Role::kRecurrentOut)
        .multiply(machine_, mixed_, update_);
    add_update(weights, Role::kPostAttentionNorm, architecture.residual_scale);
    feed_forward_.run(machine_, spec, weights, residual_, update_);
    add_update(weights, Role::kPostMlpNorm, architecture.residual_scale);
    if (architecture.layer_input_width > 0) add_layer_input(layer);
    if (!architecture.scaled_layers) return;
    const float factor = weights.vector(Role::kLayerScale).weight.front();
    machine_.for_rows(rows(), [&](int row) { scale(residual_.row(row), factor); });
  }

  void add_layer_input(int layer) {
    const Weights& weights = layers_[layer];
    const int width = architecture.layer_input_width;
    const int first = layer * width;
    const auto curve = machine_.kernels.activation(architecture.activation);
    weights.matrix(Role::kLayerInputGate).multiply(machine_, residual_, mixed_);
    machine_.for_rows(rows(),
                      [&](int row) { curve(mixed_[row], layer_inputs_[row] + first, width); });
    weights.matrix(Role::kLayerInputOut).multiply(machine_, mixed_, update_);
    add_update(weights, Role::kLayerInputNorm, 1);
  }

  std::vector<ReadoutResult> read_head(const Step& step) {
    const Matrix& head = outer_.matrix(architecture.tied_head ? Role::kEmbedding : Role::kHead);
    std::vector<ReadoutResult> results(rows());
    for (int first = 0; first < rows(); first += kReadoutsPerPass) {
      normalized_.resize(std::min(kReadoutsPerPass, rows() - first), architecture.hidden);
      machine_.for_rows(normalized_.count(), [&](int row) {
        std::ranges::copy(residual_.row(first + row), normalized_[row]);
        outer_.normalize(machine_.kernels, Role::kFinalNorm, normalized_.row(row));
      });
      if (!architecture.headless) head.multiply(machine_, normalized_, logits_);
      Rows<float>& read = architecture.headless ? normalized_ : logits_;
      machine_.pool.run(read.count(), [&](int row, int) {
        if (architecture.generates()) finish_logits(read.row(row));
        results[first + row] =
            read_out(read.row(row), machine_.kernels.log_sum_exp(read[row], read.width()),
                     step.readouts[first + row], step.sampleable_ids);
      });
    }
    return results;
  }

  void finish_logits(std::span<float> logits) const {
    if (architecture.logit_scale != 1) scale(logits, architecture.logit_scale);
    if (architecture.logit_cap == 0) return;
    machine_.kernels.cap(logits.data(), static_cast<int>(logits.size()), architecture.logit_cap);
  }

  bool int8_;
  Machine machine_;
  Weights outer_;
  std::vector<Weights> layers_;
  Attention attention_;
  Recurrence recurrence_;
  Heads heads_{architecture};
  FeedForward feed_forward_{architecture};
  int last_writer_ = last_writer(architecture);

  std::vector<Place> places_;
  Rows<float> residual_, layer_inputs_, normalized_, projected_, mixed_, update_, logits_;
};

}  // namespace

std::uint64_t cache_bytes_per_token(const Architecture& architecture, bool int8) {
  return bytes_with_states(architecture,
                           Attention::bytes_per_token(architecture, best_kernels().tile, int8));
}

std::unique_ptr<Backend> make_cpu_backend(const Architecture& architecture,
                                          const WeightReader& weights, const CpuOptions& options) {
  const int tile = best_kernels().tile;
  const CacheShape cache =
      divide_cache(architecture, options.cache_bytes,
                   Attention::bytes_per_token(architecture, tile, options.int8), tile);
  return std::make_unique<CpuBackend>(architecture, weights, tensor_table(architecture), options,
                                      cache);
}

}  // namespace corral::engine::cpu
