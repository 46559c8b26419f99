#include "inference/engine/engine.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <utility>

#include "inference/engine/request_check.h"
#include "inference/engine/scheduler.h"

namespace corral::engine {

// Carries requests and cancellations from any thread to the one that runs the scheduler.
class Engine::Loop {
 public:
  Loop(std::unique_ptr<Backend> device, EngineOptions engine_options)
      : backend(std::move(device)),
        options(std::move(engine_options)),
        thread_([this] { run(); }) {}

  ~Loop() {
    post([&] { stopping_ = true; });
    thread_.join();
  }

  RequestId submit(SequenceGroup group, DoneCallback on_done) {
    const CacheShape& cache = backend->cache_shape;
    if (group.least_pages() > cache.pages) {
      throw invalid("The request needs a cache of " +
                    std::to_string(group.least_pages() * cache.page_tokens) +
                    " tokens, and this one holds " +
                    std::to_string(cache.pages * cache.page_tokens) + "; give it more memory.");
    }
    auto close = [this, on_done = std::move(on_done)](Outcome outcome) {
      --open_;
      on_done(std::move(outcome));
    };
    RequestId id = 0;
    post([&] {
      if (stopping_) throw stopped();
      if (open_ >= options.max_requests) {
        throw unavailable("The engine has " + std::to_string(options.max_requests) +
                          " requests open already; try again shortly.");
      }
      ++open_;
      id = ++last_id_;
      arrivals_.push_back({id, std::move(group), std::move(close)});
    });
    return id;
  }

  void cancel(RequestId id) {
    post([&] { cancellations_.push_back(id); });
  }

  [[nodiscard]] double step_seconds() const {
    const Clock::time_point began = step_began_;
    return began == kNoStep ? 0 : std::chrono::duration<double>(Clock::now() - began).count();
  }

  const std::unique_ptr<Backend> backend;
  const EngineOptions options;
  std::atomic<int> adapters_loaded = 0;

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr Clock::time_point kNoStep{};

  static Error stopped() { return unavailable("The engine is shutting down."); }

  template <typename Change>
  void post(const Change& change) {
    const std::lock_guard lock(mutex_);
    change();
    wake_.notify_one();
  }

  void run() {
    const int vocab = backend->architecture.vocab;
    Scheduler scheduler(
        *backend, options.step_tokens,
        options.sampleable_ids > 0 ? std::min(options.sampleable_ids, vocab) : vocab);
    while (true) {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [&] { return stopping_ || !arrivals_.empty() || !scheduler.is_idle(); });
      scheduler.add(std::exchange(arrivals_, {}));
      const auto cancellations = std::exchange(cancellations_, {});
      const bool stopping = stopping_;
      lock.unlock();

      for (const RequestId id : cancellations) scheduler.cancel(id);
      if (stopping) return scheduler.fail_all(stopped());
      step_began_ = Clock::now();
      scheduler.step();
      step_began_ = kNoStep;
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::list<Ticket> arrivals_;
  std::vector<RequestId> cancellations_;
  RequestId last_id_ = 0;
  bool stopping_ = false;
  std::atomic<std::size_t> open_ = 0;
  std::atomic<Clock::time_point> step_began_ = kNoStep;
  std::thread thread_;  // last, since it starts at once
};

Engine::Engine(std::unique_ptr<Backend> backend, EngineOptions options)
    : loop_(std::make_unique<Loop>(std::move(backend), std::move(options))) {}

Engine::~Engine() = default;

RequestId Engine::generate(GenerateRequest request, TokenCallback on_token, DoneCallback on_done) {
  check_generation(request, loop_->backend->architecture);
  if (!request.ignore_eos) {
    const auto& eos = request.adapter ? request.adapter->eos_ids : loop_->options.eos_ids;
    request.stop_token_ids.insert(request.stop_token_ids.end(), eos.begin(), eos.end());
  }
  if (!request.seed) {
    std::random_device entropy;
    request.seed = std::uniform_int_distribution<std::uint64_t>()(entropy);
  }
  return loop_->submit({std::move(request), std::move(on_token), loop_->backend->cache_shape},
                       std::move(on_done));
}

RequestId Engine::score(std::vector<std::vector<TokenId>> sequences, DoneCallback on_done) {
  check_scoring(sequences, loop_->backend->architecture);
  for (auto& sequence : sequences) {
    while (sequence.size() > 1 && sequence.back() == loop_->options.pad_id) sequence.pop_back();
  }
  return loop_->submit({sequences, loop_->backend->cache_shape}, std::move(on_done));
}

std::shared_ptr<const Adapter> Engine::load_adapter(std::span<const LowRankChange> changes,
                                                    std::vector<TokenId> eos_ids) {
  std::unique_ptr<Adapter> adapter = loop_->backend->load_adapter(changes);
  adapter->number = ++loop_->adapters_loaded;
  adapter->eos_ids = std::move(eos_ids);
  return adapter;
}

void Engine::cancel(RequestId id) { loop_->cancel(id); }

double Engine::step_seconds() const { return loop_->step_seconds(); }

}  // namespace corral::engine
