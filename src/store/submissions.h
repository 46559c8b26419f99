// Submissions and their logs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "domain/submission.h"

namespace corral::store {

class Sql;

// Gives the submission the next id for `name`: a repo, or a folder's last name.
void insert_submission(Sql& sql, Submission& submission, const std::string& name);

// Writes the fields that can change, but for the thumbs.
void update_submission(Sql& sql, const Submission& submission);

// Changes the status, saves the submission and logs the reason. An illegal change is a kConflict.
void change_status(Sql& sql, Submission& submission, Status status, const std::string& reason);

// Changes to pending, inactive or torndown, in place of whatever work was in progress. Does nothing
// if it has that status.
void supersede(Sql& sql, Submission& submission, Status status, const std::string& reason);

std::optional<Submission> find_submission(Sql& sql, const std::string& id);
// Throws kNotFound.
Submission get_submission(Sql& sql, const std::string& id);

// The same, but to a developer another's private model is as unknown as any, since an id spells out
// its repo.
Submission get_submission_for(Sql& sql, const std::string& id, const Principal& asker);

// Each list is oldest first.
// The `limit` whose ids follow that one, for reading them all in short transactions.
std::vector<Submission> submissions_after(Sql& sql, const std::string& id, std::int64_t limit);
std::vector<Submission> serving_submissions(Sql& sql);
// Serving or pending.
std::vector<Submission> active_submissions(Sql& sql);
std::vector<Submission> submissions_due_for_teardown(Sql& sql, std::int64_t now);
// Those that hold files or a worker, or are owed work.
std::vector<Submission> unfinished_submissions(Sql& sql);

void append_log(Sql& sql, const std::string& id, const std::string& entry,
                const std::string& level = "INFO");
std::vector<LogEntry> read_log(Sql& sql, const std::string& id, std::int64_t skip = 0);

}  // namespace corral::store
