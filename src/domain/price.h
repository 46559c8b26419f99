#pragma once

#include <cstdint>

#include "base/json.h"

namespace corral {

// For a million tokens, in whatever currency the team uses.
struct Price {
  double input = 0;
  double output = 0;

  [[nodiscard]] double of(std::int64_t input_tokens, std::int64_t output_tokens) const {
    return (input * static_cast<double>(input_tokens) +
            output * static_cast<double>(output_tokens)) /
           1e6;
  }
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Price, input, output)

}  // namespace corral
