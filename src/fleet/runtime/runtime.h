// Where jobs and workers run: child processes, or a Kubernetes cluster.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "fleet/jobs/request.h"
#include "fleet/platforms/platform.h"

namespace corral::runtime {

using platforms::Host;

struct JobListener {
  std::function<net::Task<>(std::string entry)> on_log;
  std::function<void(double share, std::string detail)> on_progress;
};

struct WorkerSpec {
  std::string name;  // submissions with the same name share the worker
  Weights weights;
  bool is_profiler = false;  // so it has one replica
};

struct WorkerAddress {
  std::string url;
  std::string key;
};

class Runtime {
 public:
  // Told the worker's key and its replicas' addresses, whenever those change. Returns whether
  // requests are still in flight at an address that is no longer among them.
  using OnReady = std::function<bool(const std::string& key, const std::vector<std::string>& urls)>;
  using Wanted = std::function<bool(const std::string&)>;

  virtual ~Runtime() = default;

  // Throws if the platform's program is not installed, or the operator has named no image of it.
  virtual void check_installed(const platforms::Platform& platform) const = 0;

  // Returns the job's result, or throws its error. Cancelling kills a child process; a job in a
  // cluster goes on, and the same request takes it up again.
  virtual net::Task<Json> run_job(jobs::Request request, JobListener listener) = 0;

  // Returns, with words such as "exited with code 1", when a worker that was ready no longer is.
  // Throws if it never becomes ready. In a cluster, cancelling this leaves the worker running.
  virtual net::Task<std::string> run_worker(const WorkerSpec& spec, OnReady on_ready) = 0;

  // Gives the worker at `base` an adapter under the spec's name, or takes it away again.
  virtual net::Task<> load_adapter(const WorkerSpec& adapter, const WorkerAddress& base) = 0;
  virtual net::Task<> unload_adapter(const WorkerSpec& adapter, const WorkerAddress& base) = 0;

  // Ends what has outlived `run_job` and `run_worker`: workers by name, and jobs by artifact id.
  virtual net::Task<> collect(Wanted keeps_worker, Wanted keeps_job) = 0;
};

}  // namespace corral::runtime
