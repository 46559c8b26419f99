// Rotary positions in config.json. transformers 5 keeps everything in rope_parameters; before,
// rope_theta stood beside rope_scaling.
#pragma once

#include <string>
#include <vector>

#include "base/fields.h"
#include "inference/engine/architecture.h"

namespace corral::checkpoint {

// Whether the family turns only the share of a head that partial_rotary_factor names.
enum class Turns { kWholeHead, kShareOfHead };

// The object that holds a config's only rope.
Fields rope_fields(Fields& config);

// One rope for every layer. It may shorten the context.
void parse_rope(Fields& config, engine::Architecture& a, Turns turns = Turns::kWholeHead);

// One for the layers that slide, and one for the others, to which alone rope_scaling applies.
void parse_rope_by_kind(Fields& config, engine::Architecture& a, const std::vector<bool>& slides,
                        const std::string& sliding_theta_field = "rope_theta");

}  // namespace corral::checkpoint
