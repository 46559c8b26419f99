#include "fleet/pipeline/profiler.h"

#include <random>

#include "base/hash.h"
#include "base/system.h"
#include "base/text.h"
#include "fleet/pipeline/endpoint_budget.h"
#include "fleet/pipeline/sweep.h"
#include "store/evaluations.h"
#include "store/submissions.h"

namespace corral::pipeline {
namespace {

// With a formatter and sampling that are the same for all, so that one profile holds for every
// variant.
serving::ChatModel as_profiled(const Submission& submission) {
  serving::ChatModel model = serving::chat_model_of(submission);
  model.params = profiled_params(model.params);
  model.set_format(chat::Formatter{.bot_template = "{message}", .user_template = "{message}"});
  return model;
}

class ProfileRun : StageTools {
 public:
  // While it runs a worker of its own, it keeps that worker's name in `own_worker`.
  ProfileRun(const StageTools& tools, FencedWriter& writer, std::string& own_worker)
      : StageTools(tools), writer_(writer), own_worker_(own_worker) {}

  net::Task<> run() {
    profile_.hardware = co_await hardware();
    const std::string key = conditions();
    if (co_await reuse(key)) co_return;
    const net::Guard turn = co_await deployer.locks.lock("profile");
    if (co_await reuse(key)) co_return;
    const Stopwatch watch;
    std::string where;
    if (weights_ != nullptr && co_await has_memory_for_own_worker()) {
      profile_.worker = "own";
      where = ", with worker " + own_worker_id();
    } else if (weights_ != nullptr) {
      profile_.worker = "live";
      where = ", with the live worker, since there is no room for another";
      if (host.replicas > 1) profile_.hardware += concat(", ", host.replicas, " replicas");
    }
    co_await writer_.write([&](store::Sql& sql, Submission& stored) {
      stored.evaluation.profile.state = MeasurementState::kRunning;
      if (!stored.evaluation.profile.problem.empty()) return;
      store::append_log(sql, stored.id, "Profiling on " + profile_.hardware + where + ".");
    });
    if (profile_.worker == "own") {
      co_await net::with_cleanup(sweep_on_own_worker(), remove_own_worker());
      co_await writer_.log("The profiler's worker is removed.");
    } else if (weights_ != nullptr) {
      co_await sweep();
    } else {
      co_await sweep_endpoint();
    }
    profile_.state = MeasurementState::kDone;
    profile_.measured_ms = now_ms();
    co_await writer_.write([&](store::Sql& sql, Submission& stored) {
      stored.evaluation.profile = profile_;
      if (weights_ != nullptr) store::save_profile(sql, key, profile_);
      if (!profile_.problem.empty()) store::append_log(sql, stored.id, profile_.problem, "WARNING");
      store::append_log(sql, stored.id,
                        concat("Profiling completed in ", fixed(watch.seconds(), 2), "s."));
    });
  }

 private:
  [[nodiscard]] std::string own_worker_id() const {
    return platforms::worker_id(*weights_) + "-profiler";
  }

  net::Task<std::string> hardware() {
    if (weights_ == nullptr) co_return "a remote endpoint";
    std::string name = host.is_cluster ? "a Kubernetes node" : processor_name();
    if (host.is_cluster && platforms::platform_of(*weights_).traits.is_built_in) {
      const Json health = co_await workers.ask(platforms::worker_id(*weights_), "/health", nullptr);
      name = required_string(health, "processor");
    }
    for (const auto& gpu : weights_->model.gpus)
      name = concat(gpu.second, " × ", gpu.first, ", ", name);
    co_return concat(name, ", ", host.threads, " threads");
  }

  // A hash of everything that the figures depend on.
  [[nodiscard]] std::string conditions() const {
    if (weights_ == nullptr) return "";
    // Adapters of one size on one base are equally fast.
    const std::string served = weights_->is_adapter()
                                   ? concat(platforms::worker_id(weights_->base()), "+",
                                            weights_->model.worker_memory_bytes)
                                   : platforms::worker_id(*weights_);
    Json all = Json::array({served, model_.reward ? model_.reward->weights.artifact_id : "",
                            settings.reward.max_input_tokens, model_.params, profile_.hardware,
                            host.cache_mb, profile_.budget_s, settings.profile.max_in_flight,
                            std::string(version()), host.replicas,
                            settings.kubernetes.node_selector, settings.kubernetes.pod_patch});
    if (const auto set = settings.platforms.find(weights_->platform);
        set != settings.platforms.end())
      all.push_back(Json::array({set->second.image, set->second.arguments}));
    return sha256(dump_json(all));
  }

