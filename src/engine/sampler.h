// Sampling on the host, for back ends whose logits are there.
#pragma once

#include <span>

#include "engine/backend.h"

namespace corral::engine {

// Penalties, temperature, min-p, top-k, top-p, then the token in whose share `draw.uniform` falls.
TokenId sample(std::span<const float> logits, const Draw& draw);

// Answers a readout from the head's output and the log of its summed exponentials. Throws if that
// is not finite.
ReadoutResult read_out(std::span<const float> outputs, float log_sum_exp, const Readout& readout,
                       int sampleable_ids);

}  // namespace corral::engine
