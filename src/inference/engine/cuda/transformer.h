// A model on the GPU: its weights, the memory that a step works in, and the forward pass.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "inference/engine/cuda/adapted_rows.h"
#include "inference/engine/cuda/attention.h"
#include "inference/engine/cuda/device_sampler.h"
#include "inference/engine/cuda/experts.h"
#include "inference/engine/cuda/recurrence.h"

namespace corral::engine::cuda {

struct CacheMemory {
  Bfloat16* pages = nullptr;
  float* states = nullptr;
};

class Transformer {
 public:
  // Takes all that the largest step needs but its lists, so that what is free afterwards can go to
  // the cache, and so that nothing moves that a graph points to.
  Transformer(Architecture model, const WeightSource& source, Quantization quantization);
  Transformer(const Transformer&) = delete;
  Transformer& operator=(const Transformer&) = delete;

  // As Backend::run, but for the copies. The cache is the same in every call.
  std::vector<ReadoutResult> run(const Step& step, const CacheMemory& cache);

  // These never change, so any thread may read them.
  [[nodiscard]] std::span<const Weights> layers() const { return std::span(weights_).subspan(1); }

 private:
  void reserve_step();
  [[nodiscard]] const Weights& weights_of(int layer) const { return weights_[layer - kOuter]; }
  [[nodiscard]] const Matrix& head() const;

  void queue_layers();
  // Each gives what its part of a layer adds to the residual, before any norm.
  Product mix_tokens(int layer);
  Product feed_forward(int layer);
  Product mlp_of(int layer);
  Product read_layer_input(int layer);

  // A plain product is left pending, for the next norm to add as it goes over the residual.
  void add(const Update& update);
  void add_pending();
  // Writes the residual to `out`, through the norm if there is one.
  void read_residual(const NormWeights& norm, const PackedRows& out);
  Product project(const Matrix& matrix);
  // These two add the rows' adapters to the product.
  Product multiply_adapted(int layer, Role role, const PackedRows& in);
  Product project_adapted(const NormWeights& norm, int layer, Role role);

  std::vector<ReadoutResult> read_head(std::span<const Readout> readouts, int sampleable_ids);

  const Architecture model_;
  std::vector<Weights> weights_;  // the outer ones, then each layer's

  Attention attention_;
  std::optional<Recurrence> recurrence_;
  std::optional<Experts> experts_;
  AdaptedRows adapted_;
  Multiplier multiplier_;
  DeviceSampler sampler_;
  // A kernel reads the product of one of the first two, with its scales, while it writes the other.
  RowBuffer normalized_, inner_, routed_;
  DeviceArray<float> residual_values_, layer_input_values_;
  Residual residual_;
  LayerInputs layer_inputs_;
  DeviceArray<int> picked_;
  Graphs graphs_, adapted_graphs_;  // apart, so that steps with adapters cannot crowd the rest out

  int rows_ = 0;  // of the step
  Product pending_;
};

}  // namespace corral::engine::cuda
