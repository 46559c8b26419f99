// Highway compiles this file once for each instruction set, by including it from itself.
#include "engine/cpu/kernels.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

// Each target adds to the build's time. Those left out add nothing that these loops use, or have
// vectors whose size is unknown until run time, which an array of sums cannot hold.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_NEON_BF16 | HWY_ALL_SVE)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/kernels.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, as Highway requires.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace corral::engine::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kF32;
constexpr hn::Repartition<std::int32_t, decltype(kF32)> kI32;
constexpr hn::Repartition<std::int16_t, decltype(kF32)> kI16;
using Floats = hn::Vec<decltype(kF32)>;
using Shorts = hn::Vec<decltype(kI16)>;
using Ints = hn::Vec<decltype(kI32)>;

constexpr std::ptrdiff_t kLanes = hn::MaxLanes(kF32);
constexpr std::ptrdiff_t kTile = 2 * kLanes;
constexpr std::ptrdiff_t kPrefetchBytes = 1024;

HWY_INLINE void load_columns(const float* columns, Floats& low, Floats& high) {
  low = hn::LoadU(kF32, columns);
  high = hn::LoadU(kF32, columns + kLanes);
}

HWY_INLINE void load_columns(const Bfloat16* columns, Floats& low, Floats& high) {
  const auto pairs = hn::BitCast(kI32, hn::LoadU(hn::RebindToUnsigned<decltype(kI16)>(), columns));
  low = hn::BitCast(kF32, hn::ShiftLeft<16>(pairs));
  high = hn::BitCast(kF32, hn::And(pairs, hn::Set(kI32, ~0xffff)));
}

// The loops over rows are unrolled by request, here and below, or GCC keeps the sums in memory.
template <int kRows, typename T>
HWY_NOINLINE void float_tile(const FloatProduct& p, int first_row) {
  const float* in = p.in + first_row * p.in_stride;
  float* out = p.out + first_row * p.out_stride;
  Floats low[kRows];
  Floats high[kRows];
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
    low[r] = high[r] = hn::Zero(kF32);
    if (p.accumulate) load_columns(out + r * p.out_stride, low[r], high[r]);
  }
  const int piece_depth = p.pieces ? static_cast<int>(kTile) : p.depth;
  for (int start = 0, piece = 0; start < p.depth; start += piece_depth, ++piece) {
    const T* columns = static_cast<const T*>(p.panel);
    if (p.pieces) columns += p.pieces[piece] * kTile * kTile;
    const int end = std::min(start + piece_depth, p.depth);
    for (int k = start; k < end; ++k, columns += kTile) {
      hwy::Prefetch(reinterpret_cast<const char*>(columns) + kPrefetchBytes);
      Floats low_columns;
      Floats high_columns;
      load_columns(columns, low_columns, high_columns);
#pragma GCC unroll 6
      for (int r = 0; r < kRows; ++r) {
        const Floats x = hn::Set(kF32, in[r * p.in_stride + k]);
        low[r] = hn::MulAdd(x, low_columns, low[r]);
        high[r] = hn::MulAdd(x, high_columns, high[r]);
      }
    }
  }
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
    hn::StoreU(low[r], kF32, out + r * p.out_stride);
    hn::StoreU(high[r], kF32, out + r * p.out_stride + kLanes);
  }
}

// Six rows of two sums, the columns, an input and the mask fill AVX2's 16 registers.
template <typename T>
void multiply(const FloatProduct& p) {
  constexpr void (*kTiles[])(const FloatProduct&, int) = {float_tile<1, T>, float_tile<2, T>,
                                                          float_tile<3, T>, float_tile<4, T>,
                                                          float_tile<5, T>, float_tile<6, T>};
  for (int row = 0; row < p.rows; row += 6) kTiles[std::min(p.rows - row, 6) - 1](p, row);
}

HWY_INLINE void add_products(Shorts a, Shorts b, Ints& sum, Ints& upper_sum) {
  sum = hn::ReorderWidenMulAccumulate(kI32, a, b, sum, upper_sum);
#if HWY_ARCH_X86
  // Otherwise GCC reorders an unrolled group's additions, and runs out of registers.
  asm("" : "+v"(sum.raw));
#endif
}

