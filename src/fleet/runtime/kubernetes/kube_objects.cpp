#include "fleet/runtime/kubernetes/kube_objects.h"

#include <cmath>

#include "base/hash.h"
#include "base/text.h"
#include "fleet/artifacts/folder_store.h"

namespace corral::runtime {
namespace {

// These containers read strangers' files, so they get no privilege and write only to their scratch
// space.
constexpr std::string_view kLockedContainer = R"({
  "securityContext": {"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true,
                      "capabilities": {"drop": ["ALL"]}},
  "terminationMessagePolicy": "FallbackToLogsOnError",
  "volumeMounts": [{"name": "data", "mountPath": "/data"}, {"name": "tmp", "mountPath": "/tmp"},
                   {"name": "shm", "mountPath": "/dev/shm"}],
  "env": [{"name": "HOME", "value": "/tmp"}, {"name": "USER", "value": "corral"}]
})";
constexpr std::string_view kLockedPod = R"({
  "automountServiceAccountToken": false,
  "enableServiceLinks": false,
  "terminationGracePeriodSeconds": 10,
  "securityContext": {"runAsNonRoot": true, "runAsUser": 65532, "runAsGroup": 65532,
                      "seccompProfile": {"type": "RuntimeDefault"}},
  "volumes": [{"name": "data", "emptyDir": {}}, {"name": "tmp", "emptyDir": {}},
              {"name": "shm", "emptyDir": {"medium": "Memory"}}]
})";

// Without it, KServe makes an Ingress or an HTTPRoute.
constexpr const char* kVisibilityLabel = "networking.kserve.io/visibility";
constexpr const char* kClusterLocal = "cluster-local";

Json variable_from_secret(const std::string& variable, const std::string& secret,
                          const std::string& key) {
  Json entry = {{"name", variable}};
  entry["valueFrom"]["secretKeyRef"] = {{"name", secret}, {"key", key}};
  return entry;
}

Json health_probe(int period_s, long failures) {
  return {{"httpGet", {{"path", "/health"}, {"port", kWorkerPort}}},
          {"periodSeconds", period_s},
          {"timeoutSeconds", 5},
          {"failureThreshold", failures}};
}

}  // namespace

const std::string& image_of(const platforms::Traits& platform, const Settings& settings) {
  if (platform.is_built_in) return settings.kubernetes.image;
  const PlatformSettings& set = settings.platforms.at(platform.name);
  if (!set.image.empty()) return set.image;
  throw invalid(concat("There is no image of ", platform.name,
                       "; the operator can name one in kubernetes.", set.key, "_image."));
}

bool is_exposed(const Json& service) {
  return member(member(member(service, "metadata"), "labels"), kVisibilityLabel) != kClusterLocal;
}

KubeObjects::KubeObjects(const Settings& settings, const Host& host, std::string arena,
                         const std::string& name_space)
    : settings_(settings), host_(host), arena_(std::move(arena)) {
  constexpr std::size_t kMostForKServe = 52;  // a service's name and its namespace together
  const auto& kubernetes = settings.kubernetes;
  if (kubernetes.image.empty())
    throw invalid("Set kubernetes.image to Corral's image, which runs the jobs and workers.");
  if (settings.storage.url.empty())
    throw invalid("Pods get their weights from S3; set storage.url.");
  if (settings.workers.runtime == "kserve" &&
      name_for("").size() + name_space.size() > kMostForKServe) {
    throw invalid(concat("With KServe, the namespace's name may have ",
                         kMostForKServe - name_for("").size(), " characters at most."));
  }
  for (const std::string& rule : kubernetes.node_selector) {
    const std::size_t equals = rule.find('=');
    if (equals == rule.npos)
      throw invalid("kubernetes.node_selector takes KEY=VALUE, not '" + rule + "'.");
    node_selector_[rule.substr(0, equals)] = rule.substr(equals + 1);
  }
  if (!kubernetes.pod_patch.empty())
    pod_patch_ = parse_json(kubernetes.pod_patch, "kubernetes.pod_patch");
  if (!pod_patch_.is_object()) throw invalid("kubernetes.pod_patch must be a JSON object.");
}

