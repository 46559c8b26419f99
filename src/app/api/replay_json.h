// Replays as the API and the pages give them.
#pragma once

#include <span>
#include <string>

#include "arena/replay/round.h"

namespace corral::api {

Json replay_json(store::Sql& sql, const Replay& replay, const Principal& reader);

// For each of those inputs: its conversation, and each pair with its replies and the judge's
// answers.
Json rounds_json(store::Sql& sql, const Replay& replay, std::span<const std::string> input_ids);

// The submission's row in each of its latest replays that the reader may see.
Json provisional_ratings(store::Sql& sql, const std::string& id, const Principal& reader);

}  // namespace corral::api
