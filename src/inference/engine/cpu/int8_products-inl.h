// Products of 8-bit weights: with 16-bit activations, or by vnni.h where the processor allows.
// Highway's guard lets this file be read once for each instruction set.
#if defined(CORRAL_INT8_PRODUCTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CORRAL_INT8_PRODUCTS_INL_H
#undef CORRAL_INT8_PRODUCTS_INL_H
#else
#define CORRAL_INT8_PRODUCTS_INL_H
#endif

#include <hwy/cache_control.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include "inference/engine/cpu/kernels.h"
#include "inference/engine/cpu/vectors-inl.h"
#include "inference/engine/cpu/vnni.h"

HWY_BEFORE_NAMESPACE();
namespace corral::engine::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_AVX3_DL
// Without VNNI, activations have 16 bits and one scale for each row: that keeps outliers from
// drowning the rest, cannot saturate, and on AVX2 takes as few multiplications as 8 bits would.
constexpr Int8Layout kInt8Layout{.tile = kTile, .inputs_together = 2};

// A row's values are followed by each group's dot product of its two halves, modulo 2^32, and then
// by the row's scale.
HWY_INLINE const std::int16_t* values_of(const Int8Product& p, int row) {
  return reinterpret_cast<const std::int16_t*>(p.in + row * p.in_stride);
}

HWY_INLINE const std::int32_t* self_products_of(const Int8Product& p, int row) {
  return reinterpret_cast<const std::int32_t*>(values_of(p, row) +
                                               std::ptrdiff_t{p.groups} * kInt8Group);
}

HWY_INLINE float scale_of(const Int8Product& p, int row) {
  return std::bit_cast<float>(self_products_of(p, row)[p.groups]);
}

HWY_INLINE void add_products(Shorts a, Shorts b, Ints& sum, Ints& upper_sum) {
  sum = hn::ReorderWidenMulAccumulate(kI32, a, b, sum, upper_sum);
#if HWY_ARCH_X86
  // Otherwise GCC reorders an unrolled group's additions, and runs out of registers.
  asm volatile("" : "+v"(sum.raw));
#endif
}

HWY_INLINE Shorts load_weights(const std::int8_t* weights) {
  return hn::PromoteTo(kI16, hn::LoadU(hn::Rebind<std::int8_t, decltype(kI16)>(), weights));
}

HWY_INLINE Floats load_scales(const std::int8_t* scales) {
  const auto bits =
      hn::LoadU(hn::Rebind<Bfloat16, decltype(kF32)>(), reinterpret_cast<const Bfloat16*>(scales));
  return hn::BitCast(kF32, hn::ShiftLeft<16>(hn::PromoteTo(kI32, bits)));
}

HWY_INLINE Shorts repeat_pair(const std::int16_t* in) {
  std::int32_t both = 0;
  std::memcpy(&both, in, sizeof both);
  return hn::BitCast(kI16, hn::Set(kI32, both));
}

// A group's sums are exact: 32 x 32,767 x 128 is below 2^31.
template <int kRows>
HWY_NOINLINE void int8_tile(const Int8Product& p, int first_row) {
  const std::int16_t* in = values_of(p, first_row);
  const std::size_t in_stride = p.in_stride / sizeof(std::int16_t);
  const auto* weights = reinterpret_cast<const std::int8_t*>(p.panel);
  Floats totals[kRows][2];
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) totals[r][0] = totals[r][1] = hn::Zero(kF32);
  for (int group = 0; group < p.groups; ++group) {
    Ints sums[kRows][2];
    Ints upper_sums[kRows][2];  // only where the widening product makes two vectors, as on NEON
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
      sums[r][0] = sums[r][1] = upper_sums[r][0] = upper_sums[r][1] = hn::Zero(kI32);
    }
#pragma GCC unroll 16
    for (std::ptrdiff_t pair = 0; pair < kInt8Group / 2; ++pair, in += 2, weights += 2 * kTile) {
      if (pair * 2 * kTile % 64 == 0) hwy::Prefetch(weights + kPrefetchBytes);
      const auto low = load_weights(weights);
      const auto high = load_weights(weights + kTile);
#pragma GCC unroll 6
      for (int r = 0; r < kRows; ++r) {
        const Shorts x = repeat_pair(in + r * in_stride);
        add_products(x, low, sums[r][0], upper_sums[r][0]);
        add_products(x, high, sums[r][1], upper_sums[r][1]);
      }
    }
