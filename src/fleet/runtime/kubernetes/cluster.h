// Jobs and workers in Kubernetes. They outlive the server that started them.
#pragma once

#include "fleet/artifacts/catalog.h"
#include "fleet/runtime/kubernetes/kube_objects.h"
#include "fleet/runtime/kubernetes/pods.h"
#include "fleet/runtime/local/job.h"

namespace corral::runtime {

class Cluster final : public Runtime {
 public:
  struct Arena {
    std::string id;
    // The same on every server.
    std::function<std::string(const std::string& worker)> key_of;
    // Only the server that leads changes the cluster; the others watch it.
    std::function<bool()> leads;
  };

  // Throws a kInvalid Error for settings that could never work.
  Cluster(const Settings& settings, const Host& host, net::Client& client,
          const artifacts::Catalog& catalog, Arena arena);

  void check_installed(const platforms::Platform& platform) const override {
    image_of(platform.traits, settings_);
  }
  // Only a job of the kind kPrepare runs in a pod.
  net::Task<Json> run_job(jobs::Request request, JobListener listener) override;
  net::Task<std::string> run_worker(const WorkerSpec& spec, OnReady on_ready) override;
  net::Task<> load_adapter(const WorkerSpec& /*adapter*/, const WorkerAddress& /*base*/) override {
    throw invalid("In a cluster an adapter is merged into its base; submit it again.");
  }
  net::Task<> unload_adapter(const WorkerSpec& /*adapter*/,
                             const WorkerAddress& /*base*/) override {
    co_return;
  }
  net::Task<> collect(Wanted keeps_worker, Wanted keeps_job) override;

 private:
  net::Task<> start_job(const std::string& artifact_id, jobs::Request request);
  // Returns why the job cannot give an outcome; nothing once it has.
  net::Task<std::optional<Error>> follow_job(const std::string& artifact_id, JobOutput& output,
                                             const JobListener& listener);
  net::Task<> apply_worker(const WorkerSpec& spec);
  net::Task<std::vector<PodState>> pods_of(const std::string& purpose);
  net::Task<Json> find(KubeKind kind, const std::string& purpose);
  // Why none of these pods will start, if that is clear by now.
  net::Task<std::optional<Error>> hopeless(KubeKind kind, const std::string& purpose,
                                           const std::vector<PodState>& pods, double waited_s);

  const Settings& settings_;
  const artifacts::Catalog& catalog_;
  Arena arena_;
  KubeApi api_;
  KubeObjects objects_;
};

}  // namespace corral::runtime
