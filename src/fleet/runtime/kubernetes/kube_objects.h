// The objects that Corral puts in a cluster. Nothing here does I/O.
#pragma once

#include <map>
#include <string>

#include "domain/settings.h"
#include "fleet/runtime/kubernetes/kube_api.h"
#include "fleet/runtime/runtime.h"

namespace corral::runtime {

inline constexpr int kWorkerPort = 8000;
inline constexpr const char* kPodDataFolder = "/data";
// Holds what an object is for: a worker's name, or the id of the artifact that a job makes.
inline constexpr const char* kPurposeAnnotation = "corral/purpose";

// The image for that platform's pods. Throws if the operator has named none.
const std::string& image_of(const platforms::Traits& platform, const Settings& settings);

// Whether KServe offers this InferenceService outside the cluster.
bool is_exposed(const Json& service);

class KubeObjects {
 public:
  // `arena` tells this arena's objects from any other's in the namespace. Throws a kInvalid Error
  // for settings that could never work.
  KubeObjects(const Settings& settings, const Host& host, std::string arena,
              const std::string& name_space);

  [[nodiscard]] KubeKind worker_kind() const;
  [[nodiscard]] std::string name_for(const std::string& purpose) const;
  // Label selectors: all of the arena's objects, and those of one purpose.
  [[nodiscard]] std::string all() const { return "corral/arena=" + arena_; }
  [[nodiscard]] std::string those_for(const std::string& purpose) const {
    return "corral/name=" + name_for(purpose);
  }

  // Each reads the Secret of its own name: `job` is a job's request, and `key` a worker's key.
  [[nodiscard]] Json job(const std::string& artifact_id) const;
  [[nodiscard]] Json worker(const WorkerSpec& spec) const;
  // What else a worker's Secret must hold: the values of the operator's environment variables.
  [[nodiscard]] std::map<std::string, std::string> secret_variables(const WorkerSpec& spec) const;

  // These go when their owner, as it is stored, goes.
  [[nodiscard]] Json secret(const Json& owner,
                            const std::map<std::string, std::string>& values) const;
  [[nodiscard]] Json service(const Json& owner) const;

 private:
  [[nodiscard]] std::string key_for(const std::string& variable, const std::string& value) const;
  [[nodiscard]] Json labels(const std::string& purpose) const;
  [[nodiscard]] Json metadata(const std::string& purpose) const;
  [[nodiscard]] Json owned_by(const Json& owner) const;
  [[nodiscard]] Json job_container(const std::string& purpose) const;
  [[nodiscard]] Json worker_container(const WorkerSpec& spec) const;
  [[nodiscard]] Json pod(Json spec) const;

  const Settings& settings_;
  const Host& host_;
  std::string arena_;
  Json node_selector_ = Json::object();
  Json pod_patch_ = Json::object();
};

}  // namespace corral::runtime
