// The calls of Kubernetes' API that Corral uses, within one namespace.
#pragma once

#include <optional>
#include <string>

#include "base/clock.h"
#include "fleet/runtime/kubernetes/kubeconfig.h"

namespace corral::runtime {

struct KubeKind {
  const char* api_version;
  const char* kind;
  const char* plural;
};

inline constexpr KubeKind kPod{"v1", "Pod", "pods"};
inline constexpr KubeKind kEvent{"v1", "Event", "events"};
inline constexpr KubeKind kSecret{"v1", "Secret", "secrets"};
inline constexpr KubeKind kService{"v1", "Service", "services"};
inline constexpr KubeKind kJob{"batch/v1", "Job", "jobs"};
inline constexpr KubeKind kDeployment{"apps/v1", "Deployment", "deployments"};
inline constexpr KubeKind kInferenceService{"serving.kserve.io/v1beta1", "InferenceService",
                                            "inferenceservices"};

// A refusal is a kInvalid Error with the API server's own words; a fault that may pass,
// kUnavailable.
class KubeApi {
 public:
  KubeApi(net::Client& client, KubeAccess access) : client_(client), access_(std::move(access)) {}

  [[nodiscard]] const std::string& name_space() const { return access_.name_space; }

  // Creates the object, or brings it into line. Returns it as it is stored.
  net::Task<Json> apply(KubeKind kind, Json object);
  net::Task<Json> list(KubeKind kind, std::string label_selector, std::string field_selector = "");
  // The object lasts until all that it owns has gone.
  net::Task<> remove(KubeKind kind, std::string name);
  // Empty if the pod has gone, or its container has not started.
  net::Task<std::string> pod_log(std::string name, std::string query = "");

 private:
  // A 400 or a 404 is returned if `may_be_absent`.
  net::Task<net::Reply> send(KubeKind kind, std::string tail, net::Call call, bool may_be_absent);
  net::Task<> renew_credentials();

  net::Client& client_;
  KubeAccess access_;
  std::optional<Stopwatch> since_renewed_;
};

}  // namespace corral::runtime
