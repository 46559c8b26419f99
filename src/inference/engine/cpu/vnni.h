// Products of 8-bit weights with 8-bit activations, for processors with AVX-512 VNNI. They are
// `Kernels::quantize` and `Kernels::multiply_int8` there.
#pragma once

#include "inference/engine/cpu/kernels.h"

namespace corral::engine::cpu::vnni {

// The instruction multiplies unsigned bytes by signed ones, four to a sum.
inline constexpr Int8Layout kLayout{.tile = 32, .inputs_together = 4, .offset = 128};

void quantize(const float* in, int size, std::byte* out);
void multiply(const Int8Product& product);

}  // namespace corral::engine::cpu::vnni
