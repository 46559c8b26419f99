// See cuda_runtime.h.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>

enum __nv_saturation_t { __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3 };

// Rounds to the nearest, and ties to even.
inline unsigned char __nv_cvt_float_to_fp8(float value, __nv_saturation_t /*saturation*/,
                                           __nv_fp8_interpretation_t /*kind*/) {
  if (std::isnan(value)) return 0x7f;
  const float size = std::min(std::abs(value), 448.0F);
  const int exponent = std::max(std::ilogb(size), -6);
  // Counted from 0 rather than from 2^exponent, so that a carry lands in the exponent's bits.
  const auto eighths = static_cast<int>(std::nearbyint(std::ldexp(size, 3 - exponent)));
  return (std::signbit(value) ? 0x80 : 0) | (8 * (exponent + 6) + eighths);
}

inline unsigned short __nv_cvt_float2_to_fp8x2(float2 values, __nv_saturation_t saturation,
                                               __nv_fp8_interpretation_t kind) {
  return __nv_cvt_float_to_fp8(values.x, saturation, kind) |
         __nv_cvt_float_to_fp8(values.y, saturation, kind) << 8;
}

struct __nv_fp8x2_e4m3 {
  unsigned short __x;

  explicit operator float2() const {
    const auto widened = [](int bits) {
      const int exponent = bits >> 3 & 15;
      const auto eighths = static_cast<float>((bits & 7) + (exponent > 0 ? 8 : 0));
      const float size = eighths * static_cast<float>(1 << std::max(exponent, 1)) / 1024;
      return (bits & 0x7f) == 0x7f ? NAN : (bits & 0x80) != 0 ? -size : size;
    };
    return {widened(__x & 0xff), widened(__x >> 8)};
  }
};
