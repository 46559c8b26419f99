// Small architectures that between them use every switch. They need nothing but the engine's core.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "inference/engine/architecture.h"

namespace corral::test {

inline constexpr int kSmallVocab = 75;

// No width is a multiple of a tile, except where int8 needs it.
engine::Architecture small_llama();
engine::Architecture small_gpt2();
engine::Architecture small_gemma2();
engine::Architecture small_gemma4();
engine::Architecture small_olmo();
engine::Architecture small_glm();
engine::Architecture small_qwen35();

std::vector<std::pair<std::string, engine::Architecture>> small_models();

// Rounding can change which experts are chosen, and the output with them. So 8-bit and 16-bit paths
// are compared with the reference on a model that chooses them all.
engine::Architecture with_every_expert(engine::Architecture model);

}  // namespace corral::test
