#include "arena/battles/competitions.h"

#include <set>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "store/competitions.h"
#include "store/submissions.h"

namespace corral::arena {
namespace {

void check_may_change_enrollment(const Competition& competition, const Submission& submission,
                                 const Principal& principal) {
  if (!submission.is_managed_by(principal)) {
    throw forbidden("Only its developer or an admin can enroll or withdraw " + submission.id + ".");
  }
  const std::int64_t now = now_ms();
  if (principal.is_admin() || competition.accepts_enrollment_at(now)) return;
  if (now < competition.submitting.from_ms) {
    throw conflict(concat("Enrollment in ", competition.id, " opens at ",
                          iso_time(competition.submitting.from_ms), "."));
  }
  throw conflict("Enrollment in " + competition.id + " has closed; only an admin can change it.");
}

void enroll(store::Sql& sql, const Competition& competition, const std::string& submission_id,
            const Principal& principal) {
  const Submission submission = known_to(principal, store::get_submission(sql, submission_id));
  check_may_change_enrollment(competition, submission, principal);
  if (competition.has_enrolled(submission_id)) return;
  refuse_if_imported(submission);
  if (submission.lifecycle.status == Status::kFailed || submission.is_classifier()) {
    throw conflict(concat(submission_id,
                          submission.is_classifier() ? " is a classifier" : " has failed",
                          ", so it cannot battle."));
  }
  store::set_enrolled(sql, competition.id, submission_id, true);
  store::append_log(
      sql, submission_id,
      concat("Enrolled in the competition ", competition.id, " by ", principal.name, "."));
}

void withdraw(store::Sql& sql, const Competition& competition, const std::string& submission_id,
              const Principal& principal) {
  check_may_change_enrollment(
      competition, known_to(principal, store::get_submission(sql, submission_id)), principal);
  if (!competition.has_enrolled(submission_id)) return;
  store::set_enrolled(sql, competition.id, submission_id, false);
  store::append_log(
      sql, submission_id,
      concat("Withdrawn from the competition ", competition.id, " by ", principal.name, "."));
}

// Makes the stored competition's enrollment that of `wanted`.
void match_enrollment(store::Sql& sql, const Competition& wanted, const Principal& admin) {
  const Competition stored = store::get_competition(sql, wanted.id);
  for (const std::string& id : stored.enrolled) {
    if (!wanted.has_enrolled(id)) withdraw(sql, stored, id, admin);
  }
  for (const std::string& id : std::set(wanted.enrolled.begin(), wanted.enrolled.end())) {
    enroll(sql, stored, id, admin);
  }
}

}  // namespace

net::Task<> set_enrolled(store::Database& database, std::string competition_id,
                         std::string submission_id, bool is_enrolled, Principal principal) {
  co_await database.write([&](store::Sql& sql) {
    (is_enrolled ? enroll : withdraw)(sql, store::get_competition(sql, competition_id),
                                      submission_id, principal);
  });
}

net::Task<> create_competition(store::Database& database, Competition competition,
                               Principal admin) {
  competition.created_ms = now_ms();
  co_await database.write([&](store::Sql& sql) {
    store::insert_competition(sql, competition);
    match_enrollment(sql, competition, admin);
  });
}

net::Task<> replace_competition(store::Database& database, Competition competition,
                                bool replaces_enrollment, Principal admin) {
  co_await database.write([&](store::Sql& sql) {
    store::update_competition(sql, competition);
    if (replaces_enrollment) match_enrollment(sql, competition, admin);
  });
}

net::Task<> remove_competition(store::Database& database, std::string id) {
  co_await database.write([&](store::Sql& sql) { store::delete_competition(sql, id); });
}

}  // namespace corral::arena
