#include "fleet/pipeline/reconciler.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "fleet/pipeline/lifecycle.h"
#include "store/submissions.h"

namespace corral::pipeline {

struct Reconciler::Running {
  Running(const store::Lease& lease, Submission submission, const net::Executor& executor)
      : epoch(submission.lifecycle.epoch), writer(lease, std::move(submission)), task(executor) {}
  std::int64_t epoch;
  FencedWriter writer;
  Progress progress;
  bool is_settled = false;  // a measurement that has ended, and is not to start again
  net::TaskGroup task;
};

Reconciler::Reconciler(const net::Executor& executor, const store::Lease& lease,
                       runtime::Runtime& runtime, StageTools tools, std::span<const Stage> stages,
                       std::vector<Measurement*> measurements)
    : executor_(executor),
      lease_(lease),
      runtime_(runtime),
      tools_(tools),
      catalog_(tools.deployer.catalog),
      workers_(tools.deployer.workers),
      stages_(stages),
      measurements_(std::move(measurements)),
      passes_(executor) {}

Reconciler::~Reconciler() = default;

net::Task<> Reconciler::run() {
  // This server's changes wake it, and the timer only repeats what failed. Another's wake nothing.
  const double interval_s = lease_.database().is_shared() ? 0.5 : 10;
  return net::with_cleanup(passes_.run(interval_s, "Reconciling", [this] { return pass(); }),
                           stop_everything());
}

std::optional<Progress> Reconciler::progress(const std::string& id) const {
  const auto found = tasks_.find({id, ""});
  return found == tasks_.end() ? std::nullopt : std::optional(found->second->progress);
}

net::Task<> Reconciler::pass() {
  std::erase_if(tasks_, [](const auto& entry) {
    return entry.second->task.size() == 0 && !entry.second->is_settled;
  });
  const Desired desired = co_await read_desired();
  co_await recall_artifacts(desired);
  // Stopping and deleting come before any look at the bucket, which may be slow to answer.
  const std::vector<TaskId> superseded = next_actions(desired, observe_tasks()).stop;
  for (const TaskId& id : superseded) {
    co_await tasks_.at(id)->task.stop();
    tasks_.erase(id);
  }
  for (Measurement* measurement : measurements_) co_await measurement->refresh();
  const Stopwatch watch;
  co_await release_unused(desired);

  Observed observed = observe_tasks();
  co_await observe_artifacts(desired, observed);
  const Actions actions = next_actions(desired, observed);
  // Workers come first: they need no write, and so start even on a full disk.
  for (const auto& worker : actions.run_workers) workers_.ensure({worker.first, worker.second});
  workers_.end_start_up();
  for (const Submission* one : actions.prepare_again) co_await prepare_again(one->id);
  for (const Submission* one : actions.finish_cleaning_up)
    co_await finish_cleaning_up(*one, watch.seconds());
  for (const auto& task : actions.start) co_await start(task.first, *task.second);
}

net::Task<Desired> Reconciler::read_desired() {
  Desired desired;
  desired.submissions = co_await lease_.database().read(store::unfinished_submissions);
  desired.leads = lease_.is_held();
  for (Submission& submission : desired.submissions) {
    for (const Measurement* measurement : measurements_) {
      if (measurement->status_in(submission.evaluation).state != MeasurementState::kDone &&
          !measurement->why_skipped(submission)) {
        desired.unmeasured.insert({submission.id, measurement->activity()});
      }
    }
  }
  co_return desired;
}

Observed Reconciler::observe_tasks() const {
  Observed observed;
  for (const auto& [id, running] : tasks_) observed.tasks[id] = running->epoch;
  return observed;
}

net::Task<> Reconciler::observe_artifacts(const Desired& desired, Observed& observed) {
  std::map<std::string, bool> is_suspect;  // by artifact
  for (const Submission& submission : desired.submissions) {
    if (!submission.lifecycle.needs_workers()) continue;
    for (const Weights& weights : submission.all_weights()) {
      // A worker that cannot start may have found the bucket's copy damaged.
      is_suspect[weights.artifact_id] |= workers_.is_failing(platforms::worker_id(weights));
    }
  }
  const auto look = [&](std::string id, bool again) -> net::Task<> {
    try {
      if (again) co_await catalog_.look_again(id);
      const bool is_stored = co_await catalog_.look_for(id);
      observed.artifacts[id] = is_stored;
    } catch (const Error& error) {
      log_warning(concat("Artifact ", id, ": ", error.what()));
    }
  };
  std::vector<net::Task<>> looks;
  looks.reserve(is_suspect.size());
  for (const auto& [id, again] : is_suspect) looks.push_back(look(id, again));
  co_await net::all(std::move(looks));
}

net::Task<> Reconciler::recall_artifacts(const Desired& desired) {
  // A server that did not lead may have missed the whole life of a submission.
  if (recalled_as_leader_ != desired.leads) {
    known_artifacts_.merge(co_await lease_.database().read(store::named_artifacts));
    recalled_as_leader_ = desired.leads;
  }
  for (const Submission& submission : desired.submissions) {
    for (const Weights& weights : submission.all_weights())
      known_artifacts_.insert(weights.artifact_id);
  }
}

bool Reconciler::is_unknown(const std::string& artifact_id) {
  if (known_artifacts_.contains(artifact_id)) return false;
  if (reported_artifacts_.insert(artifact_id).second) {
    log_warning(concat("The database does not name artifacts/", artifact_id,
                       ", so it is kept. Delete it by hand if no newer database needs it."));
  }
  return true;
}

net::Task<> Reconciler::release_unused(const Desired& desired) {
  constexpr double kCollectIntervalS = 30;
  constexpr double kLongestCollectS = 10;
  // A running stage may have named its artifact since the snapshot, so this is worked out afresh
  // after every wait.
  const auto needed = [&] {
    Resources resources;
    for (const Measurement* measurement : measurements_) measurement->keep(resources);
    for (const Submission& submission : desired.submissions) resources.add(submission);
    for (const auto& [id, running] : tasks_) {
      if (id.measurement.empty()) resources.add(running->writer.submission());
    }
    known_artifacts_.insert(resources.artifacts.begin(), resources.artifacts.end());
    return resources;
  };
  co_await workers_.retain(needed().workers);
  const Resources kept = needed();
  tools_.workers.retain_tokenizers(kept.artifacts);
  std::set<std::string> stored = kept.artifacts;
  for (const std::string& id : catalog_.folder().ids()) {
    if (catalog_.folder().has(id) && is_unknown(id)) stored.insert(id);
  }
  co_await catalog_.retain(stored, kept.work_in_progress);

  if (!lease_.is_held()) collected_for_.reset();
  if (!lease_.is_held() ||
      (collected_for_ == kept && since_collected_.seconds() < kCollectIntervalS))
    co_return;
  const auto collect = [&]() -> net::Task<> {
    co_await runtime_.collect(
        [&](const std::string& name) {
          return kept.workers.contains(name) || needed().workers.contains(name);
        },
        [&](const std::string& id) { return needed().work_in_progress.contains(id); });
    co_await catalog_.collect([&](const std::string& id) {
      return kept.artifacts.contains(id) || !lease_.is_held() || needed().artifacts.contains(id) ||
             is_unknown(id);
    });
  };
  // A bucket or a cluster that is away must not hold up the rest of the pass for long.
  try {
    if (!co_await net::finishes_within(kLongestCollectS, collect()))
      throw unavailable("The bucket or the cluster is slow to answer.");
    collecting_fault_.clear();
  } catch (const Error& error) {
    collecting_fault_ = concat("What is unused will be deleted later. ", error.what());
    log_warning(collecting_fault_);
  }
  collected_for_ = kept;
  since_collected_ = {};
}

net::Task<> Reconciler::finish_cleaning_up(const Submission& submission, double seconds) {
  std::vector<std::string> lines;
  if (const Weights* weights = submission.weights()) {
    if (weights->is_adapter() && !workers_.exists(platforms::worker_id(*weights)))
      lines.emplace_back("The adapter is unloaded.");
    lines.emplace_back(workers_.exists(platforms::worker_id(weights->whole_model()))
                           ? "The worker stays up for other submissions."
                           : "The worker is stopped.");
  }
  if (submission.lifecycle.status == Status::kTorndown && submission.files()) {
    lines.emplace_back(catalog_.has(submission.files()->artifact_id)
                           ? "The artifact is kept for other submissions."
                           : "The artifact is deleted.");
  }
  if (!collecting_fault_.empty()) lines = {collecting_fault_};
  lines.push_back(concat("Stage clean_up completed in ", fixed(seconds, 2), "s."));

  co_await lease_.write([&](store::Sql& sql) {
    Submission stored = store::get_submission(sql, submission.id);
    if (stored.lifecycle.epoch != submission.lifecycle.epoch) return;
    stored.lifecycle.phase = Phase::kIdle;
    // Only now is it failed, so whoever sees that finds no worker, and only the files it keeps.
    if (stored.lifecycle.status == Status::kPending)
      return change_status(sql, stored, Status::kFailed, std::string(stored.lifecycle.reason));
    for (const std::string& line : lines) store::append_log(sql, stored.id, line);
    store::update_submission(sql, stored);
  });
}

net::Task<> Reconciler::prepare_again(std::string id) {
  co_await lease_.write([&](store::Sql& sql) {
    Submission stored = store::get_submission(sql, id);
    if (stored.is_serving())
      supersede(sql, stored, Status::kPending, "its artifact is missing or damaged");
  });
  wake();
}

net::Task<> Reconciler::start(TaskId id, Submission submission) {
  const auto measurement = std::ranges::find(measurements_, id.measurement, &Measurement::activity);
  const bool is_stages = measurement == measurements_.end();
  if (is_stages) {
    // A new epoch fences out whichever server ran them before.
    submission = co_await lease_.write([&](store::Sql& sql) {
      Submission stored = store::get_submission(sql, id.submission_id);
      if (stored.lifecycle.is_deploying()) ++stored.lifecycle.epoch;
      store::update_submission(sql, stored);
      return stored;
    });
    if (!submission.lifecycle.is_deploying()) co_return;
  }
  Running& running = *(tasks_[id] = std::make_unique<Running>(lease_, submission, executor_));
  running.task.spawn(execute(is_stages ? nullptr : *measurement, running));
}

net::Task<> Reconciler::execute(Measurement* measurement, Running& running) {
  const auto reserve_pinned_memory = [this]() -> net::Task<> {
    for (Measurement* one : measurements_) co_await one->reserve_memory();
  };
  try {
    if (measurement != nullptr) {
      co_await run_measurement(*measurement, running.writer,
                               tools_.settings.pipeline.retry_delay_s);
      running.is_settled = true;
    } else {
      Deployment deployment{tools_, running.writer, running.progress, reserve_pinned_memory};
      co_await run_stages(stages_, deployment);
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kConflict) throw;  // else it has been superseded
  }
  wake();
}

net::Task<> Reconciler::stop_everything() {
  for (const auto& entry : tasks_) co_await entry.second->task.stop();
  co_await workers_.retain({});
}

net::Task<> log_worker_death(const store::Lease& lease, std::string worker, std::string cause) {
  if (!lease.is_held()) co_return;
  co_await lease.database().write([&](store::Sql& sql) {
    for (const Submission& one : store::read_occupants(sql).active) {
      if (one.lifecycle.needs_workers() && capacity::workers_of(one).contains(worker))
        store::append_log(sql, one.id, "The worker " + cause + "; restarting it.", "WARNING");
    }
  });
}

}  // namespace corral::pipeline
