#include "fleet/pipeline/lifecycle.h"

#include "base/clock.h"
#include "base/text.h"
#include "fleet/pipeline/holdings.h"
#include "store/events.h"
#include "store/promotions.h"
#include "store/submissions.h"
#include "store/votes.h"

namespace corral::pipeline {
namespace {

void announce_status(store::Sql& sql, const Submission& submission) {
  const Lifecycle& life = submission.lifecycle;
  Json fields{{"reason", life.reason}};
  const auto announce = [&](const char* type, const char* what) {
    store::append_event_about(sql, type, submission,
                              concat(submission.id, " ", what, ": ", life.reason), fields);
  };
  if (submission.is_serving()) return announce("submission.deployed", "is deployed");
  if (life.status == Status::kFailed) return announce("submission.failed", "has failed");
  if (life.status == Status::kTorndown) return announce("submission.torn_down", "is torn down");
  if (life.status != Status::kInactive) return;
  fields["cause"] = life.retired_for ? name_of(*life.retired_for) : "other";
  announce("submission.retired", "is retired");
}

void announce_if_promoted(store::Sql& sql, const Submission& leaving, const std::string& reason) {
  const auto promotion = store::last_promotion(sql);
  if (!promotion || promotion->submission_id != leaving.id) return;
  store::append_event_about(sql, "champion.away", leaving,
                            concat("Another model answers for the promoted ", leaving.id,
                                   " until it is deployed again: ", reason),
                            {{"reason", reason}});
}

}  // namespace

void change_status(store::Sql& sql, Submission& submission, Status status,
                   const std::string& reason) {
  Lifecycle& life = submission.lifecycle;
  if (status == Status::kDeployed && life.is_protected) status = Status::kProtected;
  if (!can_change(life.status, status)) {
    throw conflict(concat(submission.id, " is ", name_of(life.status), ", so it cannot become ",
                          name_of(status), "."));
  }
  const std::int64_t entry = store::append_log(
      sql, submission.id, concat(submission.id, " status is now ", name_of(status), ": ", reason),
      status == Status::kFailed ? "ERROR" : "INFO");
  if (status == Status::kPending) {
    // One that was serving only has its artifact made again, and keeps the battles that it has had.
    if (!submission.is_serving()) life.deployed_after_vote = store::last_vote_sequence(sql);
    life.deployed_after_log = entry;
    life.retired_for.reset();
    store::delete_stage_runs(sql, submission.id);
  } else if (!is_serving(status)) {
    life.is_protected = false;
  }
  const bool has_files =
      submission.is_serving() || life.status == Status::kInactive || life.teardown_due_ms != 0;
  if (status != Status::kFailed)
    life.teardown_due_ms = status == Status::kPending && has_files ? kNeverDue : 0;
  const bool only_protection_changes = submission.is_serving() && is_serving(status);
  if (submission.is_serving() && !only_protection_changes)
    announce_if_promoted(sql, submission, reason);
  life.status = status;
  life.reason = reason;
  life.changed_ms = now_ms();
  store::update_submission(sql, submission);
  if (!only_protection_changes) announce_status(sql, submission);
}

void supersede(store::Sql& sql, Submission& submission, Status status, const std::string& reason) {
  Lifecycle& life = submission.lifecycle;
  if (life.status == status) return;
  ++life.epoch;
  life.phase = status == Status::kPending ? Phase::kPreparing : Phase::kCleaningUp;
  life.stage.clear();
  change_status(sql, submission, status, reason);
}

void bring_back(store::Sql& sql, Submission submission, const std::string& reason) {
  const std::int64_t after_vote = submission.lifecycle.deployed_after_vote;
  supersede(sql, submission, Status::kPending, reason);
  submission.lifecycle.deployed_after_vote = after_vote;
  store::update_submission(sql, submission);
}

void check_members_are_released(const Submission& blend) {
  for (const Submission& member : blend.members()) {
    if (!member.spec.is_staged) continue;
    throw conflict(member.id + " is staged, so a blend of it must be staged until it is released.");
  }
}

}  // namespace corral::pipeline
