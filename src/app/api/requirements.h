#pragma once

#include <optional>

#include "arena/rules/gate.h"
#include "base/net/http.h"

namespace corral::api {

// What the query's `require`, and the parameters that go with it, ask of a release; nothing if it
// has none of them.
std::optional<rules::Requirements> requirements_of(const net::Request& request);

}  // namespace corral::api
