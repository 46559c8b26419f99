// NVFP4: floats of four bits, two to a byte with the first in its low half. Each 16 of them share
// an FP8 scale, and the whole matrix has a further one.
#include <array>

#include "inference/checkpoint/packed/parts.h"

namespace corral::checkpoint::packed {
namespace {

constexpr std::size_t kNvfp4Group = 16;
// A sign, two bits of exponent and one of fraction.
constexpr std::array<float, 16> kE2m1 = {0, 0.5,  1,  1.5,  2,  3,  4,  6,
                                         0, -0.5, -1, -1.5, -2, -3, -4, -6};

PackedMatrix claim_nvfp4(Parts& parts, const std::string& part, float factor) {
  const std::uint64_t cols = parts.cols;
  if (cols % kNvfp4Group != 0) throw parts.misfit(parts.at(part));
  return {[factor, cols, stored = parts.take(part, Dtype::kU8, {parts.rows, cols / 2}),
           stored_scales =
               parts.take("weight_scale", Dtype::kF8E4m3, {parts.rows, cols / kNvfp4Group})](
              std::size_t first_row, std::span<float> values) {
    const std::uint64_t first = first_row * cols;
    const auto pairs = read_raw<std::uint8_t>(stored, first / 2, values.size() / 2);
    const std::vector<float> scales =
        read_widened(stored_scales, first / kNvfp4Group, values.size() / kNvfp4Group);
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      const float scale = scales[2 * i / kNvfp4Group] * factor;
      values[2 * i] = kE2m1[pairs[i] & 15] * scale;
      values[2 * i + 1] = kE2m1[pairs[i] >> 4] * scale;
    }
  }};
}

}  // namespace

PackedMatrix claim_compressed_nvfp4(Parts& parts) {
  return claim_nvfp4(parts, "weight_packed", 1 / parts.take_number("weight_global_scale"));
}

PackedMatrix claim_modelopt_nvfp4(Parts& parts) {
  return claim_nvfp4(parts, "weight", parts.take_number("weight_scale_2"));
}

}  // namespace corral::checkpoint::packed
