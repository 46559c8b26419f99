#include "store/submissions.h"

#include "base/clock.h"
#include "base/text.h"
#include "domain/format.h"
#include "domain/id.h"
#include "store/evaluations.h"
#include "store/sql.h"

namespace corral::store {
namespace {

// The column `spec` holds what was asked for, whatever the kind of model.
Json stored_spec(const Submission& submission) {
  const Spec& spec = submission.spec;
  const Endpoint endpoint = submission.remote() ? submission.remote()->endpoint : Endpoint{};
  Json members = Json::array();
  for (const Submission& member : submission.members()) members.push_back(member.id);
  return {{"model_repo", spec.model_repo},
          {"model_name", spec.model_name},
          {"generation_params", spec.params},
          {"formatter", stored_format_json(spec.formatter)},
          {"defaulted_params", spec.params.defaulted},
          {"reward_repo", spec.reward_repo},
          {"best_of_needs_reward", spec.best_of_needs_reward},
          {"staged", spec.is_staged},
          {"price", spec.price},
          {"platform", submission.platform()},
          {"quantization", submission.weights() ? submission.weights()->quantization : ""},
          {"endpoint_url", endpoint.url},
          {"endpoint_model", endpoint.model},
          {"endpoint_api", endpoint.api},
          {"extra_body", endpoint.extra_body},
          {"starts_in_thought", endpoint.starts_in_thought},
          {"submissions", members}};
}

// Format 1 has none of the fields that are read with a default.
Spec spec_from(const Json& stored) {
  Spec spec{stored.at("model_repo"),        stored.at("model_name"),
            stored.at("generation_params"), stored_format(stored.at("formatter")),
            stored.at("reward_repo"),       stored.value("best_of_needs_reward", false)};
  spec.is_staged = stored.value("staged", false);
  member(stored, "price").get_to(spec.price);
  for (const Json& name : member(stored, "defaulted_params")) spec.params.defaulted.insert(name);
  return spec;
}

decltype(Submission::model) stored_model(Sql& sql, const Json& spec, Weights files) {
  if (files.platform == kBlend) {
    Blend blend;
    for (const Json& id : spec.at("submissions")) blend.members.push_back(get_submission(sql, id));
    return blend;
  }
  if (files.platform == kImported) return Imported{};
  if (files.platform != kRemote) return files;
  Remote remote{{spec.at("endpoint_url"), spec.at("endpoint_model"), spec.at("endpoint_api"),
                 spec.value("extra_body", Json::object()), spec.value("starts_in_thought", false)}};
  if (!files.source.files.empty()) {
    remote.tokenizer = {.source = files.source, .artifact_id = files.artifact_id};
  }
  return remote;
}

std::vector<Submission> select_submissions(Sql& sql, const std::string& condition,
                                           const std::vector<Value>& values = {}) {
  const std::string statement =
      "SELECT id, owner, is_internal, created_ms, spec, sealed_secrets, source, model, artifact_id,"
      " reward, why_no_reward, status, status_reason, status_ms, phase, stage, epoch, is_protected,"
      " deployed_after_vote, deployed_after_log, teardown_due_ms, evaluation, thumbs_up,"
      " thumbs_down, failures, failed_voters, retired_for, answered FROM submissions WHERE " +
      condition + " ORDER BY created_ms, version";
  std::vector<Submission> submissions;
  for (const Row& row : sql.query(statement, values)) {
    const auto json = [&](int column) { return parse_json(row.text(column), "A stored value"); };
    const Json spec = json(4);
    submissions.push_back(
        {row.text(0), row.text(1), row.integer(2) != 0, row.integer(3), spec_from(spec),
         row.text(5),
         stored_model(
             sql, spec,
             {json(6), json(7), spec.at("quantization"), row.text(8), spec.at("platform")}),
         row.text(9).empty() ? std::nullopt : std::optional(json(9).get<ScoringModel>()),
         row.text(10),
         Lifecycle{named<Status>(row.text(11)).value(), row.text(12), row.integer(13),
                   named<Phase>(row.text(14)).value(), row.text(15), row.integer(16),
                   row.integer(17) != 0, row.integer(18), row.integer(19), row.integer(20),
                   named<RetirementCause>(row.text(26))},
         json(21), row.integer(22), row.integer(23), row.integer(24), row.integer(25),
         row.integer(27)});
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
      "INSERT INTO submissions VALUES"
      " (?, ?, ?, ?, ?, ?, ?, ?, '', '', '', '', '', 0, '', 0, 0, 0, 0, '', '', '', 0, 0, '', 0,"
      " 0, 0, 0, '')",
      {submission.id, slug, version, submission.owner, std::int64_t{submission.is_internal},
       submission.created_ms, dump_json(stored_spec(submission)), submission.sealed_secrets});
  update_submission(sql, submission);
}

void update_submission(Sql& sql, const Submission& submission) {
  const Weights files = submission.files() ? *submission.files() : Weights{};
  const Lifecycle& life = submission.lifecycle;
  sql.query(
      "UPDATE submissions SET source = ?, model = ?, artifact_id = ?, reward = ?,"
      " why_no_reward = ?, status = ?, status_reason = ?, status_ms = ?, phase = ?, stage = ?,"
      " epoch = ?, is_protected = ?, deployed_after_vote = ?, deployed_after_log = ?,"
      " teardown_due_ms = ?, evaluation = ?, retired_for = ? WHERE id = ?",
      {dump_json(files.source), dump_json(files.model), files.artifact_id,
       submission.reward ? dump_json(*submission.reward) : std::string(), submission.why_no_reward,
       name_of(life.status), life.reason, life.changed_ms, name_of(life.phase), life.stage,
       life.epoch, std::int64_t{life.is_protected}, life.deployed_after_vote,
       life.deployed_after_log, life.teardown_due_ms, dump_json(submission.evaluation),
       life.retired_for ? name_of(*life.retired_for) : std::string(), submission.id});
}

void update_spec(Sql& sql, const Submission& submission) {
  sql.query("UPDATE submissions SET spec = ? WHERE id = ?",
            {dump_json(stored_spec(submission)), submission.id});
}

void delete_imported_model(Sql& sql, const std::string& id) {
  sql.query("DELETE FROM submission_logs WHERE submission_id = ?", {id});
  sql.query("DELETE FROM submissions WHERE id = ?", {id});
}

std::optional<Submission> find_submission(Sql& sql, const std::string& id) {
  std::vector<Submission> found = select_submissions(sql, "id = ?", {id});
  if (found.empty()) return std::nullopt;
  return std::move(found.front());
}

Submission get_submission(Sql& sql, const std::string& id) {
  auto submission = find_submission(sql, id);
  if (!submission) throw no_such_submission(id);
  return *std::move(submission);
}

std::vector<Submission> submissions_after(Sql& sql, const std::string& id, std::int64_t limit) {
  return select_submissions(
      sql, "id IN (SELECT id FROM submissions WHERE id > ? ORDER BY id LIMIT ?)", {id, limit});
}

std::vector<Submission> serving_submissions(Sql& sql) {
  return select_submissions(sql, "status IN ('deployed', 'protected')");
}

std::vector<Submission> unloaded_submissions(Sql& sql) {
  return select_submissions(sql, "status = 'inactive' AND phase = 'idle' AND retired_for = ?",
                            {name_of(RetirementCause::kRoomNeeded)});
}

std::vector<Submission> submissions_due_for_teardown(Sql& sql, std::int64_t now) {
  return select_submissions(
      sql, "status IN ('inactive', 'failed') AND teardown_due_ms BETWEEN 1 AND ?", {now});
}

std::vector<Submission> unfinished_submissions(Sql& sql) {
  return select_submissions(
      sql, "status NOT IN ('failed', 'torndown') OR phase <> 'idle' OR teardown_due_ms <> 0");
}

std::set<std::string> named_artifacts(Sql& sql) {
  std::set<std::string> ids;
  for (const Row& row : sql.query("SELECT DISTINCT artifact_id, model FROM submissions")) {
    ids.insert(row.text(0));
    const ModelFacts facts = parse_json(row.text(1), "A stored value");
    if (!facts.base_artifact_id.empty()) ids.insert(facts.base_artifact_id);
  }
  for (const Row& row : sql.query("SELECT DISTINCT reward FROM submissions WHERE reward <> ''"))
    ids.insert(parse_json(row.text(0), "A stored value").at("artifact_id").get<std::string>());
  if (const auto judge = find_judge(sql)) ids.insert(judge->weights.artifact_id);
  return ids;
}

Occupants read_occupants(Sql& sql) {
  Occupants occupants{select_submissions(sql, "status IN ('pending', 'deployed', 'protected')")};
  if (const auto judge = find_judge(sql)) occupants.pinned.push_back(judge->weights);
  return occupants;
}

std::map<Status, std::int64_t> count_submissions(Sql& sql) {
  std::map<Status, std::int64_t> counts;
  for (const Row& row : sql.query("SELECT status, COUNT(*) FROM submissions GROUP BY status")) {
    counts[named<Status>(row.text(0)).value()] = row.integer(1);
  }
  return counts;
}

std::int64_t count_live_submissions(Sql& sql, const std::string& owner) {
  const char* statement =
      "SELECT COUNT(*) FROM submissions"
      " WHERE (status NOT IN ('failed', 'torndown') OR teardown_due_ms <> 0) AND owner = ?";
  return sql.query(statement, {owner})[0].integer(0);
}

std::int64_t append_log(Sql& sql, const std::string& id, const std::string& entry,
                        const std::string& level) {
  const char* statement =
      "INSERT INTO submission_logs SELECT ?, COALESCE(MAX(sequence), 0) + 1, ?, ?, ?"
      " FROM submission_logs WHERE submission_id = ? RETURNING sequence";
  return sql.query(statement, {id, now_ms(), level, printable_line(entry), id})[0].integer(0);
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

void save_stage_run(Sql& sql, const std::string& id, std::int64_t position, const StageRun& run) {
  sql.query("DELETE FROM stage_runs WHERE submission_id = ? AND (position >= ? OR stage = ?)",
            {id, position, run.stage});
  sql.query("INSERT INTO stage_runs VALUES (?, ?, ?, ?, ?, ?)",
            {id, position, run.stage, run.state, run.duration_ms, run.log_entry});
}

void delete_stage_runs(Sql& sql, const std::string& id) {
  sql.query("DELETE FROM stage_runs WHERE submission_id = ?", {id});
}

std::vector<StageRun> read_stage_runs(Sql& sql, const std::string& id) {
  std::vector<StageRun> runs;
  for (const Row& row : sql.query("SELECT stage, state, duration_ms, log_entry FROM stage_runs"
                                  " WHERE submission_id = ? ORDER BY position",
                                  {id})) {
    runs.push_back({row.text(0), row.text(1), row.integer(2), row.integer(3)});
  }
  return runs;
}

}  // namespace corral::store
