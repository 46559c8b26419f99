#include "pipeline/commands.h"

#include "base/error.h"
#include "store/submissions.h"

namespace corral::pipeline {
namespace {

void check_right(const Submission& submission, Command command, const Principal& principal) {
  if (!submission.is_managed_by(principal)) {
    throw forbidden("Only its developer or an admin can change " + submission.id + ".");
  }
  if (principal.is_admin()) return;
  if (command == Command::kProtect || command == Command::kUnprotect) {
    throw forbidden("Only an admin can " + name_of(command) + " a submission.");
  }
  if (submission.status == Status::kProtected && command != Command::kRedeploy) {
    throw forbidden(submission.id + " is protected; ask an admin to unprotect it first.");
  }
}

// Supersedes whatever work was in progress.
void start_over(store::Sql& sql, Submission& submission, Status status, const std::string& reason) {
  if (submission.status == status) return;
  ++submission.epoch;
  submission.stage = status == Status::kPending ? Stage::kFetch : Stage::kCleanUp;
  if (status != Status::kPending) submission.protect_when_deployed = false;
  store::change_status(sql, submission, status, reason);
}

void set_protection(store::Sql& sql, Submission& submission, bool wanted,
                    const std::string& reason) {
  const Status status = wanted ? Status::kProtected : Status::kDeployed;
  if (submission.status == status) return;
  if (is_serving(submission.status)) return store::change_status(sql, submission, status, reason);
  submission.protect_when_deployed = wanted;
  store::update_submission(sql, submission);
  if (wanted) start_over(sql, submission, Status::kPending, reason);
}

}  // namespace

Submission apply_command(store::Sql& sql, const std::string& id, Command command,
                         const Principal& principal) {
  Submission submission = store::get_submission(sql, id);
  check_right(submission, command, principal);
  const std::string reason = principal.name + " asked to " + name_of(command) + " it";
  switch (command) {
    case Command::kDeactivate:
      start_over(sql, submission, Status::kInactive, reason);
      break;
    case Command::kTeardown:
      start_over(sql, submission, Status::kTorndown, reason);
      break;
    case Command::kRedeploy:
      if (!is_serving(submission.status)) start_over(sql, submission, Status::kPending, reason);
      break;
    case Command::kProtect:
    case Command::kUnprotect:
      set_protection(sql, submission, command == Command::kProtect, reason);
      break;
  }
  return submission;
}

}  // namespace corral::pipeline
