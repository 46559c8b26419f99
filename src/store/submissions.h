// Submissions, their logs, and the runs of their stages.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "domain/submission.h"

namespace corral::store {

class Sql;

// Gives the submission the next id for `name`: a repo, or a folder's last name.
void insert_submission(Sql& sql, Submission& submission, const std::string& name);

// Writes the fields that can change, but for the thumbs.
void update_submission(Sql& sql, const Submission& submission);
// For the little in the spec that the pipeline settles, and for a release.
void update_spec(Sql& sql, const Submission& submission);

// No other kind is ever deleted. Nothing but its log may refer to one.
void delete_imported_model(Sql& sql, const std::string& id);

std::optional<Submission> find_submission(Sql& sql, const std::string& id);
// Throws kNotFound.
Submission get_submission(Sql& sql, const std::string& id);

// Each list is oldest first.
// The `limit` whose ids follow that one, for reading them all in short transactions.
std::vector<Submission> submissions_after(Sql& sql, const std::string& id, std::int64_t limit);
std::vector<Submission> serving_submissions(Sql& sql);
// Those that were retired only to free memory.
std::vector<Submission> unloaded_submissions(Sql& sql);
std::vector<Submission> submissions_due_for_teardown(Sql& sql, std::int64_t now);
// Those that hold files or a worker, or are owed work.
std::vector<Submission> unfinished_submissions(Sql& sql);
// Those that are serving or pending, and the judge.
Occupants read_occupants(Sql& sql);

// The artifact of the judge, and of every submission and reward model, whatever its status.
std::set<std::string> named_artifacts(Sql& sql);

// A status that none has is absent.
std::map<Status, std::int64_t> count_submissions(Sql& sql);
// Those of one developer's that hold memory or disk, or are about to.
std::int64_t count_live_submissions(Sql& sql, const std::string& owner);

// Returns the entry's number, from 1.
std::int64_t append_log(Sql& sql, const std::string& id, const std::string& entry,
                        const std::string& level = "INFO");
std::vector<LogEntry> read_log(Sql& sql, const std::string& id, std::int64_t skip = 0);

// `position` is the stage's place in the order. The runs from there on are dropped, since they
// were of an earlier attempt.
void save_stage_run(Sql& sql, const std::string& id, std::int64_t position, const StageRun& run);
void delete_stage_runs(Sql& sql, const std::string& id);
std::vector<StageRun> read_stage_runs(Sql& sql, const std::string& id);

}  // namespace corral::store