  net::Task<bool> reuse(const std::string& key) {
    if (profiled_.evaluation.profile.is_asked) co_return false;
    const std::optional<Profile> earlier = co_await writer_.database().read(
        [&](store::Sql& sql) { return store::find_profile(sql, key); });
    if (!earlier) co_return false;
    co_await writer_.write([&](store::Sql& sql, Submission& stored) {
      stored.evaluation.profile = *earlier;
      store::append_log(sql, stored.id,
                        "Reusing the profile of the same weights, sizes and hardware.");
    });
    co_return true;
  }

  net::Task<bool> has_memory_for_own_worker() {
    if (weights_->is_adapter()) co_return false;  // it has no process of its own
    // Whether a GPU is free is not known here.
    if (!weights_->model.gpus.empty() || host.memory_bytes == platforms::kUnknownMemory)
      co_return false;
    const Occupants occupants = co_await writer_.database().read(store::read_occupants);
    const capacity::WorkerSet wanted{{own_worker_id(), *weights_}};
    co_return !capacity::shortfall_of(wanted, occupants, host);
  }

  net::Task<> sweep_on_own_worker() {
    std::get<serving::OnWorker>(model_.place).id = own_worker_ = own_worker_id();
    const runtime::WorkerSpec spec{own_worker_, *weights_, true};
    co_await deployer.workers.start(spec);
    // Its memory is only borrowed.
    const auto until_memory_is_taken = [&]() -> net::Task<> {
      while (co_await has_memory_for_own_worker()) co_await net::sleep(1);
      throw unavailable("A new submission took the memory of the profiler's worker.");
    };
    co_await net::race(sweep(), until_memory_is_taken());
  }

  net::Task<> remove_own_worker() {
    co_await deployer.workers.stop(std::exchange(own_worker_, ""));
  }

  [[nodiscard]] std::optional<int> next() const {
    return next_load(profile_.latencies, std::max(profile_.budget_s, kStandardBudgetS),
                     settings.profile.max_in_flight);
  }

  net::Task<> sweep() {
    if (!co_await measure(1, 1)) throw invalid(profile_.problem);  // to warm up
    while (const auto load = next()) {
      if (!co_await add_row(*load, settings.profile.rounds)) co_return;
    }
  }

  // Its rows are stored as they come, so a run that was stopped need not pay for them again.
  net::Task<> sweep_endpoint() {
    const ProfileBudget budget = profile_budget(profiled_, settings.profile.max_in_flight);
    profile_.latencies = profiled_.evaluation.profile.latencies;
    co_await writer_.write([&](store::Sql& sql, Submission& stored) {
      std::int64_t& most = stored.evaluation.profile.endpoint_use.most;
      if (std::exchange(most, budget.most_requests) == budget.most_requests) return;
      store::append_log(sql, stored.id,
                        concat("Profiling sends the endpoint at most ", most,
                               " requests, with prompts of ", model_.params.max_input_tokens,
                               " tokens and up to ", budget.loads.back(), " in flight."));
    });
    const bool needs_warming = profiled_.evaluation.profile.endpoint_use.sent == 0;
    if (needs_warming && !co_await measure(1, 1)) throw invalid(profile_.problem);
    while (const auto load = next()) {
      if (*load > budget.loads.back()) {
        co_await writer_.log("A wider sweep needs more requests; see --profile-requests.");
        co_return;
      }
      if (!co_await add_row(*load, 1)) co_return;
      co_await writer_.write([&](store::Sql&, Submission& stored) {
        stored.evaluation.profile.latencies = profile_.latencies;
      });
    }
  }

