#include "app/api/details.h"

#include "app/api/live.h"
#include "app/api/versions.h"
#include "base/clock.h"
#include "domain/format.h"
#include "fleet/pipeline/reconciler.h"
#include "fleet/pipeline/reply_counter.h"
#include "store/evaluations.h"
#include "store/submissions.h"

namespace corral::api {
namespace {

struct Moment {
  Submission submission;
  std::vector<LogEntry> log;
  std::vector<StageRun> stage_runs;
  ReplyCounts reply_counts;
  std::vector<ReportedVersion> versions;
  Occupants occupants;  // only if it waits for memory
};

net::Task<Moment> read_moment(store::Database& database, const std::string& id, std::int64_t skip) {
  return database.read([id, skip](store::Sql& sql) {
    Moment moment{store::get_submission(sql, id), store::read_log(sql, id, skip),
                  store::read_stage_runs(sql, id), store::read_reply_counts(sql, id)};
    moment.versions = versions_of(sql, moment.submission);
    if (moment.submission.lifecycle.phase == Phase::kQueued)
      moment.occupants = store::read_occupants(sql);
    return moment;
  });
}

// Those that have run, then those that are sure to come.
Json stages_json(const Moment& moment) {
  const bool is_deploying = moment.submission.lifecycle.is_deploying();
  Json stages = Json::array();
  for (const StageRun& run : moment.stage_runs) {
    const double seconds = static_cast<double>(run.duration_ms) / 1000;
    stages.push_back({{"name", run.stage},
                      {"state", run.state == "running" && !is_deploying ? "stopped" : run.state},
                      {"seconds", run.state == "done" ? Json(seconds) : Json()},
                      {"log_entry", run.log_entry}});
  }
  bool is_to_come = moment.stage_runs.empty();
  for (const pipeline::Stage& stage : pipeline::deployment_stages()) {
    if (is_deploying && is_to_come && stage.applies_to(moment.submission) && !stage.try_to_skip) {
      stages.push_back({{"name", stage.name},
                        {"state", "waiting"},
                        {"seconds", nullptr},
                        {"log_entry", nullptr}});
    }
    is_to_come = is_to_come || stage.name == moment.stage_runs.back().stage;
  }
  return stages;
}

void add_settings(Json& fields, const Submission& submission, bool is_own) {
  const Spec& spec = submission.spec;
  const bool has_none = submission.is_blend() || submission.is_imported();
  fields["generation_params"] =
      has_none ? Json::object() : serving::generation_params_json(submission);
  fields["formatter"] = has_none ? Json::object() : format_json(spec.formatter);
  if (const auto* own = std::get_if<chat::ChatTemplate>(&spec.formatter))
    fields["chat_template_kwargs"] = own->definition().arguments;
  fields["reward_formatter"] =
      submission.reward ? format_json(submission.reward->formatter) : Json();
  if (is_own && spec.price) fields["price"] = *spec.price;
  // Like tokenizer_repo, it may be a path or a private name.
  if (is_own && !has_none) fields["submitted_reward_repo"] = spec.reward_repo;
  if (const Weights* weights = submission.weights();
      is_own && weights && platforms::platform_of(*weights).traits.takes_tokenizer_repo) {
    fields["tokenizer_repo"] = weights->source.parts().back()->location;
  }
  if (const Remote* remote = submission.remote()) {
    if (is_own && remote->tokenizer) fields["tokenizer_repo"] = remote->tokenizer->source.location;
    fields["endpoint_url"] = remote->endpoint.url;
    fields["endpoint_model"] = remote->endpoint.model;
    fields["endpoint_api"] = remote->endpoint.api;
    if (is_own) fields["extra_body"] = remote->endpoint.extra_body;
  }
}

Json details_at(const Moment& moment, const pipeline::Reconciler& reconciler,
                const Viewer& viewer) {
  const Submission& submission = moment.submission;
  const Lifecycle& life = submission.lifecycle;
  Json fields = {{"status", life.status},
                 {"status_reason", life.reason},
                 {"stage", nullptr},
                 {"stages", stages_json(moment)},
                 {"progress", nullptr},
                 {"queue_position", nullptr},
                 {"deployment_logs_after", life.deployed_after_log},
                 {"logs", Json::array()}};
  fields["reply_counts"] = moment.reply_counts;
  fields.update(version_fields(submission, moment.versions, true));
  add_settings(fields, submission, viewer && submission.is_managed_by(*viewer));
  const std::vector<const Submission*> queue = capacity::memory_queue(moment.occupants);
  for (std::size_t i = 0; i < queue.size(); ++i) {
    if (queue[i]->id == submission.id) fields["queue_position"] = i + 1;
  }
  if (life.is_deploying())
    fields["stage"] = life.stage.empty() ? fields["stages"][0]["name"] : Json(life.stage);
  if (life.phase == Phase::kCleaningUp) fields["stage"] = "clean_up";
  if (const auto progress = reconciler.progress(submission.id);
      progress && life.status == Status::kPending) {
    fields["progress"] = {{"share", progress->share}, {"detail", progress->detail}};
  }
  for (const LogEntry& line : moment.log) {
    fields["logs"].push_back(
        {{"timestamp", iso_time(line.time_ms)}, {"level", line.level}, {"entry", line.entry}});
  }
  return fields;
}

}  // namespace

bool may_see_details(const Submission& submission, const Viewer& viewer, const Settings& settings) {
  if (viewer && submission.is_managed_by(*viewer)) return true;
  // A log names a base's or a reward model's repo, and a blend's members.
  return settings.access.public_logs && !submission.uses_private_repo();
}

net::Task<Json> Details::of(std::string id, std::int64_t skip, Viewer viewer) const {
  const Moment moment = co_await read_moment(database, id, skip);
  co_return details_at(moment, reconciler, viewer);
}

net::Task<Json> Details::full_record(Submission& submission, std::int64_t skip,
                                     Viewer viewer) const {
  const arena::StandingsPtr standings = co_await leaderboard.standings();
  co_await records.reply_counter.catch_up();
  const Moment moment = co_await read_moment(database, submission.id, skip);
  submission = moment.submission;
  Json row = records.of(submission, *standings, viewer);
  row.update(details_at(moment, reconciler, viewer));
  row["live"] = co_await database.read(
      [&](store::Sql& sql) { return live_json(sql, submission, viewer, records.settings); });
  co_return row;
}

net::Task<Json> Details::flagged_replies(std::string id) const {
  constexpr int kMostShown = 200;
  co_return co_await database.read(
      [&](store::Sql& sql) { return store::flagged_samples(sql, id, kMostShown); });
}

}  // namespace corral::api
