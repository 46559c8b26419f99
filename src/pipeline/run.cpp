#include "pipeline/run.h"

#include <algorithm>

#include "base/clock.h"
#include "base/text.h"
#include "chat/presets.h"
#include "evaluation/stress_check.h"
#include "runtime/job.h"
#include "serving/placement.h"
#include "store/submissions.h"
#include "store/votes.h"

namespace corral::pipeline {
namespace {

Stage stage_after(Stage stage) {
  return stage == Stage::kStressCheck ? Stage::kNone
                                      : static_cast<Stage>(static_cast<int>(stage) + 1);
}

// A preset's end-of-turn markers that are plain text to this model, and so could show in a reply.
std::vector<std::string> unheeded_markers(const Spec& spec, const tokenizer::Tokenizer& tokenizer) {
  const auto preset = std::ranges::find(chat::presets(), spec.formatter, &chat::Preset::formatter);
  if (preset == chat::presets().end()) return {};
  std::vector<std::string> markers = preset->stopping_words;
  std::erase_if(markers, [&](const std::string& marker) {
    return marker == "\n" || tokenizer.special_id(marker) ||
           std::ranges::count(spec.params.stopping_words, marker) > 0;
  });
  return markers;
}

bool applies_to(const Submission& submission, Stage stage) {
  if (stage <= Stage::kStore) return !submission.source.files.empty();
  return submission.is_native() || (stage != Stage::kQueue && stage != Stage::kDeploy);
}

}  // namespace

net::Task<> Run::execute() {
  std::string cause;
  try {
    co_await run_stages();
    co_return;
  } catch (const std::exception& error) {
    if (net::is_cancellation(error)) throw;
    cause = error.what();
  }
  co_await record([&](store::Sql& sql, Submission& stored) {
    store::append_log(sql, stored.id, concat("Stage ", name_of(stored.stage), " failed."), "ERROR");
    stored.stage = Stage::kCleanUp;
    stored.status_reason = cause;
  });
}

net::Task<> Run::run_stages() {
  if (submission_.stage != Stage::kFetch) co_await log("Resuming after an interruption.");
  // Fetching again costs little, since what was verified is kept.
  const bool lacks_files =
      applies_to(submission_, Stage::kFetch) && !context_.artifacts.has(submission_.artifact_id);
  const std::shared_ptr<void> on_exit(this, [](Run* run) { run->preparing_.reset(); });
  for (Stage stage = lacks_files ? Stage::kFetch : submission_.stage; stage != Stage::kNone;
       stage = stage_after(stage)) {
    if (stage > Stage::kStore) preparing_.reset();
    if (!applies_to(submission_, stage)) continue;
    if (stage == Stage::kQueue && co_await take_room()) continue;
    progress_ = {};
    co_await record([&](store::Sql& sql, Submission& stored) {
      stored.stage = stage;
      store::append_log(sql, stored.id, "Running stage " + name_of(stage) + ".");
    });
    const Stopwatch watch;
    co_await run_with_retries(stage);
    co_await log(
        concat("Stage ", name_of(stage), " completed in ", fixed(watch.seconds(), 2), "s."));
  }
  co_await record([](store::Sql& sql, Submission& stored) {
    const bool protect = std::exchange(stored.protect_when_deployed, false);
    stored.stage = Stage::kNone;
    stored.deployed_after_vote = store::last_vote_sequence(sql);
    store::change_status(sql, stored, protect ? Status::kProtected : Status::kDeployed,
                         "it passed its stress check");
  });
}

net::Task<> Run::run_with_retries(Stage stage) {
  const auto& settings = context_.settings.pipeline;
  double delay_s = settings.retry_delay_s;
  for (int attempt = 1;; ++attempt, delay_s *= 2) {
    std::string cause;
    try {
      co_await run_stage(stage);
      co_return;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUnavailable || attempt >= settings.attempts) throw;
      cause = error.what();
    }
    co_await log(concat(cause, " Trying again in ", delay_s, " s (attempt ", attempt + 1, " of ",
                        settings.attempts, ")."),
                 "WARNING");
    co_await net::sleep(delay_s);
  }
}

