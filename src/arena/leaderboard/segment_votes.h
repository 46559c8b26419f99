// Reads the tagged votes that bear on two models.
#pragma once

#include <string>

#include "arena/leaderboard/standings.h"
#include "arena/rules/segments.h"
#include "store/votes.h"

namespace corral::arena {

// The votes between the two, and against each opponent that both have met by these standings, which
// must have their fit. Only those that pass `filter` are read, and its own tags make no segment.
rules::SegmentBook read_segment_votes(store::Sql& sql, const Standings& standings,
                                      const std::string& id, const std::string& other,
                                      const Tags& filter);

}  // namespace corral::arena
