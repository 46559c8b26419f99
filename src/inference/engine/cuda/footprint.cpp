#include "inference/engine/cuda/footprint.h"

#include <string>

#include "base/error.h"
#include "inference/engine/cache_shape.h"

namespace corral::engine::cuda {
namespace {

Error beyond_the_kernels(const std::string& cause) {
  return invalid("The engine cannot run this model on a GPU: " + cause + ". Use the CPU or vLLM.");
}

void require_at_most(int most, std::int64_t found, const std::string& what) {
  if (found <= most) return;
  throw beyond_the_kernels(what + " is " + std::to_string(found) + ", and may be at most " +
                           std::to_string(most));
}

void require_runnable_layer(const Architecture& model, const LayerSpec& layer) {
  require_at_most(kWidestRow, layer.mlp_width, "the width of an MLP");
  if (layer.has_experts) {
    require_at_most(kMostExperts, model.experts.count, "the number of experts");
    require_at_most(kWidestRow, model.experts.width, "the width of an expert");
  }
  if (layer.attention) {
    require_at_most(kWidestHead, layer.attention->head_dim, "the size of a head");
    require_at_most(kWidestRow, layer.attention->query_width(), "the size of all heads together");
    return;
  }
  const RecurrenceSpec& s = model.recurrence;
  require_at_most(kMostRecurrentHeads, s.value_heads, "the number of recurrent heads");
  require_at_most(kWidestRow, s.value_width(), "the size of all recurrent heads together");
  require_at_most(kWidestRecurrentKey, s.key_dim, "the size of a recurrent key");
  if (s.key_dim % kRecurrentKeyMultiple != 0) {
    throw beyond_the_kernels("the size of a recurrent key is " + std::to_string(s.key_dim) +
                             ", and must be a multiple of " +
                             std::to_string(kRecurrentKeyMultiple));
  }
}

}  // namespace

void require_runnable(const Architecture& model) {
  require_at_most(kWidestRow, model.hidden, "the hidden size");
  require_at_most(kWidestRow, std::int64_t{model.layer_input_width} * model.layer_count(),
                  "the size of all per-layer inputs together");
  for (const LayerSpec& layer : model.layers) require_runnable_layer(model, layer);
  const bool has_partial_norms = model.qk_norm != HeadNorm::kNone || model.value_norm ||
                                 model.layer_input_width > 0 || model.recurrent_layers() > 0;
  if (model.layer_norm && has_partial_norms) {
    throw beyond_the_kernels("its heads or per-layer inputs have layer norms, not RMS norms");
  }
}

Quantization quantization_of(const TensorSpec& matrix, Quantization wanted) {
  if (wanted == Quantization::kInt8) return matrix.quantizable ? wanted : Quantization::kNone;
  // FP8's three bits of fraction would go straight into the logits or the choice of experts.
  for (const Role exact : {Role::kEmbedding, Role::kPositions, Role::kLayerEmbedding, Role::kHead,
                           Role::kRouter, Role::kMlpGate}) {
    if (matrix.role == exact) return Quantization::kNone;
  }
  return wanted;
}

std::uint64_t weight_bytes(const Architecture& model, Quantization quantization) {
  std::uint64_t bytes = 0;
  for (const TensorSpec& tensor : tensor_table(model)) {
    const Quantization held = quantization_of(tensor, quantization);
    if (tensor.is_vector) {
      bytes += tensor.size() * sizeof(float);
    } else if (held == Quantization::kInt8) {
      bytes += tensor.size() + tensor.size() / kInt8Group * sizeof(Bfloat16);
    } else if (held == Quantization::kFp8) {
      bytes += tensor.size() + tensor.rows * sizeof(float);
    } else {
      bytes += tensor.size() * sizeof(Bfloat16);
    }
  }
  return bytes;
}

std::uint64_t kv_bytes_per_token(const LayerSpec& layer) {
  if (!layer.has_cache()) return 0;
  return 2 * sizeof(Bfloat16) * layer.attention->kv_heads * padded_head_dim(*layer.attention);
}

std::uint64_t kv_bytes_per_token(const Architecture& model) {
  std::uint64_t bytes = 0;
  for (const LayerSpec& layer : model.layers) bytes += kv_bytes_per_token(layer);
  return bytes;
}

std::uint64_t cache_bytes_per_token(const Architecture& model) {
  return bytes_with_states(model, kv_bytes_per_token(model));
}

}  // namespace corral::engine::cuda
