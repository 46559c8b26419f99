// A row that a block holds in its registers, so that it is read once however often it is gone over.
#pragma once

#include <cuda_fp8.h>

#include <type_traits>

#include "inference/engine/cuda/primitives.cuh"

namespace corral::engine::cuda {

// Each thread has kHeld octets.
template <int kHeld>
class HeldRow {
 public:
  // `read` gives the octet that starts at a column. What it gives from `width` on is dropped.
  template <typename Read>
  __device__ HeldRow(int width, Read read) : width_(width) {
    // With no branch between them, the reads all wait for memory at once.
#pragma unroll
    for (int i = 0; i < kHeld; ++i) octets_[i] = read(column_of(i) < width ? column_of(i) : 0);
  }

  // Calls `visit` with each octet that starts within the row, and with its first column.
  template <typename Visit>
  __device__ void for_octets(Visit visit) {
#pragma unroll
    for (int i = 0; i < kHeld; ++i) {
      if (column_of(i) < width_) visit(octets_[i], column_of(i));
    }
  }

  template <typename Measure>
  __device__ float mean_of(Measure measure) const {
    return reduce(0, Sum(), measure) / static_cast<float>(width_);
  }

  // Every thread must call it.
  __device__ void normalize(const NormWeights& norm) {
    const bool is_centred = norm.bias != nullptr;
    const float mean = is_centred ? mean_of([](float value) { return value; }) : 0.0F;
    const float variance = mean_of([&](float value) { return (value - mean) * (value - mean); });
    const float inverse_spread = rsqrtf(variance + norm.epsilon);
    for_octets([&](Octet& values, int column) {
      const auto weights = load<Octet>(norm.weight + column);
#pragma unroll
      for (int i = 0; i < kOctet; ++i) {
        values.at[i] = (values.at[i] - mean) * inverse_spread * weights.at[i];
      }
      if (is_centred) add_octet(values, load<Octet>(norm.bias + column));
    });
  }

  // As bfloat16 or FP8.
  __device__ void pack(const PackedRows& out, int row) const {
    constexpr float kLargestFp8 = 448;
    const bool is_fp8 = out.quantization == Quantization::kFp8;
    float inverse_scale = 1;
    if (is_fp8) {
      // A row of zeros needs a scale too.
      const float largest = reduce(1e-20F, Max(), [](float value) { return fabsf(value); });
      inverse_scale = kLargestFp8 / largest;
      if (thread_index() == 0) out.row_scales[row] = largest / kLargestFp8;
    }
#pragma unroll
    for (int i = 0; i < kHeld; ++i) {
      if (column_of(i) >= out.stride) continue;
      Octet scaled;
#pragma unroll
      for (int j = 0; j < kOctet; ++j) {
        scaled.at[j] = column_of(i) + j < width_ ? octets_[i].at[j] * inverse_scale : 0.0F;
      }
      const std::size_t at = offset(row, out.stride, column_of(i));
      if (is_fp8) {
        store(static_cast<std::uint8_t*>(out.values) + at, as_fp8(scaled));
      } else {
        store(static_cast<Bfloat16*>(out.values) + at, narrow(scaled));
      }
    }
  }

 private:
  __device__ static int column_of(int held) {
    return (held * thread_count() + thread_index()) * kOctet;
  }

  __device__ static Chunk<std::uint16_t, kOctet / 2> as_fp8(const Octet& values) {
    Chunk<std::uint16_t, kOctet / 2> pairs;
#pragma unroll
    for (int i = 0; i < kOctet; i += 2) {
      pairs.at[i / 2] =
          __nv_cvt_float2_to_fp8x2({values.at[i], values.at[i + 1]}, __NV_SATFINITE, __NV_E4M3);
    }
    return pairs;
  }

  template <typename Combine, typename Measure>
  __device__ float reduce(float own, Combine combine, Measure measure) const {
#pragma unroll
    for (int i = 0; i < kHeld; ++i) {
#pragma unroll
      for (int j = 0; j < kOctet; ++j) {
        if (column_of(i) + j < width_) own = combine(own, measure(octets_[i].at[j]));
      }
    }
    return reduce_block(own, combine);
  }

  int width_;
  Octet octets_[kHeld];
};

// Calls `start` with the kHeld, as a type, and the threads of a block that can write such rows.
template <int kHeld = 1, typename Rows, typename Start>
void with_block_for(const Rows& out, Start start) {
  const int threads = round_up(divide_up(out.stride, kHeld * kOctet), kLanes);
  if constexpr (kHeld * kOctet * kMostThreads < kWidestRow) {
    if (threads > kMostThreads) return with_block_for<2 * kHeld>(out, start);
  }
  start(std::integral_constant<int, kHeld>(), threads);
}

}  // namespace corral::engine::cuda