#pragma GCC unroll 6
    for (int half = 0; half < 2; ++half, weights += kLanes * sizeof(Bfloat16)) {
      const Floats scale = load_scales(weights);
#pragma GCC unroll 6
      for (int r = 0; r < kRows; ++r) {
        const Ints sum = hn::RearrangeToOddPlusEven(sums[r][half], upper_sums[r][half]);
        totals[r][half] = hn::MulAdd(hn::ConvertTo(kF32, sum), scale, totals[r][half]);
      }
    }
  }
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
    const Floats scale = hn::Set(kF32, scale_of(p, first_row + r));
    float* out = p.out + (first_row + r) * p.out_stride;
    hn::StoreU(hn::Mul(totals[r][0], scale), kF32, out);
    hn::StoreU(hn::Mul(totals[r][1], scale), kF32, out + kLanes);
  }
}

#if HWY_TARGET == HWY_AVX2
// AVX2 can multiply in fewer of its pipes than it can add in, so many rows go by Winograd's inner
// product, which trades half of the multiplications for additions. With a group's inputs in halves
// x and y, and its weights in halves v and w,
//   x.v + y.w = (x + w).(y + v) - x.y - v.w
// where x.y serves every column and v.w every row. The sums wrap, and end as int8_tile's exactly.
constexpr int kWinogradRows = 4;
constexpr std::ptrdiff_t kHalfPairs = kInt8Group / 4;

struct WideGroup {
  Shorts weights[2 * kHalfPairs][2];
  Ints minus_self_products[2];
  Floats scales[2];
};

HWY_INLINE void widen(const std::int8_t* weights, WideGroup& wide) {
#pragma GCC unroll 2
  for (int side = 0; side < 2; ++side) {
    Ints sum = hn::Zero(kI32);
#pragma GCC unroll 8
    for (std::ptrdiff_t pair = 0; pair < kHalfPairs; ++pair) {
      const Shorts v = load_weights(weights + (2 * pair + side) * kTile);
      const Shorts w = load_weights(weights + (2 * (kHalfPairs + pair) + side) * kTile);
      wide.weights[pair][side] = v;
      wide.weights[kHalfPairs + pair][side] = w;
      sum = hn::Sub(sum, hn::WidenMulPairwiseAdd(kI32, v, w));
    }
    wide.minus_self_products[side] = sum;
    wide.scales[side] = load_scales(weights + (kInt8Group + side) * kTile);
  }
}

// Adds one group's share to the outputs of the first `rows`.
HWY_NOINLINE void add_group(const Int8Product& p, int rows, std::ptrdiff_t group,
                            const WideGroup& wide) {
  const std::size_t in_stride = p.in_stride / sizeof(std::int16_t);
  const std::size_t out_stride = p.out_stride;
  const std::int16_t* in = values_of(p, 0) + group * kInt8Group;
  const std::int32_t* self_products = self_products_of(p, 0) + group;
  float* out = p.out;
  for (int row = 0; row < rows; row += kWinogradRows, in += kWinogradRows * in_stride) {
    Ints sums[kWinogradRows][2];
    Ints unused = hn::Zero(kI32);
#pragma GCC unroll 4
    for (auto& sum : sums) {
      sum[0] = hn::Sub(wide.minus_self_products[0], hn::Set(kI32, *self_products));
      sum[1] = hn::Sub(wide.minus_self_products[1], hn::Set(kI32, *self_products));
      self_products += in_stride / 2;
    }
#pragma GCC unroll 8
    for (std::ptrdiff_t pair = 0; pair < kHalfPairs; ++pair) {
      const auto& v = wide.weights[pair];
      const auto& w = wide.weights[kHalfPairs + pair];
#pragma GCC unroll 4
      for (int r = 0; r < kWinogradRows; ++r) {
        const Shorts x = repeat_pair(in + r * in_stride + 2 * pair);
        const Shorts y = repeat_pair(in + r * in_stride + 2 * (kHalfPairs + pair));
        add_products(hn::Add(x, w[0]), hn::Add(y, v[0]), sums[r][0], unused);
        add_products(hn::Add(x, w[1]), hn::Add(y, v[1]), sums[r][1], unused);
      }
    }
#pragma GCC unroll 4
    for (const auto& sum : sums) {
#pragma GCC unroll 2
      for (int side = 0; side < 2; ++side) {
        float* total = out + side * kLanes;
        const Floats share = hn::ConvertTo(kF32, sum[side]);
        hn::StoreU(hn::MulAdd(share, wide.scales[side], hn::LoadU(kF32, total)), kF32, total);
      }
      out += out_stride;
    }
  }
}

