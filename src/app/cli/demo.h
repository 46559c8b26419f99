#pragma once

#include "app/cli/api_client.h"

namespace corral::cli {

// Deploys the demo's two models, or brings back those of an earlier run, and says where to
// vote. It casts no vote.
void deploy_demo(const ApiClient& api);

}  // namespace corral::cli
