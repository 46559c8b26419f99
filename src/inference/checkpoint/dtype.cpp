#include "inference/checkpoint/dtype.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <vector>

#include "inference/engine/bfloat16.h"

namespace corral::checkpoint {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

constexpr std::array<std::string_view, 8> kDtypeNames = {"F32", "F16", "BF16", "F8_E4M3",
                                                         "I8",  "U8",  "I32",  "I64"};

// Four bits of exponent and three of fraction; no infinity, and one NaN for each sign.
float from_e4m3(std::uint8_t bits) {
  const int exponent = (bits >> 3) & 15;
  const int fraction = bits & 7;
  if (exponent == 15 && fraction == 7) return std::numeric_limits<float>::quiet_NaN();
  const float size = exponent == 0 ? std::ldexp(static_cast<float>(fraction), -9)
                                   : std::ldexp(static_cast<float>(8 + fraction), exponent - 10);
  return bits & 0x80 ? -size : size;
}

float from_half(std::uint16_t bits) { return static_cast<float>(std::bit_cast<_Float16>(bits)); }

template <typename Stored, typename Convert>
void decode_as(std::span<const std::byte> bytes, std::span<float> values, Convert convert) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    Stored stored{};
    std::memcpy(&stored, &bytes[i * sizeof stored], sizeof stored);
    values[i] = convert(stored);
  }
}

// A look-up is several times faster than these types' conversions in software.
template <typename Bits, float (*kConvert)(Bits)>
void decode_by_table(std::span<const std::byte> bytes, std::span<float> values) {
  static const std::vector<float> kTable = [] {
    std::vector<float> table(std::size_t{1} << (8 * sizeof(Bits)));
    for (std::size_t i = 0; i < table.size(); ++i) table[i] = kConvert(static_cast<Bits>(i));
    return table;
  }();
  decode_as<Bits>(bytes, values, [](Bits bits) { return kTable[bits]; });
}

template <typename Convert>
std::string encode_as(std::span<const float> values, Convert convert) {
  std::string bytes(values.size() * sizeof(convert(0.0F)), '\0');
  char* next = bytes.data();
  for (const float value : values) {
    const auto stored = convert(value);
    std::memcpy(next, &stored, sizeof stored);
    next += sizeof stored;
  }
  return bytes;
}

}  // namespace

std::optional<Dtype> parse_dtype(std::string_view name) {
  const auto* found = std::ranges::find(kDtypeNames, name);
  if (found == kDtypeNames.end()) return std::nullopt;
  return static_cast<Dtype>(found - kDtypeNames.begin());
}

std::string_view to_string(Dtype dtype) { return kDtypeNames[static_cast<int>(dtype)]; }

std::size_t byte_width(Dtype dtype) {
  if (dtype == Dtype::kI64) return 8;
  if (dtype == Dtype::kF32 || dtype == Dtype::kI32) return 4;
  return dtype == Dtype::kF16 || dtype == Dtype::kBf16 ? 2 : 1;
}

bool is_wide_float(std::optional<Dtype> dtype) {
  return dtype == Dtype::kF32 || dtype == Dtype::kF16 || dtype == Dtype::kBf16;
}

void decode(Dtype dtype, std::span<const std::byte> bytes, std::span<float> values) {
  assert(bytes.size() == values.size() * byte_width(dtype));
  const auto to_float = [](auto integer) { return static_cast<float>(integer); };
  switch (dtype) {
    case Dtype::kF32:
      return decode_as<float>(bytes, values, [](float value) { return value; });
    case Dtype::kF16:
      return decode_by_table<std::uint16_t, from_half>(bytes, values);
    case Dtype::kBf16:
      return decode_as<engine::Bfloat16>(bytes, values,
                                         [](auto bits) { return engine::from_bfloat16(bits); });
    case Dtype::kF8E4m3:
      return decode_by_table<std::uint8_t, from_e4m3>(bytes, values);
    case Dtype::kI8:
      return decode_as<std::int8_t>(bytes, values, to_float);
    case Dtype::kU8:
      return decode_as<std::uint8_t>(bytes, values, to_float);
    case Dtype::kI32:
      return decode_as<std::int32_t>(bytes, values, to_float);
    case Dtype::kI64:
      return decode_as<std::int64_t>(bytes, values, to_float);
  }
}

std::string encode(Dtype dtype, std::span<const float> values) {
  assert(is_wide_float(dtype));
  if (dtype == Dtype::kF32) return encode_as(values, [](float value) { return value; });
  if (dtype == Dtype::kF16)
    return encode_as(values, [](float x) { return static_cast<_Float16>(x); });
  return encode_as(values, [](float value) { return engine::to_bfloat16(value); });
}

bool all_finite(std::span<const float> values) {
  int broken = 0;  // no early exit, so that the loop is vectorised
  for (const float value : values) broken |= !std::isfinite(value);
  return broken == 0;
}

}  // namespace corral::checkpoint