// A group's sums are exact: 32 x 32,767 x 128 is below 2^31.
template <int kRows>
HWY_NOINLINE void int8_tile(const Int8Product& p, int first_row) {
  constexpr hn::Rebind<std::int8_t, decltype(kI16)> kBytes;
  constexpr hn::Rebind<Bfloat16, decltype(kF32)> kScales;
  const std::int16_t* in = p.in + first_row * p.in_stride;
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
      const auto low = hn::PromoteTo(kI16, hn::LoadU(kBytes, weights));
      const auto high = hn::PromoteTo(kI16, hn::LoadU(kBytes, weights + kTile));
#pragma GCC unroll 6
      for (int r = 0; r < kRows; ++r) {
        std::int32_t both = 0;
        std::memcpy(&both, in + r * p.in_stride, sizeof both);
        const auto x = hn::BitCast(kI16, hn::Set(kI32, both));
        add_products(x, low, sums[r][0], upper_sums[r][0]);
        add_products(x, high, sums[r][1], upper_sums[r][1]);
      }
    }
#pragma GCC unroll 6
    for (int half = 0; half < 2; ++half, weights += kLanes * sizeof(Bfloat16)) {
      const auto bits = hn::LoadU(kScales, reinterpret_cast<const Bfloat16*>(weights));
      const Floats scale = hn::BitCast(kF32, hn::ShiftLeft<16>(hn::PromoteTo(kI32, bits)));
#pragma GCC unroll 6
      for (int r = 0; r < kRows; ++r) {
        const Ints sum = hn::RearrangeToOddPlusEven(sums[r][half], upper_sums[r][half]);
        totals[r][half] = hn::MulAdd(hn::ConvertTo(kF32, sum), scale, totals[r][half]);
      }
    }
  }
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
    const Floats scale = hn::Set(kF32, p.in_scales[first_row + r]);
    float* out = p.out + (first_row + r) * p.out_stride;
    hn::StoreU(hn::Mul(totals[r][0], scale), kF32, out);
    hn::StoreU(hn::Mul(totals[r][1], scale), kF32, out + kLanes);
  }
}

void multiply_int8(const Int8Product& p) {
  constexpr void (*kTiles[])(const Int8Product&, int) = {int8_tile<1>, int8_tile<2>, int8_tile<3>,
                                                         int8_tile<4>};
  for (int row = 0; row < p.rows; row += 4) kTiles[std::min(p.rows - row, 4) - 1](p, row);
}

// Calls `body(offset, lanes)` for each vector's worth of `size` values; only the last is short.
template <typename Body>
HWY_INLINE void for_vectors(int size, const Body& body) {
  std::ptrdiff_t i = 0;
  for (; i + kLanes <= size; i += kLanes) body(i, kLanes);
  if (i < size) body(i, size - i);
}

HWY_INLINE Floats load(const float* from, std::size_t lanes, float padding = 0) {
  return lanes == kLanes ? hn::LoadU(kF32, from)
                         : hn::LoadNOr(hn::Set(kF32, padding), kF32, from, lanes);
}

HWY_INLINE void store(Floats values, float* to, std::size_t lanes) {
  if (lanes == kLanes) return hn::StoreU(values, kF32, to);
  hn::StoreN(values, kF32, to, lanes);
}

float quantize(const float* in, int size, std::int16_t* out) {
  Floats largest = hn::Set(kF32, 1e-30F);
  Floats poison = hn::Zero(kF32);  // NaN if a value is not finite, which the integers would hide
  for (std::ptrdiff_t i = 0; i < size; i += kLanes) {
    const Floats x = hn::LoadU(kF32, in + i);
    largest = hn::Max(largest, hn::Abs(x));
    poison = hn::Or(poison, hn::Sub(x, x));
  }
  const float scale = hn::ReduceMax(kF32, largest) / std::numeric_limits<std::int16_t>::max();
  const Floats inverse = hn::Set(kF32, 1 / scale);
  for (std::ptrdiff_t i = 0; i < size; i += kTile) {
    const Ints low = hn::NearestInt(hn::Mul(hn::LoadU(kF32, in + i), inverse));
    const Ints high = hn::NearestInt(hn::Mul(hn::LoadU(kF32, in + i + kLanes), inverse));
    hn::StoreU(hn::OrderedDemote2To(kI16, low, high), kI16, out + i);
  }
  return scale + hn::ReduceSum(kF32, poison);
}

void normalize(const float* in, int size, const float* weight, const float* bias, float epsilon,
               float* out) {
  Floats sum = hn::Zero(kF32);
  if (bias)
    for_vectors(size, [&](auto i, auto n) HWY_ATTR { sum = hn::Add(sum, load(in + i, n)); });
  const float mean = hn::ReduceSum(kF32, sum) / static_cast<float>(size);
  Floats squares = hn::Zero(kF32);
  for_vectors(size, [&](auto i, auto n) HWY_ATTR {
    const Floats x = hn::Sub(load(in + i, n, mean), hn::Set(kF32, mean));
    squares = hn::MulAdd(x, x, squares);
  });
  const float variance = hn::ReduceSum(kF32, squares) / static_cast<float>(size);
  const Floats scale = hn::Set(kF32, 1 / std::sqrt(variance + epsilon));
  for_vectors(size, [&](auto i, auto n) HWY_ATTR {
    const Floats x = hn::Mul(hn::Sub(load(in + i, n), hn::Set(kF32, mean)), scale);
    store(hn::MulAdd(x, load(weight + i, n), bias ? load(bias + i, n) : hn::Zero(kF32)), out + i,
          n);
  });
}

