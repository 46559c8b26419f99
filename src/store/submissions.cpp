#include "store/submissions.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "domain/id.h"
#include "store/sql.h"
#include "store/votes.h"

namespace corral::store {
namespace {

std::vector<Submission> select_submissions(Sql& sql, const std::string& condition,
                                           const std::vector<Value>& values = {}) {
  const std::string statement =
      "SELECT id, owner, is_internal, created_ms, spec, sealed_secrets, source, model, artifact_id,"
      " status, status_reason, protect_when_deployed, stage, epoch, status_ms,"
      " deployed_after_vote, teardown_due_ms, reward, why_no_reward, evaluation, thumbs_up,"
      " thumbs_down FROM submissions WHERE " +
      condition + " ORDER BY created_ms, version";
  std::vector<Submission> submissions;
  for (const Row& row : sql.query(statement, values)) {
    submissions.push_back({.id = row.text(0),
                           .owner = row.text(1),
                           .is_internal = row.integer(2) != 0,
                           .created_ms = row.integer(3),
                           .spec = parse_json(row.text(4), "A stored spec"),
                           .sealed_secrets = row.text(5),
                           .source = parse_json(row.text(6), "A stored source"),
                           .model = parse_json(row.text(7), "A stored model"),
                           .artifact_id = row.text(8),
                           .why_no_reward = row.text(18),
                           .status = named<Status>(row.text(9)).value(),
                           .status_reason = row.text(10),
                           .status_ms = row.integer(14),
                           .deployed_after_vote = row.integer(15),
                           .teardown_due_ms = row.integer(16),
                           .protect_when_deployed = row.integer(11) != 0,
                           .stage = named<Stage>(row.text(12)).value(),
                           .epoch = row.integer(13),
                           .evaluation = parse_json(row.text(19), "A stored evaluation"),
                           .thumbs_up = row.integer(20),
                           .thumbs_down = row.integer(21)});
    Submission& added = submissions.back();
    if (!row.text(17).empty())
      added.reward = parse_json(row.text(17), "A stored reward model").get<Critic>();
    for (const std::string& id : added.spec.members)
      added.members.push_back(get_submission(sql, id));
  }
  return submissions;
}

}  // namespace

void insert_submission(Sql& sql, Submission& submission, const std::string& name) {
  const std::string slug = slug_of(name);
  std::int64_t version =
      sql.query("SELECT MAX(version) FROM submissions WHERE slug = ?", {slug})[0].integer(0);
  // Two long names can be cut to one id.
  do {
    submission.id = submission_id(name, static_cast<int>(++version));
  } while (find_submission(sql, submission.id));
  sql.query(
      "INSERT INTO submissions"
      " VALUES (?, ?, ?, ?, ?, ?, ?, ?, '', '', '', '', '', 0, '', 0, 0, 0, 0, '', '', '', 0, 0)",
      {submission.id, slug, version, submission.owner, std::int64_t{submission.is_internal},
       submission.created_ms, dump_json(submission.spec), submission.sealed_secrets});
  submission.deployed_after_vote = last_vote_sequence(sql);
  update_submission(sql, submission);
}

void update_submission(Sql& sql, const Submission& submission) {
  sql.query(
      "UPDATE submissions SET source = ?, model = ?, artifact_id = ?, status = ?,"
      " status_reason = ?, protect_when_deployed = ?, stage = ?, epoch = ?, status_ms = ?,"
      " deployed_after_vote = ?, teardown_due_ms = ?, reward = ?, why_no_reward = ?,"
      " evaluation = ? WHERE id = ?",
      {dump_json(submission.source), dump_json(submission.model), submission.artifact_id,
       name_of(submission.status), submission.status_reason,
       std::int64_t{submission.protect_when_deployed}, name_of(submission.stage), submission.epoch,
       submission.status_ms, submission.deployed_after_vote, submission.teardown_due_ms,
       submission.reward ? dump_json(*submission.reward) : std::string(), submission.why_no_reward,
       dump_json(submission.evaluation), submission.id});
}

void change_status(Sql& sql, Submission& submission, Status status, const std::string& reason) {
  if (!can_change(submission.status, status)) {
    throw conflict(concat(submission.id, " is ", name_of(submission.status),
                          ", so it cannot become ", name_of(status), "."));
  }
  submission.status = status;
  submission.status_ms = now_ms();
  submission.teardown_due_ms = 0;
  submission.status_reason = reason;
  update_submission(sql, submission);
  append_log(sql, submission.id,
             concat(submission.id, " status is now ", name_of(status), ": ", reason),
             status == Status::kFailed ? "ERROR" : "INFO");
}

void supersede(Sql& sql, Submission& submission, Status status, const std::string& reason) {
  if (submission.status == status) return;
  ++submission.epoch;
  submission.stage = status == Status::kPending ? Stage::kFetch : Stage::kCleanUp;
  // One that was serving only has its artifact made again, and keeps the battles that it has had.
  if (status == Status::kPending && !is_serving(submission.status))
    submission.deployed_after_vote = last_vote_sequence(sql);
  if (status != Status::kPending) submission.protect_when_deployed = false;
  change_status(sql, submission, status, reason);
}

std::optional<Submission> find_submission(Sql& sql, const std::string& id) {
  std::vector<Submission> found = select_submissions(sql, "id = ?", {id});
  if (found.empty()) return std::nullopt;
  return std::move(found.front());
}

Submission get_submission(Sql& sql, const std::string& id) {
  auto submission = find_submission(sql, id);
  if (!submission) throw not_found("There is no submission " + id + ".");
  return *std::move(submission);
}

Submission get_submission_for(Sql& sql, const std::string& id, const Principal& asker) {
  Submission submission = get_submission(sql, id);
  if (submission.has_private_name() && asker.role == Role::kDeveloper &&
      !submission.is_managed_by(asker)) {
    throw not_found("There is no submission " + id + ".");
  }
  return submission;
}

std::vector<Submission> submissions_after(Sql& sql, const std::string& id, std::int64_t limit) {
  return select_submissions(
      sql, "id IN (SELECT id FROM submissions WHERE id > ? ORDER BY id LIMIT ?)", {id, limit});
}

std::vector<Submission> serving_submissions(Sql& sql) {
  return select_submissions(sql, "status IN ('deployed', 'protected')");
}

std::vector<Submission> active_submissions(Sql& sql) {
  return select_submissions(sql, "status IN ('pending', 'deployed', 'protected')");
}

std::vector<Submission> submissions_due_for_teardown(Sql& sql, std::int64_t now) {
  return select_submissions(sql, "status = 'inactive' AND teardown_due_ms BETWEEN 1 AND ?", {now});
}

std::vector<Submission> unfinished_submissions(Sql& sql) {
  return select_submissions(sql, "status NOT IN ('failed', 'torndown') OR stage <> 'none'");
}

void append_log(Sql& sql, const std::string& id, const std::string& entry,
                const std::string& level) {
  sql.query(
      "INSERT INTO submission_logs SELECT ?, COALESCE(MAX(sequence), 0) + 1, ?, ?, ?"
      " FROM submission_logs WHERE submission_id = ?",
      {id, now_ms(), level, printable_line(entry), id});
}

std::vector<LogEntry> read_log(Sql& sql, const std::string& id, std::int64_t skip) {
  std::vector<LogEntry> log;
  for (const Row& row : sql.query("SELECT time_ms, level, entry FROM submission_logs"
                                  " WHERE submission_id = ? AND sequence > ? ORDER BY sequence",
                                  {id, skip})) {
    log.push_back({row.integer(0), row.text(1), row.text(2)});
  }
  return log;
}

}  // namespace corral::store
