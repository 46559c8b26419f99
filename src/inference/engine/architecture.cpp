#include "inference/engine/architecture.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace corral::engine {

Rope plain_rope(double theta, int width) {
  Rope rope;
  for (int i = 0; i < width / 2; ++i) {
    rope.frequencies.push_back(static_cast<float>(std::pow(theta, -2.0 * i / width)));
  }
  return rope;
}

int Architecture::recurrent_layers() const {
  return static_cast<int>(
      std::ranges::count_if(layers, [](const LayerSpec& layer) { return !layer.attention; }));
}

const AttentionSpec& Architecture::attention(int layer) const {
  const std::optional<AttentionSpec>& spec = layers[layer].attention;
  if (!spec) throw std::logic_error("A recurrent layer has no attention.");
  return *spec;
}

float Architecture::query_scale(const AttentionSpec& attention, int position) const {
  if (query_growth == 0) return attention.scale;
  const int periods = position / query_growth_period;
  return attention.scale * (1 + query_growth * std::log1p(static_cast<float>(periods)));
}

}  // namespace corral::engine
