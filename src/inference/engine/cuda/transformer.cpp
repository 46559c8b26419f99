#include "inference/engine/cuda/transformer.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "inference/engine/sampler.h"

namespace corral::engine::cuda {
namespace {

// Bounds the logits' memory, which is rows x vocabulary.
constexpr int kReadoutsPerPass = 256;
// A larger step keeps the GPU busy while the host starts its kernels.
constexpr int kMostGraphRows = 64;

int count_rows(const Step& step) {
  std::size_t rows = 0;
  for (const PrefixGroup& group : step.groups) {
    for (const Segment& segment : group.segments) rows += segment.tokens.size();
  }
  if (rows > kStepTokens) throw internal("A step has more tokens than the GPU's buffers hold.");
  return static_cast<int>(rows);
}

std::vector<ReadoutResult> read_hidden_states(const PackedRows& states, int count) {
  const std::size_t stride = states.stride;
  const auto packed = copy_to_host(static_cast<const Bfloat16*>(states.values), count * stride);
  std::vector<ReadoutResult> results(count);
  for (int row = 0; row < count; ++row) {
    std::ranges::transform(std::span(packed).subspan(row * stride, states.width),
                           std::back_inserter(results[row].raw), from_bfloat16);
    require_finite_output(log_sum_exp(results[row].raw));
  }
  return results;
}

}  // namespace

Transformer::Transformer(Architecture model, const WeightSource& source, Quantization quantization)
    : model_(std::move(model)),
      attention_(model_),
      sampler_(model_.generates() ? model_.vocab : 0) {
  const TensorTable table = tensor_table(model_);
  for (int layer = kOuter; layer < model_.layer_count(); ++layer) {
    weights_.emplace_back(model_, table, layer, source, quantization);
  }
  if (model_.recurrent_layers() > 0) recurrence_.emplace(model_);
  if (std::ranges::any_of(model_.layers, &LayerSpec::has_experts)) experts_.emplace(model_);
  reserve_step();
}

void Transformer::reserve_step() {
  const std::size_t rows = kStepTokens;
  const int stride = round_up(model_.hidden, kWidthMultiple);
  residual_ = {residual_values_.reserve(rows * stride), model_.hidden, stride};
  const int input_stride = round_up(model_.layer_input_width, kWidthMultiple);
  layer_inputs_ = {layer_input_values_.reserve(rows * model_.layer_count() * input_stride),
                   model_.layer_count(), model_.layer_input_width, input_stride};
  if (!model_.headless) multiplier_.reserve(head(), kReadoutsPerPass);
  normalized_.shape(Quantization::kNone, kReadoutsPerPass, model_.hidden);

  const auto reserve = [&](RowBuffer& input, std::initializer_list<Role> roles) {
    for (const Weights& weights : weights_) {
      for (const Role role : roles) {
        multiplier_.reserve(weights.matrix(role), kStepTokens);
        weights.matrix(role).input(input, kStepTokens);
      }
    }
  };
  using enum Role;
  reserve(normalized_, {kLayerProjection, kQkv, kRecurrentIn, kMlpIn, kLayerInputGate});
  reserve(inner_, {kAttentionOut, kRecurrentOut, kMlpOut, kLayerInputOut});
  reserve(routed_, {kRouter});
}

const Matrix& Transformer::head() const {
  return weights_of(kOuter).matrix(model_.tied_head ? Role::kEmbedding : Role::kHead);
}

std::vector<ReadoutResult> Transformer::run(const Step& step, const CacheMemory& cache) {
  rows_ = count_rows(step);
  if (rows_ == 0) return {};
  Graphs::Key key{rows_};
  if (attention_.begin(step, cache.pages, key)) {
    graphs_.clear();
    adapted_graphs_.clear();
  }
  if (recurrence_) recurrence_->begin(step, cache.states, key);
  adapted_.begin(step, key);
  if (rows_ <= kMostGraphRows) {
    (adapted_.is_empty() ? graphs_ : adapted_graphs_).run(key, [&] { queue_layers(); });
  } else {
    queue_layers();
  }

  std::vector<ReadoutResult> results;
  for (std::span left(step.readouts); !left.empty();) {
    const std::size_t count = std::min<std::size_t>(kReadoutsPerPass, left.size());
    std::ranges::move(read_head(left.first(count), step.sampleable_ids),
                      std::back_inserter(results));
    left = left.subspan(count);
  }
  return results;
}

void Transformer::queue_layers() {
  const Weights& outer = weights_of(kOuter);
  pending_ = {};
  embed(attention_.rows(), rows_, outer.matrix(Role::kEmbedding).weights, model_.embedding_scale,
        outer.matrix(Role::kPositions).weights, residual_);
  attention_.queue_turns();
  const bool has_inputs = model_.layer_input_width > 0;
  if (has_inputs) {
    embed_layer_inputs(attention_.rows(), rows_, outer.matrix(Role::kLayerEmbedding).weights,
                       project(outer.matrix(Role::kLayerProjection)), model_.hidden,
                       outer.norm(Role::kLayerProjectionNorm), layer_inputs_);
  }
  for (int layer = 0; layer < model_.layer_count(); ++layer) {
    const Weights& weights = weights_of(layer);
    const float* layer_scale = weights.vector(Role::kLayerScale);
    add({mix_tokens(layer), weights.norm(Role::kPostAttentionNorm), model_.residual_scale});
    add({feed_forward(layer), weights.norm(Role::kPostMlpNorm), model_.residual_scale,
         has_inputs ? nullptr : layer_scale});
    if (has_inputs)
      add({read_layer_input(layer), weights.norm(Role::kLayerInputNorm), 1, layer_scale});
  }
  add_pending();
}

Product Transformer::mix_tokens(int layer) {
  const Weights& weights = weights_of(layer);
  const bool attends = model_.layers[layer].attention.has_value();
  const Product projected = project_adapted(weights.norm(Role::kAttentionNorm), layer,
                                            attends ? Role::kQkv : Role::kRecurrentIn);
  const Role out = attends ? Role::kAttentionOut : Role::kRecurrentOut;
  const PackedRows mixed = weights.matrix(out).input(inner_, rows_);
  if (attends) {
    attention_.queue(layer, weights, projected, mixed);
  } else {
    recurrence_->queue(layer, weights, projected, mixed);
  }
  return multiply_adapted(layer, out, mixed);
}

Product Transformer::feed_forward(int layer) {
  const Weights& weights = weights_of(layer);
  if (!model_.layers[layer].has_experts) return mlp_of(layer);
  const Matrix& router = weights.matrix(Role::kRouter);
  const PackedRows in = router.input(routed_, rows_);
  const bool own_norms = model_.experts.own_norms;
  read_residual(weights.norm(own_norms ? Role::kRouterNorm : Role::kMlpNorm), in);
  experts_->route(weights, multiplier_.multiply(router, in, rows_), rows_);
  if (own_norms) read_residual(weights.norm(Role::kExpertsNorm), in);
  experts_->multiply(weights, in);
  if (model_.layers[layer].mlp_width == 0) return experts_->mix(weights, {});
  if (own_norms && model_.experts.gates_mlp) read_residual(weights.norm(Role::kMlpNorm), in);
  return experts_->mix(weights, {mlp_of(layer), weights.norm(Role::kMlpOutNorm),
                                 weights.matrix(Role::kMlpGate).weights, in});
}

Product Transformer::mlp_of(int layer) {
  const Weights& weights = weights_of(layer);
  const Product inner = project_adapted(weights.norm(Role::kMlpNorm), layer, Role::kMlpIn);
  const PackedRows activated = weights.matrix(Role::kMlpOut).input(inner_, rows_);
  if (model_.gated_mlp) {
    activate_halves(inner, rows_, model_.activation, activated);
  } else {
    activate(inner, {}, rows_, model_.activation, activated);
  }
  return multiply_adapted(layer, Role::kMlpOut, activated);
}

Product Transformer::read_layer_input(int layer) {
  const Weights& weights = weights_of(layer);
  const Matrix& out = weights.matrix(Role::kLayerInputOut);
  const PackedRows activated = out.input(inner_, rows_);
  const Product own{layer_inputs_.values + std::ptrdiff_t{layer} * layer_inputs_.stride,
                    layer_inputs_.layers * layer_inputs_.stride};
  activate(project(weights.matrix(Role::kLayerInputGate)), own, rows_, model_.activation,
           activated);
  return multiplier_.multiply(out, activated, rows_);
}

void Transformer::add(const Update& update) {
  if (update.norm.weight == nullptr && update.scale == 1 && update.layer_scale == nullptr) {
    pending_ = update.product;
  } else {
    add_update(update, rows_, residual_);
  }
}

void Transformer::add_pending() {
  if (pending_.sums != nullptr) add_update({std::exchange(pending_, {})}, rows_, residual_);
}

void Transformer::read_residual(const NormWeights& norm, const PackedRows& out) {
  if (norm.weight != nullptr) {
    normalize(std::exchange(pending_, {}), residual_, nullptr, rows_, norm, out);
  } else {
    add_pending();
    pack_floats(residual_.values, residual_.stride, rows_, out);
  }
}

Product Transformer::project(const Matrix& matrix) {
  const PackedRows in = matrix.input(normalized_, rows_);
  read_residual({}, in);
  return multiplier_.multiply(matrix, in, rows_);
}

Product Transformer::multiply_adapted(int layer, Role role, const PackedRows& in) {
  const Matrix& matrix = weights_of(layer).matrix(role);
  const Product product = multiplier_.multiply(matrix, in, rows_);
  adapted_.queue(layer, role, matrix, in, multiplier_.sums());
  return product;
}

Product Transformer::project_adapted(const NormWeights& norm, int layer, Role role) {
  const PackedRows in = weights_of(layer).matrix(role).input(normalized_, rows_);
  read_residual(norm, in);
  return multiply_adapted(layer, role, in);
}

std::vector<ReadoutResult> Transformer::read_head(std::span<const Readout> readouts,
                                                  int sampleable_ids) {
  const auto count = static_cast<int>(readouts.size());
  std::vector<int> picked(count);
  std::ranges::transform(readouts, picked.begin(), &Readout::row);
  // A head is never FP8 and has no bias, so its sums are the logits.
  const PackedRows states = normalized_.shape(Quantization::kNone, count, model_.hidden);
  normalize({}, residual_, picked_.upload(picked), count, weights_of(kOuter).norm(Role::kFinalNorm),
            states);
  if (model_.headless) return read_hidden_states(states, count);
  const int stride = multiplier_.multiply(head(), states, count).stride;
  float* logits = multiplier_.sums();
  if (model_.generates() && (model_.logit_scale != 1 || model_.logit_cap > 0)) {
    scale_and_cap(logits, stride, count, model_.logit_scale, model_.logit_cap);
  }
  return sampler_.read_out({logits, stride, model_.head_outputs(), sampleable_ids}, readouts);
}

}  // namespace corral::engine::cuda
