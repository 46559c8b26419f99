// Keeps workers running, and hands out their addresses.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "fleet/runtime/runtime.h"

namespace corral::runtime {

// While a copy is held, stopping the worker waits, for a time.
using WorkerHandle = std::shared_ptr<const WorkerAddress>;

// An adapter counts as a worker: it is ready while its base's process has it loaded.
class Workers {
 public:
  struct Listener {
    std::function<net::Task<>(std::string name, std::string cause)> on_death;  // once it was ready
    std::function<void()> on_failed_start;
  };

  // Another server may have deployed a model that this one is about to hear of, so `acquire` waits
  // `unknown_wait_s` for a name that it does not know.
  Workers(const net::Executor& executor, Runtime& runtime, double unknown_wait_s,
          Listener listener);
  ~Workers();

  // Starts the worker unless it runs already, and restarts it whenever it dies.
  void ensure(const WorkerSpec& spec);

  // The same, then waits as `acquire` does.
  net::Task<> start(WorkerSpec spec);
  net::Task<> start(const Weights& weights) {
    return start({platforms::worker_id(weights), weights});
  }

  // Says that those deployed before this server started have been ensured. Until then, `acquire`
  // waits longer for a name that it does not know.
  void end_start_up() { is_starting_up_ = false; }

  // Stops the workers that are not named, and returns when they have ended.
  net::Task<> retain(std::set<std::string> names);
  // Likewise stops this one.
  net::Task<> stop(std::string name);

  [[nodiscard]] bool exists(const std::string& name) const { return workers_.contains(name); }
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] bool is_ready(const std::string& name) const;

  // Whether its last start failed.
  [[nodiscard]] bool is_failing(const std::string& name) const;

  // Of the least busy replica of a worker that is ready. A base and its adapters count together.
  [[nodiscard]] long handles_held(const std::string& name) const;

  // Waits until the worker is ready, and gives its least busy replica. Throws the cause if its next
  // start fails.
  net::Task<WorkerHandle> acquire(std::string name);
  // The least busy one at another address; null if none is ready.
  [[nodiscard]] WorkerHandle other_replica(const std::string& name, const std::string& url) const;

 private:
  struct Worker;
  net::Task<> supervise(std::shared_ptr<Worker> worker);
  net::Task<> run_once(Worker& worker);
  net::Task<> run_adapter(Worker& adapter, const Runtime::OnReady& on_ready);

  net::Executor executor_;
  Runtime& runtime_;
  double unknown_wait_s_;
  bool is_starting_up_ = true;
  Listener listener_;
  std::map<std::string, std::shared_ptr<Worker>> workers_;
  int retiring_ = 0;  // workers that are out of `workers_` but have not ended
};

}  // namespace corral::runtime
