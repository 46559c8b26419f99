// How a model is held on a GPU, and the memory that this takes. Needs no toolkit.
#pragma once

#include <cstdint>

#include "inference/engine/architecture.h"
#include "inference/engine/quantization.h"
#include "inference/engine/tensors.h"

namespace corral::engine::cuda {

inline constexpr int kStepTokens = 2048;
inline constexpr int kPageTokens = 32;
// What a block's registers can hold of a token's row, and a warp's of a head.
inline constexpr int kWidestRow = 65536;
inline constexpr int kWidestHead = 1024;
// A block has a thread for each expert, and shared memory for each head of a recurrent layer.
inline constexpr int kMostExperts = 1024;
inline constexpr int kMostRecurrentHeads = 1024;
// A few lanes hold a row of a recurrent state, which is as wide as a key, and read it in fours.
inline constexpr int kWidestRecurrentKey = 256;
inline constexpr int kRecurrentKeyMultiple = 4;
inline constexpr int kHighestRank = 512;  // of an adapter

// Ampere was the first, and the engine needs it.
constexpr bool has_bfloat16(int capability_major) { return capability_major >= 8; }

// Ada (8.9) was the first.
constexpr bool has_fp8(int capability_major, int capability_minor) {
  return 10 * capability_major + capability_minor >= 89;
}

constexpr int divide_up(int value, int divisor) { return (value + divisor - 1) / divisor; }
constexpr int round_up(int value, int multiple) { return divide_up(value, multiple) * multiple; }

// The cache pads a head with zeros, to fill attention's tiles.
inline constexpr int kHeadMultiple = 64;
inline int padded_head_dim(const AttentionSpec& attention) {
  return round_up(attention.head_dim, kHeadMultiple);
}

// Throws a kInvalid Error that names the cause if the kernels cannot run a model of this shape.
void require_runnable(const Architecture& model);

// How one matrix is held, in a model whose quantization is `wanted`.
Quantization quantization_of(const TensorSpec& matrix, Quantization wanted);

std::uint64_t weight_bytes(const Architecture& model, Quantization quantization);
// Of a token's keys and values: in one layer, and in all.
std::uint64_t kv_bytes_per_token(const LayerSpec& layer);
std::uint64_t kv_bytes_per_token(const Architecture& model);
// With the token's share of the recurrent states.
std::uint64_t cache_bytes_per_token(const Architecture& model);

// Not all that is free, since an arena runs several models on one GPU.
inline std::uint64_t default_cache_bytes(const Architecture& model) {
  return 32768 * cache_bytes_per_token(model);
}

}  // namespace corral::engine::cuda
