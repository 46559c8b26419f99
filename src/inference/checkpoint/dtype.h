// The number types of safetensors that weights come in.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace corral::checkpoint {

enum class Dtype { kF32, kF16, kBf16, kF8E4m3, kI8, kU8, kI32, kI64 };

// Nothing for a type that is no part of any weights that Corral reads.
std::optional<Dtype> parse_dtype(std::string_view name);
std::string_view to_string(Dtype dtype);
std::size_t byte_width(Dtype dtype);
// Whether it is one of the three types that hold weights as they are, with no scale.
bool is_wide_float(std::optional<Dtype> dtype);

void decode(Dtype dtype, std::span<const std::byte> bytes, std::span<float> values);
// For the wide floats.
std::string encode(Dtype dtype, std::span<const float> values);

bool all_finite(std::span<const float> values);

}  // namespace corral::checkpoint