KubeKind KubeObjects::worker_kind() const {
  return settings_.workers.runtime == "kserve" ? kInferenceService : kDeployment;
}

std::string KubeObjects::name_for(const std::string& purpose) const {
  return "corral-" + sha256(arena_ + purpose).substr(0, 14);
}

Json KubeObjects::job(const std::string& artifact_id) const {
  Json spec = {{"restartPolicy", "Never"},
               {"containers", Json::array({job_container(artifact_id)})}};
  Json job = {{"metadata", metadata(artifact_id)}};
  job["spec"]["backoffLimit"] = 0;  // the stage tries again, where that can help
  job["spec"]["template"]["metadata"]["labels"] = labels(artifact_id);
  job["spec"]["template"]["spec"] = pod(std::move(spec));
  return job;
}

Json KubeObjects::worker(const WorkerSpec& spec) const {
  // Only the container that pulls the artifact has the bucket's credentials, or a role's token.
  const Json pod_spec = pod({{"initContainers", Json::array({job_container(spec.name)})},
                             {"containers", Json::array({worker_container(spec)})},
                             {"nodeSelector", node_selector_}});
  const int replicas = spec.is_profiler ? 1 : settings_.kubernetes.replicas;
  Json object = {{"metadata", metadata(spec.name)}};
  const Json no_role = {{"eks.amazonaws.com/skip-containers", pod_spec["containers"][0]["name"]}};
  if (settings_.workers.runtime == "kserve") {
    object["metadata"]["annotations"]["serving.kserve.io/deploymentMode"] = "RawDeployment";
    object["metadata"]["labels"][kVisibilityLabel] = kClusterLocal;
    // Knative reads this one, should the cluster override the mode.
    object["metadata"]["labels"]["networking.knative.dev/visibility"] = kClusterLocal;
    Json& predictor = object["spec"]["predictor"] = pod_spec;
    predictor["labels"] = labels(spec.name);
    predictor["annotations"] = no_role;
    predictor["minReplicas"] = predictor["maxReplicas"] = replicas;
    return object;
  }
  object["spec"]["replicas"] = replicas;
  // A second copy of a model may have nowhere to run, so an upgrade ends one pod before it starts
  // one.
  object["spec"]["strategy"]["rollingUpdate"] = {{"maxSurge", 0}, {"maxUnavailable", 1}};
  object["spec"]["selector"]["matchLabels"]["corral/name"] = name_for(spec.name);
  object["spec"]["template"]["metadata"] = {{"labels", labels(spec.name)},
                                            {"annotations", no_role}};
  object["spec"]["template"]["spec"] = pod_spec;
  return object;
}

std::map<std::string, std::string> KubeObjects::secret_variables(const WorkerSpec& spec) const {
  std::map<std::string, std::string> values;
  for (const auto& [name, value] : platforms::operators_variables(spec.weights, settings_))
    values[key_for(name, value)] = value;
  return values;
}

// A new value has a new key, so that the pods are replaced, and none starts with the old value.
std::string KubeObjects::key_for(const std::string& variable, const std::string& value) const {
  return concat(variable, ".", sha256(arena_ + value).substr(0, 8));
}

Json KubeObjects::secret(const Json& owner,
                         const std::map<std::string, std::string>& values) const {
  Json secret = owned_by(owner);
  for (const auto& entry : values) secret["data"][entry.first] = to_base64(entry.second);
  return secret;
}

Json KubeObjects::service(const Json& owner) const {
  Json service = owned_by(owner);
  service["spec"]["selector"]["corral/name"] = service["metadata"]["name"];
  service["spec"]["ports"].push_back({{"name", "http"}, {"port", kWorkerPort}});
  return service;
}

Json KubeObjects::labels(const std::string& purpose) const {
  return {{"app.kubernetes.io/managed-by", "corral"},
          {"corral/arena", arena_},
          {"corral/name", name_for(purpose)}};
}

Json KubeObjects::metadata(const std::string& purpose) const {
  Json fields = {{"name", name_for(purpose)}, {"labels", labels(purpose)}};
  fields["annotations"][kPurposeAnnotation] = purpose;
  return fields;
}

