#pragma once

#include <string>

#include "app/cli/api_client.h"

namespace corral::cli {

// Shows a pending submission's progress on standard error: a bar on a terminal, and a line for each
// stage and warning. Returns its record once it is deployed, and throws the reason if it is not.
// `patience_s` is as in ApiClient::get_patiently.
Json wait_until_deployed(const ApiClient& api, const std::string& id, double patience_s = 60);

}  // namespace corral::cli