net::Task<> Run::run_stage(Stage stage) {
  if (stage <= Stage::kStore) return prepare_artifact(stage);
  if (stage == Stage::kRender) return render();
  if (stage == Stage::kQueue) return wait_for_room();
  return stage == Stage::kDeploy ? deploy() : stress_check();
}

net::Task<> Run::prepare_artifact(Stage stage) {
  const auto parts = submission_.source.parts();
  const auto folders = std::ranges::count_if(parts, &Source::is_folder);
  const bool has_downloads = folders < std::ssize(parts);
  if (stage == Stage::kFetch && folders > 0 && !context_.artifacts.has(submission_.artifact_id)) {
    const Source hashed = co_await run_job("hash");
    co_await record([&](store::Sql&, Submission& stored) {
      stored.source = hashed;
      stored.artifact_id = artifacts::artifact_id(hashed, stored.spec.quantization);
    });
  }
  if (!preparing_) {
    preparing_ = co_await take_turn(submission_.artifact_id,
                                    "another submission is preparing the same weights");
  }
  if (context_.artifacts.has(submission_.artifact_id)) {
    if (stage == Stage::kStore) co_await log("Reusing artifact " + submission_.artifact_id + ".");
  } else if (stage != Stage::kFetch || has_downloads) {
    co_await run_job(name_of(stage));
  }
}

net::Task<Json> Run::run_job(const std::string& kind) {
  Json request = {{"kind", kind},
                  {"source", submission_.source},
                  {"store", context_.artifacts.root()},
                  {"artifact_id", submission_.artifact_id},
                  {"quantization", submission_.spec.quantization}};
  if (kind == "fetch") {
    const artifacts::HubOptions hub =
        context_.hub_options(context_.vault.open_secrets(submission_.sealed_secrets));
    request["hub"] = {{"endpoint", hub.endpoint},
                      {"token", hub.token},
                      {"stall_timeout_s", hub.stall_timeout_s},
                      {"cache", artifacts::hub_cache()}};
  }
  return runtime::run_job(
      std::move(request),
      {[this](std::string entry) { return log(std::move(entry)); },
       [this](double share, std::string detail) { progress_ = {share, std::move(detail)}; }});
}

net::Task<> Run::render() {
  const auto tokenizer = co_await context_.replier.tokenizer_of(submission_);
  co_await log(tokenizer
                   ? "Prompts are counted with the model's own tokenizer."
                   : "Prompts are counted by an estimate; give tokenizer_repo to count exactly.");
  const std::size_t budget = serving::prompt_budget(submission_);
  if (std::cmp_less(budget, submission_.spec.params.max_input_tokens)) {
    co_await log(concat("The model's context leaves ", budget, " tokens for the prompt, which is ",
                        "less than max_input_tokens."),
                 "WARNING");
  }
  if (submission_.spec.params.best_of > 1) {
    co_await log("There is no reward model: candidates are ranked by mean log-probability.");
  }
  if (!submission_.is_native()) co_return;
  const std::vector<std::string> markers = unheeded_markers(submission_.spec, tokenizer.value());
  if (!markers.empty()) {
    co_await log("The model has no token for the formatter's " + join(markers, " or ") +
                     "; add that to stopping_words if it shows in replies.",
                 "WARNING");
  }

  const Json manifest = context_.artifacts.manifest(submission_.artifact_id);
  const runtime::WorkerSpec spec =
      serving::worker_spec(submission_, context_.settings, context_.artifacts);
  co_await record([&](store::Sql& sql, Submission& stored) {
    stored.model.parameters = manifest.at("parameters").get<std::uint64_t>();
    store::append_log(sql, stored.id,
                      concat("Service ", spec.name, ": ", spec.threads, " threads, at most ",
                             human_bytes(stored.model.worker_memory_bytes), " of memory."));
  });
}