Json KubeObjects::owned_by(const Json& owner) const {
  const Json& about = owner.at("metadata");
  Json object = {{"metadata", metadata(about.at("annotations").at(kPurposeAnnotation))}};
  object["metadata"]["ownerReferences"].push_back({{"apiVersion", owner.at("apiVersion")},
                                                   {"kind", owner.at("kind")},
                                                   {"name", about.at("name")},
                                                   {"uid", about.at("uid")}});
  return object;
}

Json KubeObjects::job_container(const std::string& purpose) const {
  Json container = Json::parse(kLockedContainer);
  container["name"] = "job";
  container["image"] = settings_.kubernetes.image;
  container["args"].push_back("job");
  container["env"].push_back(variable_from_secret("CORRAL_JOB", name_for(purpose), "job"));
  container["resources"]["requests"] = {{"cpu", "100m"}, {"memory", "256Mi"}};
  container["resources"]["limits"]["memory"] = settings_.kubernetes.job_memory;
  return container;
}

Json KubeObjects::worker_container(const WorkerSpec& spec) const {
  const auto& kubernetes = settings_.kubernetes;
  const Weights& weights = spec.weights;
  const fs::path folder = artifacts::FolderStore(kPodDataFolder).path(weights.artifact_id);
  const platforms::Traits& traits = platforms::platform_of(weights).traits;
  const platforms::Launch launch =
      launch_of(weights, settings_, host_, folder, "0.0.0.0", kWorkerPort);
  Json container = Json::parse(kLockedContainer);
  container["name"] = settings_.workers.runtime == "kserve" ? "kserve-container" : "worker";
  container["image"] = image_of(traits, settings_);
  if (!traits.pod_command.empty()) container["command"].push_back(traits.pod_command);
  container["args"] = launch.arguments;
  container["env"].push_back(variable_from_secret(launch.key_variable, name_for(spec.name), "key"));
  std::map<std::string, Json> variables;
  for (const Json& entry : container["env"]) variables[entry.at("name")] = entry;
  for (const auto& [name, value] : launch.environment)
    variables[name] = {{"name", name}, {"value", value}};
  for (const auto& [name, value] : platforms::operators_variables(weights, settings_))
    variables[name] = variable_from_secret(name, name_for(spec.name), key_for(name, value));
  container["env"] = Json::array();
  for (const auto& variable : variables) container["env"].push_back(variable.second);
  container["ports"].push_back({{"containerPort", kWorkerPort}, {"protocol", "TCP"}});
  container["startupProbe"] =
      health_probe(1, std::lround(std::ceil(settings_.workers.start_timeout_s)));
  container["readinessProbe"] = health_probe(2, 5);
  container["livenessProbe"] = health_probe(10, 6);

  Json& resources = container["resources"];
  resources["requests"]["cpu"] = kubernetes.cpu.empty() ? concat(host_.threads) : kubernetes.cpu;
  resources["requests"]["memory"] = concat(weights.model.worker_memory_bytes);
  // Only the native engine's memory is known well enough to be a limit.
  if (traits.is_built_in) {
    resources["limits"]["memory"] = concat(weights.model.worker_memory_bytes / 4 * 5);
    if (!weights.model.gpus.empty()) resources["limits"][platforms::kClusterGpu] = "1";
  } else if (kubernetes.gpus > 0) {
    resources["limits"][platforms::kClusterGpu] = concat(kubernetes.gpus);
  }
  // KServe would fill an absent limit with its own, 1 CPU or 2 GiB, which is below the request.
  if (settings_.workers.runtime == "kserve") {
    resources["limits"]["cpu"] = resources["requests"]["cpu"];
    resources["limits"].emplace(
        "memory", concat(2 * (weights.model.worker_memory_bytes + weights.source.bytes())));
  }
  return container;
}

Json KubeObjects::pod(Json spec) const {
  spec.update(Json::parse(kLockedPod));
  for (const std::string& secret : settings_.kubernetes.image_pull_secrets) {
    spec["imagePullSecrets"].push_back({{"name", secret}});
  }
  spec.merge_patch(pod_patch_);
  return spec;
}

}  // namespace corral::runtime
