// A replay's estimate and result in sentences, which the command line and the console both show.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"

namespace corral::replay {

std::string describe_estimate(const Json& estimate);

// Each takes a finished replay as the API gives it.
std::string conclusion_of(const Json& replay);
// What a reader must know before trusting that conclusion.
std::vector<std::string> notes_on(const Json& replay);

}  // namespace corral::replay
