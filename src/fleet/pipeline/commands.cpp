#include "fleet/pipeline/commands.h"

#include "base/text.h"
#include "fleet/pipeline/allowance.h"
#include "fleet/pipeline/lifecycle.h"
#include "fleet/pipeline/source_check.h"
#include "store/evaluations.h"
#include "store/events.h"
#include "store/experiments.h"
#include "store/failures.h"
#include "store/promotions.h"
#include "store/submissions.h"

namespace corral::pipeline {
namespace {

bool is_promoted(store::Sql& sql, const std::string& id) {
  const auto promotion = store::last_promotion(sql);
  return promotion && promotion->submission_id == id;
}

// Who may ask for something: any who manages the submission, or only an admin, either always or
// while it is protected.
enum class Right { kManager, kAdminIfProtected, kAdmin };

Right right_to(Command command) {
  if (command == Command::kProtect || command == Command::kUnprotect) return Right::kAdmin;
  if (command == Command::kRedeploy || command == Command::kRelease) return Right::kManager;
  return Right::kAdminIfProtected;
}

Submission open_to(store::Sql& sql, const std::string& id, const Principal& principal, Right right,
                   const std::string& verb) {
  Submission submission = known_to(principal, store::get_submission(sql, id));
  if (!submission.is_managed_by(principal)) {
    throw forbidden("Only its developer or an admin can change " + submission.id + ".");
  }
  refuse_if_imported(submission);
  if (principal.is_admin()) return submission;
  if (right == Right::kAdmin) throw forbidden("Only an admin can " + verb + " a submission.");
  if (right == Right::kAdminIfProtected && submission.lifecycle.is_protected) {
    throw forbidden(submission.id + " is protected; ask an admin to unprotect it first.");
  }
  return submission;
}

void set_protection(store::Sql& sql, Submission& submission, bool wanted,
                    const std::string& reason) {
  const bool was_protected = std::exchange(submission.lifecycle.is_protected, wanted);
  store::update_submission(sql, submission);
  if (!submission.is_serving()) {
    if (wanted) supersede(sql, submission, Status::kPending, reason);
  } else if (wanted != was_protected) {
    change_status(sql, submission, Status::kDeployed, reason);
  }
}

void make_champion(store::Sql& sql, Submission& submission, const Principal& principal,
                   const FindGrounds& grounds) {
  if (is_promoted(sql, submission.id)) return;
  const std::string reason = principal.name + " asked to promote it";
  check_can_answer_users(submission);
  store::push_promotion(
      sql, {submission.id, submission.lifecycle.is_protected, principal.name, grounds(sql)});
  set_protection(sql, submission, true, reason);
  store::append_log(sql, submission.id, "It is now the champion.");
  store::append_event_about(sql, "champion.promoted", submission,
                            submission.id + " is now the champion: " + reason,
                            {{"reason", reason}});
}

void release(store::Sql& sql, Submission& submission, const std::string& reason) {
  if (!std::exchange(submission.spec.is_staged, false)) return;
  check_members_are_released(submission);
  store::update_spec(sql, submission);
  store::append_log(sql, submission.id, "It is no longer staged: " + reason + ".");
}

void check_can_evaluate(const Submission& submission) {
  if (submission.is_classifier()) throw conflict("A classifier writes no replies to evaluate.");
  if (!submission.is_serving() && !submission.lifecycle.is_deploying()) {
    throw conflict(submission.id + " is " + name_of(submission.lifecycle.status) +
                   "; redeploy it first.");
  }
}

void evaluate_again(store::Sql& sql, Submission& submission, const EvaluationRequest& request,
                    const Principal& principal) {
  if (submission.is_serving()) ++submission.lifecycle.epoch;
  reset_evaluation(submission, request);
  if (request.covers(EvaluationPart::kSafety)) store::delete_safety_samples(sql, submission.id);
  store::update_submission(sql, submission);
  store::append_log(sql, submission.id,
                    (request.only ? "Its " + name_of(*request.only) : "It") +
                        " will be measured afresh: " + principal.name + " asked to evaluate it.");
}

Submission permitted_target(store::Sql& sql, const std::string& id, Command command,
                            const Principal& principal) {
  Submission submission = open_to(sql, id, principal, right_to(command), name_of(command));
  const bool demotes = command == Command::kDeactivate || command == Command::kTeardown ||
                       command == Command::kUnprotect;
  if (demotes && is_promoted(sql, id)) {
    throw conflict(id + " is the champion; promote another, or roll the promotion back, first.");
  }
  if (demotes && command != Command::kUnprotect &&
      store::submissions_in_experiment(sql).contains(id)) {
    throw conflict(id + " is in the running experiment; stop that first.");
  }
  return submission;
}

Submission apply_command(store::Sql& sql, const std::string& id, Command command,
                         const Principal& principal) {
  Submission submission = permitted_target(sql, id, command, principal);
  const std::string reason = principal.name + " asked to " + name_of(command) + " it";
  // What a person has stopped does not come back by itself.
  if (command == Command::kDeactivate || command == Command::kTeardown) {
    submission.lifecycle.retired_for.reset();
    store::update_submission(sql, submission);
  }
  switch (command) {
    case Command::kDeactivate:
      supersede(sql, submission, Status::kInactive, reason);
      break;
    case Command::kTeardown:
      supersede(sql, submission, Status::kTorndown, reason);
      break;
    case Command::kRedeploy:
      if (submission.is_serving()) break;
      if (submission.lifecycle.status != Status::kPending) store::forget_failures(sql, id);
      supersede(sql, submission, Status::kPending, reason);
      break;
    case Command::kRelease:
      release(sql, submission, reason);
      break;
    case Command::kProtect:
    case Command::kUnprotect:
      set_protection(sql, submission, command == Command::kProtect, reason);
      break;
  }
  return submission;
}

std::string undo_promotion(store::Sql& sql, const Principal& principal,
                           const std::string& expected_id) {
  const auto undone = store::last_promotion(sql);
  if (!undone) throw conflict("There is no promotion to roll back.");
  if (!expected_id.empty() && expected_id != undone->submission_id) {
    throw conflict("The last promotion was of " + undone->submission_id + ", not " + expected_id +
                   ".");
  }
  store::pop_promotion(sql);
  const std::string reason = principal.name + " rolled a promotion back";
  Submission former = store::get_submission(sql, undone->submission_id);
  set_protection(sql, former, undone->was_protected, reason);
  store::append_log(sql, former.id, "Its promotion is undone.");
  store::append_event_about(sql, "champion.rolled_back", former,
                            "The promotion of " + former.id + " is undone: " + reason,
                            {{"reason", reason}});
  if (const auto restored = store::last_promotion(sql)) {
    Submission champion = store::get_submission(sql, restored->submission_id);
    set_protection(sql, champion, true, reason);
    store::append_log(sql, champion.id, "It is the champion again.");
  }
  return former.id;
}

net::Task<Submission> tear_down_unless_last_copy(Commands& commands, std::string id,
                                                 Principal principal) {
  const auto target = [&](store::Sql& sql) {
    return permitted_target(sql, id, Command::kTeardown, principal);
  };
  SourceCheck check;
  const auto tear_down = [&](store::Sql& sql) -> std::optional<Submission> {
    const std::optional<Risk> risk = check.risk_to(sql, target(sql));
    if (!risk) return apply_command(sql, id, Command::kTeardown, principal);
    if (risk->kind == Risk::Kind::kNotChecked) return std::nullopt;
    throw conflict(concat(risk->sentence, " To delete the files anyway, run `corral teardown ", id,
                          " --force`, or send force=true."));
  };
  while (true) {
    const Submission submission = co_await commands.database.read(target);
    check = co_await check_sources(commands.tools, commands.database, submission);
    const std::optional<Submission> changed = co_await commands.database.write(tear_down);
    if (changed) co_return *changed;
  }
}

}  // namespace

net::Task<Submission> Commands::apply(std::string id, Command command, Principal principal,
                                      bool is_forced) {
  Submission changed;
  if (command == Command::kTeardown && !is_forced) {
    changed = co_await tear_down_unless_last_copy(*this, id, principal);
  } else {
    changed = co_await database.write([&](store::Sql& sql) {
      Submission asked = apply_command(sql, id, command, principal);
      if (command == Command::kRedeploy) check_live_submissions(sql, principal, settings);
      return asked;
    });
  }
  reconciler.wake();
  if (changed.lifecycle.phase == Phase::kCleaningUp) co_await reconciler.catch_up();
  co_return changed;
}

net::Task<Commands::Evaluating> Commands::evaluate(std::string id, Principal principal,
                                                   EvaluationRequest request, Evaluators evaluators,
                                                   bool is_dry_run) {
  const auto ask = [&](store::Sql& sql) {
    Submission submission = open_to(sql, id, principal, Right::kManager, "evaluate");
    check_can_evaluate(submission);
    const EndpointRequests cost = evaluators.cost_of(submission, request);
    if (!is_dry_run) evaluate_again(sql, submission, request, principal);
    return Evaluating{std::move(submission), cost};
  };
  if (is_dry_run) co_return co_await database.read(ask);
  const Evaluating evaluating = co_await database.write(ask);
  reconciler.wake();
  co_return evaluating;
}

net::Task<Commands::Promoted> Commands::promote(std::string id, Principal principal,
                                                FindGrounds grounds) {
  const Promoted promoted = co_await database.write([&](store::Sql& sql) {
    Submission submission = open_to(sql, id, principal, Right::kAdmin, "promote");
    make_champion(sql, submission, principal, grounds);
    return Promoted{std::move(submission), store::last_promotion(sql).value()};
  });
  reconciler.wake();
  co_return promoted;
}

net::Task<std::string> Commands::roll_back_promotion(Principal principal, std::string expected_id,
                                                     std::function<void(store::Sql&)> then) {
  const std::string undone = co_await database.write([&](store::Sql& sql) {
    std::string id = undo_promotion(sql, principal, expected_id);
    then(sql);
    return id;
  });
  reconciler.wake();
  co_return undone;
}

}  // namespace corral::pipeline
