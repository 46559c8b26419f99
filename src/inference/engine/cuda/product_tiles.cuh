// Our own products on tensor cores. Both sides are widened to bfloat16 in registers.
#pragma once

#include <cuda_fp8.h>

#include "inference/engine/cuda/primitives.cuh"

namespace corral::engine::cuda {

// A run is what a lane reads at once of a row of weights. There is a type for each quantization.
inline constexpr int kRunOctets = 2;
inline constexpr int kRunColumns = kRunOctets * kOctet;
static_assert(kInt8Group % kRunColumns == 0, "a run's columns share a scale");

struct Int8Run {
  using Words = Chunk<unsigned, kRunColumns / 4>;
  Words words;
  float scale;

  __device__ static Int8Run at(const PackedRows& rows, int row, int column) {
    const std::size_t first = offset(row, rows.stride, column);
    return {load<Words>(static_cast<std::int8_t*>(rows.values) + first),
            widen(rows.group_scales[first / kInt8Group])};
  }

  __device__ void clear() { scale = 0; }

  // Converting an integer is slow, so each byte is put where it counts 1 in the float 32,768.
  [[nodiscard]] __device__ NarrowOctet octet(int index) const {
    constexpr unsigned kBaseBits = 0x47000000;
    constexpr float kZero = 32768 + 128;
    Octet values;
#pragma unroll
    for (int i = 0; i < kOctet; ++i) {
      const unsigned raised = words.at[2 * index + i / 4] ^ 0x80808080U;
      const float x = __uint_as_float(__byte_perm(raised, kBaseBits, 0x7404 | i % 4 << 4));
      values.at[i] = fmaf(x, scale, -kZero * scale);
    }
    return narrow(values);
  }
};

__device__ inline NarrowOctet widen_fp8(unsigned first_four, unsigned last_four) {
  NarrowOctet pairs;
#pragma unroll
  for (int i = 0; i < kOctet / 2; ++i) {
    __nv_fp8x2_e4m3 pair;
    pair.__x = static_cast<std::uint16_t>((i < 2 ? first_four : last_four) >> i % 2 * 16);
    const auto values = static_cast<float2>(pair);
    pairs.at[i] = narrow_pair(values.x, values.y);
  }
  return pairs;
}

// Without the row's scale.
struct Fp8Run {
  using Words = Chunk<unsigned, kRunColumns / 4>;
  Words words;

  __device__ static Fp8Run at(const PackedRows& rows, int row, int column) {
    return {
        load<Words>(static_cast<std::uint8_t*>(rows.values) + offset(row, rows.stride, column))};
  }

  __device__ void clear() { words = {}; }

  [[nodiscard]] __device__ NarrowOctet octet(int index) const {
    const int first = 2 * index;
    return widen_fp8(words.at[first], words.at[first + 1]);
  }
};

struct Bfloat16Run {
  using Words = Chunk<NarrowOctet, kRunOctets>;
  Words octets;

  __device__ static Bfloat16Run at(const PackedRows& rows, int row, int column) {
    return {load<Words>(static_cast<Bfloat16*>(rows.values) + offset(row, rows.stride, column))};
  }

  __device__ void clear() { octets = {}; }

  [[nodiscard]] __device__ NarrowOctet octet(int index) const { return octets.at[index]; }
};

// These read the octet of the activations that starts at an element. FP8's lacks its row's scale.
struct Bfloat16Input {
  __device__ static NarrowOctet at(const PackedRows& in, std::size_t first) {
    return load<NarrowOctet>(static_cast<Bfloat16*>(in.values) + first);
  }
};

struct Fp8Input {
  __device__ static NarrowOctet at(const PackedRows& in, std::size_t first) {
    const auto words = load<Chunk<unsigned, 2>>(static_cast<std::uint8_t*>(in.values) + first);
    return widen_fp8(words.at[0], words.at[1]);
  }
};

inline constexpr int kProductWarps = 8;
inline constexpr int kProductThreads = kProductWarps * kLanes;
inline constexpr int kTileOutputs = kWidthMultiple;
inline constexpr int kTileTokens = 8;
inline constexpr int kLaneOutputs = kTileOutputs / 8;  // a quad has every eighth
inline constexpr int kQuadColumns = 4 * kRunColumns;

// A lane's share of kTileOutputs outputs for kTiles of tokens.
template <typename Run, int kTiles, typename Input>
class TileSums {
 public:
  // Of each output at a time, so that a quad reads a whole cache line of 128 bytes.
  static constexpr int kLaneRuns = 128 / 4 / sizeof(typename Run::Words);
  static constexpr int kWarpColumns = kLaneRuns * kQuadColumns;

