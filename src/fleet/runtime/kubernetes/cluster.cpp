#include "fleet/runtime/kubernetes/cluster.h"

#include "base/log.h"
#include "base/net/url.h"
#include "base/text.h"
#include "fleet/runtime/start_log.h"

namespace corral::runtime {
namespace {

constexpr double kLookWhileStartingS = 0.5;
constexpr double kLookWhileReadyS = 2;

// Jobs and workers carry on while the API server is away, so watching them does too.
template <typename T>
net::Task<T> patiently(std::function<net::Task<T>()> look) {
  constexpr double kLongestOutageS = 300;
  for (const Stopwatch waited;; co_await net::sleep(kLookWhileReadyS)) {
    try {
      co_return co_await look();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUnavailable || waited.seconds() > kLongestOutageS) throw;
    }
  }
}

std::vector<std::string> urls_of(const std::vector<PodState>& pods) {
  std::vector<std::string> urls;
  for (const PodState& pod : pods) {
    if (pod.ready_at.empty()) continue;
    urls.push_back(concat("http://", net::url_host(pod.ready_at), ":", kWorkerPort));
  }
  return urls;
}

net::Task<Error> failure_of(KubeApi& api, const PodState& pod) {
  StartLog log;
  try {
    if (!pod.death.empty()) {
      const std::string text = co_await api.pod_log(pod.name, pod.log_query);
      for (const std::string& line : split(text, '\n')) log.read(line);
    }
  } catch (const Error& error) {
    log_warning(error.what());  // the pod's status still says how it ended
  }
  co_return log.has_error() ? unavailable(pod.death + log.cause()) : pod.failure.value();
}

}  // namespace

Cluster::Cluster(const Settings& settings, const Host& host, net::Client& client,
                 const artifacts::Catalog& catalog, Arena arena)
    : settings_(settings),
      catalog_(catalog),
      arena_(std::move(arena)),
      api_(client, find_kube_access(settings)),
      objects_(settings, host, arena_.id, api_.name_space()) {}

net::Task<Json> Cluster::run_job(jobs::Request request, JobListener listener) {
  if (request.kind != jobs::Kind::kPrepare)
    co_return co_await run_local_job(request, listener, settings_.pipeline.job_silence_timeout_s);
  const std::string id = request.artifact_id;
  const std::string name = objects_.name_for(id);
  co_await start_job(id, request);
  co_await listener.on_log("Following the Kubernetes Job " + name + ".");
  JobOutput output(listener);
  const std::optional<Error> failure = co_await follow_job(id, output, listener);
  if (arena_.leads()) co_await api_.remove(kJob, name);
  if (failure) throw Error(*failure);
  co_return output.result(name_of(request.kind), "ended");
}

net::Task<> Cluster::start_job(const std::string& artifact_id, jobs::Request request) {
  Json job = co_await find(kJob, artifact_id);
  while (!job.is_null() && is_being_deleted(job)) {
    co_await net::sleep(kLookWhileStartingS);
    job = co_await find(kJob, artifact_id);
  }
  if (!arena_.leads()) throw conflict("Another server leads now.");
  if (job.is_null()) job = co_await api_.apply(kJob, objects_.job(artifact_id));
  job["apiVersion"] = kJob.api_version;  // a list leaves these two out
  job["kind"] = kJob.kind;
  request.store = request.hub_cache = kPodDataFolder;
  request.progress_every_s = 2;  // its whole log is read at each look
  const std::map<std::string, std::string> values{{"job", dump_json(request)}};
  co_await api_.apply(kSecret, objects_.secret(job, values));
}

net::Task<std::optional<Error>> Cluster::follow_job(const std::string& artifact_id,
                                                    JobOutput& output,
                                                    const JobListener& listener) {
  const Stopwatch waited;
  for (std::size_t read_bytes = 0;; co_await net::sleep(2 * kLookWhileStartingS)) {
    const std::vector<PodState> pods = co_await pods_of(artifact_id);
    if (!pods.empty()) {
      if (!pods[0].waiting.empty()) listener.on_progress(0, "waiting: " + pods[0].waiting);
      const std::string log =
          co_await patiently<std::string>([&] { return api_.pod_log(pods[0].name); });
      for (std::size_t end = log.find('\n', read_bytes); end != log.npos;
           end = log.find('\n', read_bytes)) {
        co_await output.read(log.substr(read_bytes, end - read_bytes));
        read_bytes = end + 1;
      }
      if (output.has_outcome()) co_return std::nullopt;
      if (pods[0].has_ended)
        co_return pods[0].failure.value_or(
            unavailable("The job's pod ended early. " + pods[0].waiting));
    }
    // One that is at work may take as long as it needs.
    const double waited_s = read_bytes > 0 ? 0 : waited.seconds();
    if (auto failure = co_await hopeless(kJob, artifact_id, pods, waited_s)) co_return failure;
  }
}

