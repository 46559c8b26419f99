// Highway compiles this file once for each instruction set, by including it from itself.
#include "inference/engine/cpu/kernels.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

// Each target adds to the build's time. Those left out add nothing that these loops use, or have
// vectors whose size is unknown until run time, which an array of sums cannot hold.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_NEON_BF16 | HWY_ALL_SVE)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "inference/engine/cpu/kernels.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, as Highway requires.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "inference/engine/cpu/int8_products-inl.h"
#include "inference/engine/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace corral::engine::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE void load_columns(const float* columns, Floats& low, Floats& high) {
  low = hn::LoadU(kF32, columns);
  high = hn::LoadU(kF32, columns + kLanes);
}

HWY_INLINE void load_columns(const Bfloat16* columns, Floats& low, Floats& high) {
  const auto pairs = hn::BitCast(kI32, hn::LoadU(hn::RebindToUnsigned<decltype(kI16)>(), columns));
  low = hn::BitCast(kF32, hn::ShiftLeft<16>(pairs));
  high = hn::BitCast(kF32, hn::And(pairs, hn::Set(kI32, ~0xffff)));
}

// With AVX-512 a page of keys is a whole page of memory, so it asks for the next one.
HWY_INLINE void prefetch_columns(const char* columns) {
  if constexpr (kLanes >= 16) {
    __builtin_prefetch(columns + 4 * kPrefetchBytes, 0, 2);
  } else {
    hwy::Prefetch(columns + kPrefetchBytes);
  }
}

// The loops over rows are unrolled by request, here and below, or GCC keeps the sums in memory.
template <int kRows, typename T>
HWY_NOINLINE void float_tile(const FloatProduct& p, int first_row) {
  const float* in = p.in + first_row * p.in_stride;
  float* out = p.out + first_row * p.out_stride;
  Floats low[kRows];
  Floats high[kRows];
#pragma GCC unroll 12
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
      prefetch_columns(reinterpret_cast<const char*>(columns));
      Floats low_columns;
      Floats high_columns;
      load_columns(columns, low_columns, high_columns);
#pragma GCC unroll 12
      for (int r = 0; r < kRows; ++r) {
        const Floats x = hn::Set(kF32, in[r * p.in_stride + k]);
        low[r] = hn::MulAdd(x, low_columns, low[r]);
        high[r] = hn::MulAdd(x, high_columns, high[r]);
      }
    }
  }
#pragma GCC unroll 12
  for (int r = 0; r < kRows; ++r) {
    hn::StoreU(low[r], kF32, out + r * p.out_stride);
    hn::StoreU(high[r], kF32, out + r * p.out_stride + kLanes);
  }
}

// Six rows of two sums, the columns, an input and the mask fill AVX2's 16 registers. AVX-512 has
// twice as many.
constexpr int kFloatRows = kLanes >= 16 ? 12 : 6;

template <typename T, int... kIndex>
void multiply_in_tiles(const FloatProduct& p, std::integer_sequence<int, kIndex...> /*sizes*/) {
  constexpr void (*kTiles[])(const FloatProduct&, int) = {float_tile<kIndex + 1, T>...};
  for (int row = 0; row < p.rows; row += kFloatRows)
    kTiles[std::min(p.rows - row, kFloatRows) - 1](p, row);
}