net::Task<bool> Run::take_room() {
  co_await record([&](store::Sql& sql, Submission& stored) {
    // The memory is taken in the transaction that finds it free.
    const std::size_t place =
        serving::place_in_queue(stored, store::active_submissions(sql), context_.settings);
    stored.stage = place == 0 ? Stage::kDeploy : Stage::kQueue;
  });
  co_return submission_.stage == Stage::kDeploy;
}

net::Task<> Run::wait_for_room() {
  constexpr double kLookAgainS = 0.25;
  if (submission_.model.worker_memory_bytes > serving::memory_budget_bytes(context_.settings)) {
    throw invalid("The model needs more memory than the setting workers.memory_mb allows.");
  }
  for (std::size_t logged = 0;; co_await net::sleep(kLookAgainS)) {
    const std::size_t place = co_await context_.database.read([&](store::Sql& sql) {
      return serving::place_in_queue(submission_, store::active_submissions(sql),
                                     context_.settings);
    });
    if (place == 0 && co_await take_room()) co_return;
    if (place == 0 || std::exchange(logged, place) == place) continue;
    progress_.detail = concat("waiting for memory, number ", place, " in the queue");
    co_await log(
        concat("Memory is full: number ", place, " in the queue. A model gives up its room ",
               "after ", context_.settings.retirement.least_battles,
               " battles, or when it is deactivated."),
        "WARNING");
  }
}

net::Task<> Run::deploy() {
  const runtime::WorkerSpec spec =
      serving::worker_spec(submission_, context_.settings, context_.artifacts);
  const bool is_running = context_.workers.is_ready(spec.name);
  progress_.detail = "loading the model";
  context_.workers.ensure(spec);
  co_await context_.workers.acquire(spec.name);
  co_await log(is_running ? "Reusing the running worker." : "The worker is ready.");
}

net::Task<> Run::stress_check() {
  // Checks on one machine would slow each other past their time limit.
  Locks::Guard machine;
  if (submission_.is_native()) {
    machine = co_await take_turn("stress check", "another stress check is running");
    // Loading the model, as after a restart, must not count against the first request.
    co_await context_.workers.acquire(serving::worker_name(submission_));
  }
  const Settings& settings = context_.settings;
  const Submission checked = submission_;
  const evaluation::StressTarget target{
      [&](const chat::Conversation& conversation) -> net::Task<> {
        co_await context_.replier.reply(checked, conversation, settings.stress.timeout_s);
      },
      [this](std::vector<std::string> lines, std::string level) {
        return record([lines = std::move(lines), level = std::move(level)](store::Sql& sql,
                                                                           Submission& stored) {
          for (const std::string& line : lines) store::append_log(sql, stored.id, line, level);
        });
      },
      [this](double share, std::string detail) { progress_ = {share, std::move(detail)}; }};
  co_await evaluation::stress_check(target, settings.stress.requests,
                                    settings.pipeline.retry_delay_s);
}

net::Task<Locks::Guard> Run::take_turn(std::string lock, std::string reason) {
  if (locks_.is_held(lock)) {
    progress_.detail = "waiting: " + reason;
    co_await log("Waiting: " + reason + ".");
  }
  Locks::Guard guard = co_await locks_.lock(lock);
  progress_ = {};
  co_return guard;
}

net::Task<> Run::record(Change change) {
  submission_ = co_await context_.database.write([&](store::Sql& sql) {
    Submission stored = store::get_submission(sql, submission_.id);
    if (stored.epoch != submission_.epoch) throw conflict(stored.id + " has moved on.");
    change(sql, stored);
    store::update_submission(sql, stored);
    return stored;
  });
}

net::Task<> Run::log(std::string entry, std::string level) {
  co_await record([&](store::Sql& sql, Submission& stored) {
    store::append_log(sql, stored.id, entry, level);
  });
}

}  // namespace corral::pipeline
