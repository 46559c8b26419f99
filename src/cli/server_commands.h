#pragma once

#include <vector>

#include "cli/command.h"

namespace corral::cli {

// serve, demo, and the hidden job.
std::vector<Command> server_commands();

}  // namespace corral::cli