// exp(x) for x <= 0, to within 1e-5 of itself, as 2^whole x a series in the rest. It stops at 2^-64
// rather than reach denormal numbers, whose products are slow. NaN stays NaN.
HWY_INLINE Floats exp_of_negative(Floats x) {
  const Floats floor = hn::Set(kF32, -64.0F);
  const Floats shifter = hn::Set(kF32, 0x1.8p23F);  // adding it leaves an integer in the low bits
  Floats power = hn::Mul(x, hn::Set(kF32, 1.44269504F));
  power = hn::IfThenElse(hn::Lt(power, floor), floor, power);
  const Floats whole = hn::Add(power, shifter);
  const Floats rest = hn::Sub(power, hn::Sub(whole, shifter));
  Floats series = hn::Set(kF32, 1.33335581e-3F);
  for (const float term : {9.61812911e-3F, 5.55041087e-2F, 0.240226507F, 0.693147181F, 1.0F}) {
    series = hn::MulAdd(series, rest, hn::Set(kF32, term));
  }
  const Ints exponent = hn::Add(hn::BitCast(kI32, whole), hn::Set(kI32, 127));
  return hn::Mul(series, hn::BitCast(kF32, hn::ShiftLeft<23>(exponent)));
}

constexpr float kLowest = -std::numeric_limits<float>::infinity();

float maximum(const float* values, int size) {
  Floats top = hn::Set(kF32, kLowest);
  for_vectors(size,
              [&](auto i, auto n) HWY_ATTR { top = hn::Max(top, load(values + i, n, kLowest)); });
  return hn::ReduceMax(kF32, top);
}

// The sum of exp(value - top). The terms are kept if there is an `out`.
HWY_INLINE float sum_exponentials(const float* values, int size, float top, float* out) {
  Floats sum = hn::Zero(kF32);
  for_vectors(size, [&](auto i, auto n) HWY_ATTR {
    const Floats term = exp_of_negative(hn::Sub(load(values + i, n, kLowest), hn::Set(kF32, top)));
    sum = hn::Add(sum, term);
    if (out) store(term, out + i, n);
  });
  return hn::ReduceSum(kF32, sum);
}

float exponentiate(float* values, int size) {
  return sum_exponentials(values, size, maximum(values, size), values);
}

float log_sum_exp(const float* values, int size) {
  const float top = maximum(values, size);
  return top + std::log(sum_exponentials(values, size, top, nullptr));
}

HWY_INLINE Floats sigmoid(Floats x) {
  const Floats one = hn::Set(kF32, 1.0F);
  const Floats small = exp_of_negative(hn::Neg(hn::Abs(x)));
  return hn::Div(hn::IfNegativeThenElse(x, small, one), hn::Add(one, small));
}

void silu_gate(float* gate, const float* up, int size) {
  for_vectors(size, [&](auto i, auto n) HWY_ATTR {
    const Floats x = load(gate + i, n);
    store(hn::Mul(hn::Mul(x, sigmoid(x)), load(up + i, n)), gate + i, n);
  });
}

// GPT-2's tanh form, since (1 + tanh(y)) / 2 is sigmoid(2y).
void gelu(float* values, int size) {
  for_vectors(size, [&](auto i, auto n) HWY_ATTR {
    const Floats x = load(values + i, n);
    const Floats cubic = hn::MulAdd(hn::Mul(x, x), hn::Mul(x, hn::Set(kF32, 0.044715F)), x);
    store(hn::Mul(x, sigmoid(hn::Mul(cubic, hn::Set(kF32, 1.59576912F)))), values + i, n);
  });
}

}  // namespace

Kernels kernels() {
  return {kTile,     multiply<float>, multiply<Bfloat16>, multiply_int8, quantize,
          normalize, exponentiate,    log_sum_exp,        silu_gate,     gelu};
}

}  // namespace corral::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace corral::engine::cpu {

HWY_EXPORT(kernels);

Kernels best_kernels() { return HWY_DYNAMIC_DISPATCH(kernels)(); }

}  // namespace corral::engine::cpu
#endif
