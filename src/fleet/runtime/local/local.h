// Jobs and workers as child processes, which end with the call that started them.
#pragma once

#include "base/net/locks.h"
#include "fleet/artifacts/catalog.h"
#include "fleet/runtime/local/gpus.h"
#include "fleet/runtime/local/job.h"
#include "fleet/runtime/runtime.h"

namespace corral::runtime {

class Local final : public Runtime {
 public:
  Local(net::Executor executor, const Settings& settings, const Host& host, net::Client& client,
        const artifacts::Catalog& catalog)
      : executor_(std::move(executor)),
        settings_(settings),
        host_(host),
        client_(client),
        catalog_(catalog) {}

  void check_installed(const platforms::Platform& platform) const override;
  net::Task<Json> run_job(jobs::Request request, JobListener listener) override {
    return run_local_job(std::move(request), std::move(listener),
                         settings_.pipeline.job_silence_timeout_s);
  }
  net::Task<std::string> run_worker(const WorkerSpec& spec, OnReady on_ready) override;
  net::Task<> load_adapter(const WorkerSpec& adapter, const WorkerAddress& base) override;
  net::Task<> unload_adapter(const WorkerSpec& adapter, const WorkerAddress& base) override;
  net::Task<> collect(Wanted /*keeps_worker*/, Wanted /*keeps_job*/) override { co_return; }

 private:
  net::Task<net::Reply> post(const WorkerAddress& worker, std::string path, Json body,
                             double timeout_s);
  net::Task<bool> is_healthy(std::string url);
  net::Task<> until_healthy(std::string candidate, std::string& url);
  net::Task<> until_hung(std::string url);

  net::Executor executor_;
  const Settings& settings_;
  const Host& host_;
  net::Client& client_;
  const artifacts::Catalog& catalog_;
  net::Locks locks_{executor_};
  GpuLedger gpus_{executor_};
};

}  // namespace corral::runtime
