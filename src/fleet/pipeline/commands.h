// What people can ask of a submission. A command stores the desired state, and the reconciler
// brings it about.
#pragma once

#include <functional>
#include <string>

#include "fleet/pipeline/evaluation_request.h"
#include "fleet/pipeline/reconciler.h"
#include "store/promotions.h"

namespace corral::pipeline {

enum class Command { kDeactivate, kRedeploy, kTeardown, kRelease, kProtect, kUnprotect };

// Called in the transaction that would promote. It may throw to refuse.
using FindGrounds = std::function<store::PromotionGrounds(store::Sql&)>;

struct Commands {
  const Settings& settings;
  store::Database& database;
  Reconciler& reconciler;
  StageTools tools;

  // Returns the submission as the command left it, once what it no longer needs has been released.
  // Asking for what already holds changes and logs nothing. Throws kForbidden if `principal` may
  // not ask it, and kConflict if the status does not allow it. Unless it is forced, a teardown is
  // also a kConflict if it would delete files that are not known to be available at their source.
  net::Task<Submission> apply(std::string id, Command command, Principal principal,
                              bool is_forced = false);

  struct Evaluating {
    Submission submission;
    EndpointRequests most_requests;
  };
  // Has it measured afresh, and says what that may cost. A dry run refuses what a real one would,
  // and changes nothing.
  net::Task<Evaluating> evaluate(std::string id, Principal principal, EvaluationRequest request,
                                 Evaluators evaluators, bool is_dry_run);

  struct Promoted {
    Submission submission;
    store::Promotion promotion;  // the earlier one, if it was the promoted champion already
  };
  // Makes it the champion, protects it, and stores the grounds. It is for admins.
  net::Task<Promoted> promote(std::string id, Principal principal, FindGrounds grounds);

  // Undoes the last promotion, and its protection. The champion before is redeployed if need be.
  // Returns the id of the one demoted, which must be `expected_id` unless that is empty.
  // `then` runs in the same transaction.
  net::Task<std::string> roll_back_promotion(Principal principal, std::string expected_id,
                                             std::function<void(store::Sql&)> then);
};

}  // namespace corral::pipeline

template <>
struct corral::Names<corral::pipeline::Command> {
  static constexpr std::array kAll{"deactivate", "redeploy", "teardown",
                                   "release",    "protect",  "unprotect"};
};