  // False if the sweep must end here.
  net::Task<bool> add_row(int in_flight, int rounds) {
    const std::optional<LatencyRow> row = co_await measure(in_flight, rounds);
    if (!row && profile_.latencies.empty()) throw invalid(profile_.problem);
    if (!row) co_return false;
    profile_.latencies.push_back(*row);
    co_await writer_.log(concat(row->batch_size, " in flight: ", fixed(row->throughput, 3),
                                " requests a second, mean latency ", fixed(row->latency_mean, 3),
                                "s."));
    co_return true;
  }

  net::Task<bool> may_send_replies(std::int64_t replies) {
    bool may = false;
    co_await writer_.write([&](store::Sql&, Submission& stored) {
      may = stored.evaluation.profile.endpoint_use.take(replies * requests_per_reply(profiled_));
    });
    co_return may;
  }

  // Nothing, with the cause as the profile's problem, if the model cannot bear that load.
  net::Task<std::optional<LatencyRow>> measure(int in_flight, int rounds) {
    serving::Traffic& traffic = deployer.machines.of(profiled_);
    LatencyRow row;
    const std::function<net::Task<>()> send = [this] { return request(); };
    try {
      while (true) {
        co_await traffic.until_quiet();
        const net::Guard machine = co_await traffic.take_turn();
        // A load that is paid for is not dropped when a person comes.
        if (weights_ == nullptr) {
          if (!co_await may_send_replies(std::int64_t{in_flight} * rounds))
            throw invalid("The requests that the profile may send are used up.");
          co_return co_await measure_load(send, in_flight, rounds);
        }
        if (co_await traffic.unless_disturbed(
                net::into(measure_load(send, in_flight, rounds), row)))
          co_return row;
      }
    } catch (const Error& error) {
      if (weights_ != nullptr && !was_too_slow_) throw;
      profile_.problem = concat("With ", in_flight, " in flight: ", error.what());
    }
    co_return std::nullopt;
  }

  net::Task<> request() {
    const chat::Conversation conversation = filler_conversation(
        std::max(model_.params.max_input_tokens, settings.reward.max_input_tokens), random_);
    const serving::ReplyOptions options{.is_background = true, .is_full_length = true};
    const Stopwatch watch;
    try {
      co_await replier.reply(model_, conversation, settings.arena.reply_timeout_s, options);
    } catch (const Error&) {
      if (watch.seconds() >= settings.arena.reply_timeout_s) was_too_slow_ = true;
      throw;
    }
  }

  FencedWriter& writer_;
  std::string& own_worker_;
  const Submission profiled_ = writer_.submission();
  const Weights* weights_ = profiled_.weights();
  serving::ChatModel model_ = as_profiled(profiled_);
  Profile profile_{.worker = "endpoint", .budget_s = settings.profile.budget_s};
  bool was_too_slow_ = false;
  std::mt19937_64 random_{std::random_device()()};
};

}  // namespace

GenerationParams profiled_params(const GenerationParams& own) {
  GenerationParams params = default_generation_params();
  const auto size = [&](const char* name, int GenerationParams::* member) {
    params.*member = own.is_set(name) ? own.*member : std::min(own.*member, params.*member);
  };
  size("max_input_tokens", &GenerationParams::max_input_tokens);
  size("max_output_tokens", &GenerationParams::max_output_tokens);
  params.stopping_words.clear();
  params.best_of = own.best_of;
  return params;
}

std::optional<std::string> Profiler::why_skipped(const Submission& one) const {
  if (one.is_classifier()) return "a classifier writes no replies";
  if (one.is_blend()) return "each member has its own";
  if (one.is_imported()) return "it was imported";
  if (one.evaluation.profile.stays_failed) return kStaysFailed;
  if (one.evaluation.profile.is_asked) return std::nullopt;
  if (one.remote()) return "an endpoint is profiled only when its developer asks";
  if (!tools_.settings.profile.automatic) return "models are profiled here only on request";
  return std::nullopt;
}

std::int64_t Profiler::most_endpoint_requests(const Submission& one) const {
  return profile_budget(one, tools_.settings.profile.max_in_flight).most_requests;
}

net::Task<> Profiler::run(FencedWriter& writer) {
  ProfileRun profiling(tools_, writer, own_worker_);
  co_await profiling.run();
}

}  // namespace corral::pipeline
