// The kernels' vector types.
// Highway's guard lets this file be read once for each instruction set.
#if defined(CORRAL_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CORRAL_VECTORS_INL_H
#undef CORRAL_VECTORS_INL_H
#else
#define CORRAL_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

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

}  // namespace
}  // namespace corral::engine::cpu::HWY_NAMESPACE

#endif