// Returns how many rows it took. Too few would not repay the widening.
int winograd_rows(const Int8Product& p) {
  if (p.rows < 2 * kWinogradRows) return 0;
  const int rows = p.rows - p.rows % kWinogradRows;
  for (int row = 0; row < rows; ++row) std::fill_n(p.out + row * p.out_stride, kTile, 0.0F);
  constexpr std::size_t kGroupBytes = kInt8Layout.group_bytes();
  const auto* weights = reinterpret_cast<const std::int8_t*>(p.panel);
  WideGroup wide;
  for (int group = 0; group < p.groups; ++group, weights += kGroupBytes) {
    widen(weights, wide);
    for (std::size_t i = 0; i < kGroupBytes; i += 64) hwy::Prefetch(weights + kPrefetchBytes + i);
    add_group(p, rows, group, wide);
  }
  for (int row = 0; row < rows; ++row) {
    float* out = p.out + row * p.out_stride;
    const float scale = scale_of(p, row);
    for (std::ptrdiff_t i = 0; i < kTile; ++i) out[i] *= scale;
  }
  return rows;
}
#else
int winograd_rows(const Int8Product&) { return 0; }
#endif

void multiply_int8(const Int8Product& p) {
  constexpr void (*kTiles[])(const Int8Product&, int) = {int8_tile<1>, int8_tile<2>, int8_tile<3>,
                                                         int8_tile<4>};
  for (int row = winograd_rows(p); row < p.rows; row += 4) {
    kTiles[std::min(p.rows - row, 4) - 1](p, row);
  }
}

void quantize(const float* in, int size, std::byte* row) {
  auto* out = reinterpret_cast<std::int16_t*>(row);
  auto* self_products = reinterpret_cast<std::int32_t*>(out + size);
  // Leaves room to add a weight.
  constexpr float kLargestInput = std::numeric_limits<std::int16_t>::max() - 128;
  Floats largest = hn::Set(kF32, 1e-30F);
  Floats poison = hn::Zero(kF32);  // NaN if a value is not finite, which the integers would hide
  for (std::ptrdiff_t i = 0; i < size; i += kLanes) {
    const Floats x = hn::LoadU(kF32, in + i);
    largest = hn::Max(largest, hn::Abs(x));
    poison = hn::Or(poison, hn::Sub(x, x));
  }
  const float scale = hn::ReduceMax(kF32, largest) / kLargestInput;
  const Floats inverse = hn::Set(kF32, 1 / scale);
  for (std::ptrdiff_t i = 0; i < size; i += kTile) {
    const Ints low = hn::NearestInt(hn::Mul(hn::LoadU(kF32, in + i), inverse));
    const Ints high = hn::NearestInt(hn::Mul(hn::LoadU(kF32, in + i + kLanes), inverse));
    hn::StoreU(hn::OrderedDemote2To(kI16, low, high), kI16, out + i);
  }
  for (const std::int16_t* group = out; group < out + size; group += kInt8Group) {
    std::uint32_t sum = 0;
#pragma GCC unroll 1  // so that it is vectorised instead
    for (int i = 0; i < kInt8Group / 2; ++i) sum += group[i] * group[kInt8Group / 2 + i];
    *self_products++ = static_cast<std::int32_t>(sum);
  }
  *self_products = std::bit_cast<std::int32_t>(scale + hn::ReduceSum(kF32, poison));
}

#else
constexpr Int8Layout kInt8Layout = vnni::kLayout;
constexpr auto multiply_int8 = vnni::multiply;
using vnni::quantize;
#endif

}  // namespace
}  // namespace corral::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
