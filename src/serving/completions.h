// What OpenAI's two completion routes share, whoever answers them.
#pragma once

#include <vector>

#include "chat/reply.h"
#include "domain/generation.h"

namespace corral::serving {

// The fields that every such server takes. Each is sent, so that no default of the server's
// applies.
Json sampling_fields(const GenerationParams& params);

// The choices in a reply of either route, cut at the stopping words. A reward is the mean
// log-probability of the choice's tokens, where the reply has them.
std::vector<chat::Candidate> read_choices(const std::string& body, const GenerationParams& params);

}  // namespace corral::serving
