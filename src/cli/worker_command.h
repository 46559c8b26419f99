#pragma once

#include "cli/command.h"

namespace corral::cli {

Command worker_command();

}  // namespace corral::cli
