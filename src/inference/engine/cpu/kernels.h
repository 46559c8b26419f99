// The vectorised loops, compiled for several instruction sets. Nothing else in the back end knows
// which one runs.
//
// Every product is against a panel: `tile` output columns, two vectors wide, stored input by
// input, so that it is read in order and no sum crosses lanes. A row's result is the same bits
// whatever other rows are computed with it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "inference/engine/backend.h"
#include "inference/engine/tensors.h"

namespace corral::engine::cpu {

// out[rows][tile] = in[rows][depth] x panel[depth][tile].
struct FloatProduct {
  const float* in = nullptr;
  std::size_t in_stride = 0;
  int rows = 0;
  int depth = 0;
  // Of floats, or of bfloat16 in the order of `bfloat16_slot`.
  const void* panel = nullptr;
  // If set, the panel is in pieces of `tile` inputs, and these are their numbers in `panel`.
  const PageId* pieces = nullptr;
  float* out = nullptr;
  std::size_t out_stride = 0;
  bool accumulate = false;
};

// The two vectors' columns alternate, so that a shift and a mask widen them.
constexpr int bfloat16_slot(int column, int tile) {
  return column < tile / 2 ? 2 * column : 2 * column - tile + 1;
}

// out[rows][count] = in[rows][depth] x others[count][depth] transposed, for too few columns to fill
// a panel.
struct DotProducts {
  const float* in = nullptr;
  std::size_t in_stride = 0;
  int rows = 0;
  int depth = 0;
  // Each is padded with zeros to whole tiles, which lie as a panel's do.
  const void* others = nullptr;
  int count = 0;
  float* out = nullptr;
  std::size_t out_stride = 0;
};

// How a panel of int8 weights lies: for each group of inputs its weights, then each column's
// bfloat16 scale.
struct Int8Layout {
  int tile = 0;
  int inputs_together = 0;  // a column has this many consecutive inputs side by side
  int offset = 0;           // is added to each weight, modulo 256

  [[nodiscard]] constexpr int slot(int input, int column) const {
    return (input / inputs_together * tile + column) * inputs_together + input % inputs_together;
  }
  [[nodiscard]] constexpr int first_scale() const { return kInt8Group * tile; }
  [[nodiscard]] constexpr std::ptrdiff_t group_bytes() const {
    return static_cast<std::ptrdiff_t>(tile * (kInt8Group + sizeof(Bfloat16)));
  }
};

// A quantized row of activations has a form that only the kernels know. It takes at most this much
// for each group, and one group more.
inline constexpr int kQuantizedGroupBytes = 2 * kInt8Group + 4;

// The same product over int8 weights.
struct Int8Product {
  const std::byte* in = nullptr;  // from `quantize`
  std::size_t in_stride = 0;
  int rows = 0;
  int groups = 0;
  const std::byte* panel = nullptr;
  float* out = nullptr;
  std::size_t out_stride = 0;
};

// One token of the gated delta rule for one head. The state is in strips of `tile` values, the last
// perhaps narrower, each stored key by key.
struct DeltaStep {
  float* state = nullptr;
  int key_dim = 0;
  int value_dim = 0;
  const float* query = nullptr;
  const float* key = nullptr;
  const float* value = nullptr;
  float decay = 0;
  float strength = 0;
  float* out = nullptr;
};

struct Kernels {
  // gate = curve(gate) * up, where a null `up` stands for ones.
  using Gate = void (*)(float* gate, const float* up, int size);

  int tile;
  void (*multiply_float)(const FloatProduct&);
  void (*multiply_bfloat16)(const FloatProduct&);
  void (*dots_float)(const DotProducts&);
  void (*dots_bfloat16)(const DotProducts&);
  void (*multiply_int8)(const Int8Product&);
  Int8Layout int8_layout;
  void (*quantize)(const float* in, int size, std::byte* out);  // `size` is whole groups
  // RMS norm; layer norm if there is a `bias`. `out` may be `in`.
  void (*normalize)(const float* in, int size, const float* weight, const float* bias,
                    float epsilon, float* out);
  // Replaces x with exp(x - max), and returns their sum.
  float (*exponentiate)(float* values, int size);
  float (*log_sum_exp)(const float* values, int size);
  Gate silu, gelu, sigmoid;
  // x = limit * tanh(x / limit)
  void (*cap)(float* values, int size, float limit);
  float (*dot)(const float* a, const float* b, int size);
  void (*delta_rule)(const DeltaStep&);

  [[nodiscard]] Gate activation(Activation kind) const {
    return kind == Activation::kGelu ? gelu : silu;
  }
};

// For the best instruction set that this processor has.
Kernels best_kernels();

}  // namespace corral::engine::cpu
