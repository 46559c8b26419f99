#include "fleet/runtime/workers.h"

#include <algorithm>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

namespace corral::runtime {
namespace {

constexpr double kFirstRestartDelayS = 0.25;
constexpr double kMaxRestartDelayS = 30;
constexpr double kDrainS = 15;
constexpr double kStartUpWaitS = 30;

long holders_of(const WorkerHandle& handle) { return handle.use_count() - 1; }

WorkerHandle least_busy(const std::vector<WorkerHandle>& replicas) {
  return replicas.empty() ? nullptr : *std::ranges::min_element(replicas, {}, holders_of);
}

WorkerHandle holding_both(const WorkerHandle& own, const WorkerHandle& other) {
  return other ? WorkerHandle(std::make_shared<std::pair<WorkerHandle, WorkerHandle>>(own, other),
                              own.get())
               : own;
}

}  // namespace

struct Workers::Worker {
  Worker(const net::Executor& executor, WorkerSpec wanted)
      : spec(std::move(wanted)), changed(executor), supervisor(executor) {}

  WorkerSpec spec;
  std::vector<WorkerHandle> replicas;  // those that are ready
  // An adapter's requests hold its base too. It has expired unless the adapter is ready.
  std::weak_ptr<const WorkerAddress> base;
  int failed_starts = 0;
  std::optional<Error> start_failure;
  bool stopping = false;
  net::Signal changed;
  net::TaskGroup supervisor;
};

Workers::Workers(const net::Executor& executor, Runtime& runtime, double unknown_wait_s,
                 Listener listener)
    : executor_(executor),
      runtime_(runtime),
      unknown_wait_s_(unknown_wait_s),
      listener_(std::move(listener)) {}

Workers::~Workers() = default;

void Workers::ensure(const WorkerSpec& spec) {
  std::shared_ptr<Worker>& worker = workers_[spec.name];
  if (worker) return;
  worker = std::make_shared<Worker>(executor_, spec);
  worker->supervisor.spawn(supervise(worker));
}

net::Task<> Workers::start(WorkerSpec spec) {
  ensure(spec);
  co_await acquire(spec.name);
}

net::Task<> Workers::retain(std::set<std::string> names) {
  std::vector<std::shared_ptr<Worker>> unwanted;
  std::erase_if(workers_, [&](const auto& entry) {
    if (names.contains(entry.first)) return false;
    entry.second->stopping = true;
    entry.second->changed.notify();
    unwanted.push_back(entry.second);
    return true;
  });
  retiring_ += static_cast<int>(unwanted.size());
  const auto drain = [&]() -> net::Task<> {
    const Stopwatch waited;
    const auto in_use = [](const auto& worker) {
      return std::ranges::any_of(worker->replicas, holders_of);
    };
    while (std::ranges::any_of(unwanted, in_use) && waited.seconds() < kDrainS) {
      co_await net::sleep(0.05);
    }
  };
  const auto stop = [&]() -> net::Task<> {
    for (const auto& worker : unwanted) {
      co_await worker->supervisor.stop();
      --retiring_;
    }
  };
  co_await net::with_cleanup(drain(), stop());
}

net::Task<> Workers::stop(std::string name) {
  std::set<std::string> others;
  for (const auto& entry : workers_) others.insert(entry.first);
  others.erase(name);
  co_await retain(std::move(others));
}

std::vector<std::string> Workers::names() const {
  std::vector<std::string> names;
  names.reserve(workers_.size());
  for (const auto& entry : workers_) names.push_back(entry.first);
  return names;
}

bool Workers::is_ready(const std::string& name) const {
  const auto found = workers_.find(name);
  return found != workers_.end() && !found->second->replicas.empty();
}

bool Workers::is_failing(const std::string& name) const {
  return exists(name) && workers_.at(name)->start_failure.has_value();
}

long Workers::handles_held(const std::string& name) const {
  const Worker& worker = *workers_.at(name);
  const WorkerHandle base = worker.base.lock();
  if (base) return holders_of(base) - 1;  // less this copy
  return holders_of(least_busy(worker.replicas)) - 1;
}

net::Task<WorkerHandle> Workers::acquire(std::string name) {
  const Stopwatch waited;
  while (!exists(name) && waited.seconds() < (is_starting_up_ ? kStartUpWaitS : unknown_wait_s_))
    co_await net::sleep(0.05);
  const auto found = workers_.find(name);
  if (found == workers_.end()) throw unavailable("The model's worker is not running.");
  const std::shared_ptr<Worker> worker = found->second;
  const int failed_before = worker->failed_starts;
  while (true) {
    if (worker->stopping) throw unavailable("The model's worker is stopping.");
    if (!worker->replicas.empty())
      co_return holding_both(least_busy(worker->replicas), worker->base.lock());
    if (worker->failed_starts > failed_before && worker->start_failure)
      throw Error(*worker->start_failure);
    co_await worker->changed.wait();
  }
}

WorkerHandle Workers::other_replica(const std::string& name, const std::string& url) const {
  if (!exists(name)) return nullptr;
  std::vector<WorkerHandle> others = workers_.at(name)->replicas;
  std::erase_if(others, [&](const WorkerHandle& one) { return one->url == url; });
  return least_busy(others);
}

net::Task<> Workers::supervise(std::shared_ptr<Worker> worker) {
  // It may have been given the memory of one that is still draining.
  while (retiring_ > 0) co_await net::sleep(0.05);
  double delay_s = kFirstRestartDelayS;
  while (true) {
    const Stopwatch lifetime;
    if (worker->stopping) co_return;
    try {
      co_await run_once(*worker);
    } catch (const Error& error) {
      log_warning(concat("Worker ", worker->spec.name, ": ", error.what()));
      worker->start_failure = error;
      ++worker->failed_starts;
      listener_.on_failed_start();
      worker->changed.notify();
    }
    if (lifetime.seconds() > kMaxRestartDelayS) delay_s = kFirstRestartDelayS;
    co_await net::sleep(delay_s);
    delay_s = std::min(2 * delay_s, kMaxRestartDelayS);
  }
}

// Returns when a worker that became ready has died. Throws if it never became ready.
net::Task<> Workers::run_once(Worker& worker) {
  const WorkerSpec& spec = worker.spec;
  std::vector<std::weak_ptr<const WorkerAddress>> given_out;
  const Runtime::OnReady on_ready = [&](const std::string& key,
                                        const std::vector<std::string>& urls) {
    worker.start_failure.reset();
    std::erase_if(worker.replicas,
                  [&](const WorkerHandle& one) { return std::ranges::count(urls, one->url) == 0; });
    for (const std::string& url : urls) {
      if (std::ranges::count(worker.replicas, url, &WorkerAddress::url) > 0) continue;
      worker.replicas.push_back(std::make_shared<const WorkerAddress>(WorkerAddress{url, key}));
      given_out.push_back(worker.replicas.back());
    }
    worker.changed.notify();
    std::erase_if(given_out, [](const auto& handle) { return handle.expired(); });
    return given_out.size() > worker.replicas.size();
  };
  if (spec.weights.is_adapter()) co_return co_await run_adapter(worker, on_ready);
  const std::string end = co_await runtime_.run_worker(spec, on_ready);
  log_warning(concat("Worker ", spec.name, " ", end, "; restarting it."));
  co_await listener_.on_death(spec.name, end);
}

// Returns when the base's process has ended, which that worker reports.
net::Task<> Workers::run_adapter(Worker& adapter, const Runtime::OnReady& on_ready) {
  const Weights weights = adapter.spec.weights.base();
  const std::string name = platforms::worker_id(weights);
  ensure({name, weights});
  const std::shared_ptr<Worker> base = workers_.at(name);
  WorkerHandle replica = co_await acquire(name);
  const WorkerAddress address = *replica;
  adapter.base = std::exchange(replica, nullptr);
  const auto is_running = [&] {
    const WorkerHandle held = adapter.base.lock();
    return held && !base->stopping && std::ranges::count(base->replicas, held) > 0;
  };
  const auto serve = [&]() -> net::Task<> {
    co_await runtime_.load_adapter(adapter.spec, address);
    on_ready(address.key, std::vector{address.url});
    while (is_running()) co_await base->changed.wait();
  };
  const auto unload = [&]() -> net::Task<> {
    // A base that is stopping takes its adapters with it, once their requests have ended.
    if (!adapter.stopping && !adapter.replicas.empty()) on_ready(address.key, {});
    if (is_running()) co_await runtime_.unload_adapter(adapter.spec, address);
  };
  co_await net::with_cleanup(serve(), unload());
}

}  // namespace corral::runtime