  // Adds the products of the kWarpColumns columns from `first` on. The lane's quad reads `rows` of
  // `in`.
  __device__ __forceinline__ void add(const PackedRows& weights, int first_output,
                                      const PackedRows& in, const int (&rows)[kTiles], int first) {
    Run runs[kLaneRuns][kLaneOutputs];
    int columns[kLaneRuns];
#pragma unroll
    for (int run = 0; run < kLaneRuns; ++run) {
      const int column = first + run * kQuadColumns + index_in_quad() * kRunColumns;
      columns[run] = column < weights.width ? column : 0;
#pragma unroll
      for (int i = 0; i < kLaneOutputs; ++i) {
        runs[run][i] = Run::at(weights, first_output + 8 * i + quad_index(), columns[run]);
        if (column >= weights.width) runs[run][i].clear();
      }
    }
#pragma unroll
    for (int octet = 0; octet < kLaneRuns * kRunOctets; ++octet) {
      const int run = octet / kRunOctets;
      NarrowOctet left[kLaneOutputs];
#pragma unroll
      for (int i = 0; i < kLaneOutputs; ++i) left[i] = runs[run][i].octet(octet % kRunOctets);
#pragma unroll
      for (int tile = 0; tile < kTiles; ++tile) {
        const NarrowOctet right = Input::at(
            in, offset(rows[tile], in.stride, columns[run] + octet % kRunOctets * kOctet));
#pragma unroll
        for (int i = 0; i < kLaneOutputs; i += 2) {
          multiply_tile(sums_[tile][i / 2], left[i], left[i + 1], right);
        }
      }
    }
  }

  // Calls `visit` with the token, the output and the value of each of the lane's sums.
  template <typename Visit>
  __device__ __forceinline__ void for_sums(Visit visit) const {
#pragma unroll
    for (int tile = 0; tile < kTiles; ++tile) {
#pragma unroll
      for (int i = 0; i < 2 * kLaneOutputs; ++i) {
        visit(tile * kTileTokens + 2 * index_in_quad() + i % 2, i / 2 * 8 + quad_index(),
              sums_[tile][i / 4][i % 4]);
      }
    }
  }

 private:
  float sums_[kTiles][kLaneOutputs / 2][4] = {};
};

// These two make the kTileOutputs outputs from `first_output` on, for kTiles of tokens. `row_of`
// gives a row of `in` for each token, even a spare one. `write` takes a token, an output and their
// sum.

// The warp takes share `share` of the columns, out of `shares`.
template <typename Run, int kTiles, typename Input = Bfloat16Input, typename RowOf, typename Write>
__device__ __forceinline__ void multiply_in_warp(const PackedRows& weights, int first_output,
                                                 const PackedRows& in, RowOf row_of, Write write,
                                                 int share = 0, int shares = 1) {
  int rows[kTiles];
#pragma unroll
  for (int tile = 0; tile < kTiles; ++tile) rows[tile] = row_of(tile * kTileTokens + quad_index());
  TileSums<Run, kTiles, Input> sums;
  constexpr int kColumns = TileSums<Run, kTiles, Input>::kWarpColumns;
  for (int first = share * kColumns; first < weights.width; first += shares * kColumns) {
    sums.add(weights, first_output, in, rows, first);
  }
  sums.for_sums(write);
}

// The block's kProductWarps divide the columns.
template <typename Run, int kTiles, typename Input = Bfloat16Input, typename RowOf, typename Write>
__device__ __forceinline__ void multiply_in_block(const PackedRows& weights, int first_output,
                                                  const PackedRows& in, RowOf row_of, Write write) {
  constexpr int kTokens = kTiles * kTileTokens;
  __shared__ float of_warps[kProductWarps][kTokens][kTileOutputs + 4];  // on all banks
  multiply_in_warp<Run, kTiles, Input>(
      weights, first_output, in, row_of,
      [&](int token, int output, float sum) { of_warps[warp_index()][token][output] = sum; },
      warp_index(), kProductWarps);
  __syncthreads();
  static_assert(kTileOutputs == kLanes);
  for (int token = warp_index(); token < kTokens; token += kProductWarps) {
    float sum = 0;
#pragma unroll
    for (const auto& of_warp : of_warps) sum += of_warp[token][lane_index()];
    write(token, lane_index(), sum);
  }
}

}  // namespace corral::engine::cuda