net::Task<std::string> Cluster::run_worker(const WorkerSpec& spec, OnReady on_ready) {
  const Stopwatch waited;
  std::vector<PodState> pods;
  for (bool is_applied = false; urls_of(pods).empty();) {
    // With no pod, the object may have been deleted, or may have been on its way out.
    if (arena_.leads() && (!is_applied || pods.empty())) {
      co_await apply_worker(spec);
      is_applied = true;
    }
    pods = co_await pods_of(spec.name);
    if (!urls_of(pods).empty()) break;
    if (const auto failure =
            co_await hopeless(objects_.worker_kind(), spec.name, pods, waited.seconds())) {
      throw Error(*failure);
    }
    co_await net::sleep(kLookWhileStartingS);
  }
  log_info(concat("Worker ", spec.name, " is ready, as ", objects_.worker_kind().kind, " ",
                  objects_.name_for(spec.name), "."));

  // A server that comes to lead applies its own settings, as after an upgrade.
  for (bool led = arena_.leads(); !urls_of(pods).empty();) {
    on_ready(arena_.key_of(spec.name), urls_of(pods));
    co_await net::sleep(kLookWhileReadyS);
    try {
      if (arena_.leads() && !led) co_await apply_worker(spec);
      led = arena_.leads();
      pods = co_await pods_of(spec.name);
    } catch (const Error& error) {
      log_warning(error.what());  // the pods serve on without the API server
    }
  }
  on_ready("", {});
  co_return "lost its pod";
}

net::Task<> Cluster::apply_worker(const WorkerSpec& spec) {
  if (settings_.workers.runtime == "kserve") {
    // KServe keeps an Ingress that it has made, whatever the labels become. It goes with its owner.
    const Json found = co_await find(kInferenceService, spec.name);
    if (!found.is_null() && is_exposed(found))
      co_return co_await api_.remove(kInferenceService, objects_.name_for(spec.name));
  }
  const Json owner = co_await api_.apply(objects_.worker_kind(), objects_.worker(spec));
  if (is_being_deleted(owner)) co_return;
  jobs::Request pull = jobs::request_for(jobs::Kind::kPull, spec.weights.artifact_id, catalog_);
  pull.store = kPodDataFolder;
  std::map<std::string, std::string> values = objects_.secret_variables(spec);
  values["job"] = dump_json(pull);
  values["key"] = arena_.key_of(spec.name);
  co_await api_.apply(kSecret, objects_.secret(owner, values));
  // KServe makes its own.
  if (settings_.workers.runtime != "kserve") co_await api_.apply(kService, objects_.service(owner));
}

net::Task<> Cluster::collect(Wanted keeps_worker, Wanted keeps_job) {
  const auto sweep = [this](KubeKind kind, const Wanted& keeps) -> net::Task<> {
    const Json objects = co_await api_.list(kind, objects_.all());
    for (const Json& object : objects) {
      const Json& about = object.at("metadata");
      const std::string name = about.at("name");
      const std::string purpose =
          about.value("annotations", Json::object()).value(kPurposeAnnotation, "");
      if (!is_being_deleted(object) && !keeps(purpose) && arena_.leads())
        co_await api_.remove(kind, name);
    }
  };
  co_await sweep(objects_.worker_kind(), keeps_worker);
  co_await sweep(kJob, keeps_job);
}

net::Task<std::vector<PodState>> Cluster::pods_of(const std::string& purpose) {
  const Json listed =
      co_await patiently<Json>([&] { return api_.list(kPod, objects_.those_for(purpose)); });
  std::vector<PodState> pods;
  for (const Json& pod : listed) pods.push_back(read_pod(pod));
  std::erase_if(pods, [](const PodState& pod) { return pod.is_leaving; });
  co_return pods;
}

net::Task<Json> Cluster::find(KubeKind kind, const std::string& purpose) {
  const Json listed =
      co_await patiently<Json>([&] { return api_.list(kind, objects_.those_for(purpose)); });
  co_return listed.empty() ? Json() : listed[0];
}

net::Task<std::optional<Error>> Cluster::hopeless(KubeKind kind, const std::string& purpose,
                                                  const std::vector<PodState>& pods,
                                                  double waited_s) {
  const double schedule_s = settings_.kubernetes.schedule_timeout_s;
  std::string waiting;
  if (pods.empty()) {
    const Json owner = co_await find(kind, purpose);
    const bool is_job = kind.plural == std::string_view(kJob.plural);
    if (is_job && owner.is_null()) co_return unavailable("The Job was deleted.");
    if (!owner.is_null()) waiting = complaint_of(owner);
    if (is_job && !waiting.empty()) co_return unavailable("The Job lost its pod: " + waiting);
    if (is_job && waited_s > schedule_s) {
      // A Job tells of a pod that was refused only in an event.
      const std::string about =
          "reason=FailedCreate,involvedObject.uid=" + required_string(owner.at("metadata"), "uid");
      const Json events = co_await api_.list(kEvent, "", about);
      if (!events.empty()) waiting = events.back().value("message", "");
    }
    if (waited_s > schedule_s && !waiting.empty())
      co_return invalid("Kubernetes makes no pod: " + waiting);
  }
  for (const PodState& pod : pods) {
    if (pod.has_ended) continue;  // evicted, and replaced by another
    if (pod.failure) co_return co_await failure_of(api_, pod);
    if (pod.is_unschedulable && waited_s > schedule_s)
      co_return invalid("The pod cannot be scheduled: " + pod.waiting);
    waiting = pod.waiting;
  }
  if (waited_s <= schedule_s + settings_.workers.start_timeout_s) co_return std::nullopt;
  co_return unavailable(
      concat("The pod had not started after ", fixed(waited_s, 0), " s. ", waiting));
}

}  // namespace corral::runtime