template <typename T>
void multiply(const FloatProduct& p) {
  multiply_in_tiles<T>(p, std::make_integer_sequence<int, kFloatRows>());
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

HWY_INLINE Floats silu(Floats x) { return hn::Mul(x, sigmoid(x)); }

// The tanh form, since (1 + tanh(y)) / 2 is sigmoid(2y).
HWY_INLINE Floats gelu(Floats x) {
  const Floats cubic = hn::MulAdd(hn::Mul(x, x), hn::Mul(x, hn::Set(kF32, 0.044715F)), x);
  return hn::Mul(x, sigmoid(hn::Mul(cubic, hn::Set(kF32, 1.59576912F))));
}

template <Floats (*kCurve)(Floats)>
void gate(float* gates, const float* up, int size) {
  for_vectors(size, [&](auto i, auto n) HWY_ATTR {
    const Floats y = kCurve(load(gates + i, n));
    store(up ? hn::Mul(y, load(up + i, n)) : y, gates + i, n);
  });
}

void cap(float* values, int size, float limit) {
  const Floats one = hn::Set(kF32, 1.0F);
  for_vectors(size, [&](auto i, auto n) HWY_ATTR {
    const Floats x = load(values + i, n);
    const Floats small = exp_of_negative(hn::Mul(hn::Abs(x), hn::Set(kF32, -2 / limit)));
    const Floats tanh = hn::Div(hn::Sub(one, small), hn::Add(one, small));
    store(hn::CopySign(hn::Mul(tanh, hn::Set(kF32, limit)), x), values + i, n);
  });
}

float dot(const float* a, const float* b, int size) {
  Floats sum = hn::Zero(kF32);
  for_vectors(size, [&](auto i, auto n)
                        HWY_ATTR { sum = hn::MulAdd(load(a + i, n), load(b + i, n), sum); });
  return hn::ReduceSum(kF32, sum);
}

// The sums fill half of the registers.
constexpr int kDotRows = kLanes >= 16 ? 4 : 2;
constexpr int kDotColumns = 4;

// Past the last column it repeats that one, and stores nothing.
template <int kRows, typename T>
HWY_NOINLINE void dot_tile(const DotProducts& p, int first_row, int first) {
  const std::ptrdiff_t length = (p.depth + kTile - 1) / kTile * kTile;
  const float* in = p.in + first_row * p.in_stride;
  const T* others[kDotColumns];
  Floats sums[kDotColumns][kRows];
#pragma GCC unroll 4
  for (int c = 0; c < kDotColumns; ++c) {
    others[c] = static_cast<const T*>(p.others) + std::min(first + c, p.count - 1) * length;
#pragma GCC unroll 4
    for (int r = 0; r < kRows; ++r) sums[c][r] = hn::Zero(kF32);
  }
  const auto add_tile = [&](std::ptrdiff_t at, std::ptrdiff_t width) HWY_ATTR {
    const std::ptrdiff_t low_lanes = std::min(width, kLanes);
    Floats x[kRows][2];
#pragma GCC unroll 4
    for (int r = 0; r < kRows; ++r) {
      x[r][0] = load(in + r * p.in_stride + at, low_lanes);
      x[r][1] = load(in + r * p.in_stride + at + low_lanes, width - low_lanes);
    }
#pragma GCC unroll 4
    for (int c = 0; c < kDotColumns; ++c) {
      hwy::Prefetch(others[c] + at + kDotColumns * length);
      Floats low;
      Floats high;
      load_columns(others[c] + at, low, high);
#pragma GCC unroll 4
      for (int r = 0; r < kRows; ++r)
        sums[c][r] = hn::MulAdd(x[r][1], high, hn::MulAdd(x[r][0], low, sums[c][r]));
    }
  };
  std::ptrdiff_t at = 0;
  for (; at + kTile <= p.depth; at += kTile) add_tile(at, kTile);
  if (at < p.depth) add_tile(at, p.depth - at);
#pragma GCC unroll 4
  for (int c = 0; c < kDotColumns; ++c) {
#pragma GCC unroll 4
    for (int r = 0; r < kRows; ++r) {
      if (first + c < p.count)
        p.out[(first_row + r) * p.out_stride + first + c] = hn::ReduceSum(kF32, sums[c][r]);
    }
  }
}

template <typename T>
void dots(const DotProducts& p) {
  for (int row = 0; row < p.rows;) {
    const bool is_full = p.rows - row >= kDotRows;
    for (int first = 0; first < p.count; first += kDotColumns)
      (is_full ? dot_tile<kDotRows, T> : dot_tile<1, T>)(p, row, first);
    row += is_full ? kDotRows : 1;
  }
}

// The query reads the old state in the same pass as the key does, and `overlap`, their dot product,
// gives what it would have read of the correction.
HWY_INLINE void delta_strip(const DeltaStep& step, std::ptrdiff_t first, std::ptrdiff_t width,
                            float overlap) {
  const std::ptrdiff_t lanes[2] = {std::min(width, kLanes), width - std::min(width, kLanes)};
  float* const strip = step.state + first * step.key_dim;
  Floats by_key[2] = {hn::Zero(kF32), hn::Zero(kF32)};
  Floats by_query[2] = {hn::Zero(kF32), hn::Zero(kF32)};
  for (int k = 0; k < step.key_dim; ++k) {
#pragma GCC unroll 2
    for (int side = 0; side < 2; ++side) {
      const Floats old = load(strip + k * width + side * lanes[0], lanes[side]);
      by_key[side] = hn::MulAdd(old, hn::Set(kF32, step.key[k]), by_key[side]);
      by_query[side] = hn::MulAdd(old, hn::Set(kF32, step.query[k]), by_query[side]);
    }
  }
  const Floats decay = hn::Set(kF32, step.decay);
  Floats corrections[2];
#pragma GCC unroll 2
  for (int side = 0; side < 2; ++side) {
    const std::ptrdiff_t at = first + side * lanes[0];
    const Floats miss = hn::NegMulAdd(decay, by_key[side], load(step.value + at, lanes[side]));
    corrections[side] = hn::Mul(miss, hn::Set(kF32, step.strength));
    store(hn::MulAdd(corrections[side], hn::Set(kF32, overlap), hn::Mul(decay, by_query[side])),
          step.out + at, lanes[side]);
  }
  for (int k = 0; k < step.key_dim; ++k) {
    const Floats key = hn::Set(kF32, step.key[k]);
#pragma GCC unroll 2
    for (int side = 0; side < 2; ++side) {
      float* const at = strip + k * width + side * lanes[0];
      store(hn::MulAdd(key, corrections[side], hn::Mul(decay, load(at, lanes[side]))), at,
            lanes[side]);
    }
  }
}

void delta_rule(const DeltaStep& given) {
  const DeltaStep step = given;  // a copy, which the stores cannot be suspected of changing
  const float overlap = dot(step.query, step.key, step.key_dim);
  std::ptrdiff_t first = 0;
  for (; first + kTile <= step.value_dim; first += kTile) delta_strip(step, first, kTile, overlap);
  if (first < step.value_dim) delta_strip(step, first, step.value_dim - first, overlap);
}

}  // namespace

Kernels kernels() {
  return {.tile = kTile,
          .multiply_float = multiply<float>,
          .multiply_bfloat16 = multiply<Bfloat16>,
          .dots_float = dots<float>,
          .dots_bfloat16 = dots<Bfloat16>,
          .multiply_int8 = multiply_int8,
          .int8_layout = kInt8Layout,
          .quantize = quantize,
          .normalize = normalize,
          .exponentiate = exponentiate,
          .log_sum_exp = log_sum_exp,
          .silu = gate<silu>,
          .gelu = gate<gelu>,
          .sigmoid = gate<sigmoid>,
          .cap = cap,
          .dot = dot,
          .delta_rule = delta_rule};
}

}  // namespace corral::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace corral::engine::cpu {

HWY_EXPORT(kernels);

Kernels best_kernels() { return HWY_DYNAMIC_DISPATCH(kernels)(); }

}  // namespace corral::engine::cpu
#endif
