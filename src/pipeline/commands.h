// What people can ask of a submission. A command records the wish; the reconciler acts on it.
#pragma once

#include <string>

#include "domain/submission.h"

namespace corral::store {
class Sql;
}

namespace corral::pipeline {

enum class Command { kDeactivate, kRedeploy, kProtect, kUnprotect, kTeardown };

// Returns the submission as it then is. Asking for what already holds changes and logs nothing.
// Throws kForbidden if `principal` may not ask it, and kConflict if the status does not allow it.
Submission apply_command(store::Sql& sql, const std::string& id, Command command,
                         const Principal& principal);

}  // namespace corral::pipeline

template <>
struct corral::Names<corral::pipeline::Command> {
  static constexpr std::array kAll{"deactivate", "redeploy", "protect", "unprotect", "teardown"};
};
