#include "fleet/runtime/local/local.h"

#include <cstdlib>

#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/system.h"
#include "base/text.h"
#include "fleet/runtime/start_log.h"

namespace corral::runtime {
namespace {

// Reads output until the native worker names its address, or to its end.
net::Task<> read_until_listening(net::Process& process, bool is_native, std::string& url,
                                 StartLog& log) {
  constexpr std::string_view kListening = "listening on ";
  while (const auto line = co_await process.read_line()) {
    if (is_native && line->starts_with(kListening)) {
      url = line->substr(kListening.size());
      co_return;
    }
    log.read(line->starts_with("corral: ") ? line->substr(8) : *line);
  }
}

fs::path installed_program(const std::string& platform, const Settings& settings) {
  const PlatformSettings& set = settings.platforms.at(platform);
  if (const auto found = net::find_program(set.program)) return *found;
  throw invalid(concat(platform, " is not installed on the server; its operator can name it in ",
                       "platforms.", set.key, "."));
}

net::ProcessSpec worker_process(const platforms::Traits& traits, const Settings& settings,
                                const platforms::Launch& launch) {
  net::ProcessSpec command = own_subcommand(launch.arguments);
  if (traits.is_built_in) return command;
  command.program = installed_program(traits.name, settings);
  if (traits.has_child_processes) {
    // They would outlive a server that is killed, and go on holding the GPU. The
    // shell leaves a watcher that ends them all when the server's end of standard input closes.
    // It also keeps the output open, should the program be a script that sends its own elsewhere.
    const char* watched = R"(exec 3<&0; (read -r _ <&3; kill -9 0) & exec "$0" "$@" 3<&-)";
    command.arguments.insert(command.arguments.begin(), {"-c", watched, command.program});
    command.program = "/bin/sh";
  }
  for (const char* name : {"PATH", "HOME", "USER", "CUDA_VISIBLE_DEVICES"}) {
    // Even if it is empty, which is how every GPU is hidden.
    if (const char* value = std::getenv(name)) command.environment[name] = value;
  }
  for (const auto& [name, value] : launch.environment) command.environment[name] = value;
  return command;
}

}  // namespace

void Local::check_installed(const platforms::Platform& platform) const {
  if (!platform.traits.is_built_in) installed_program(platform.traits.name, settings_);
}

net::Task<std::string> Local::run_worker(const WorkerSpec& spec, OnReady on_ready) {
  const std::string& id = spec.weights.artifact_id;
  co_await run_job(jobs::request_for(jobs::Kind::kPull, id, catalog_), {});
  const platforms::Traits& traits = platforms::platform_of(spec.weights).traits;
  const bool is_native = traits.is_built_in;
  const int port = is_native ? 0 : net::free_port(executor_);
  const platforms::Launch launch =
      launch_of(spec.weights, settings_, host_, catalog_.folder().path(id), "127.0.0.1", port);
  const std::string key = random_hex(24);
  net::ProcessSpec command = worker_process(traits, settings_, launch);
  command.environment[launch.key_variable] = key;
  net::Guard loading;
  net::Guard assigned;
  const capacity::GpuClaim claim = capacity::gpu_claim(spec.weights, host_);
  if (claim.gpus > 0) {
    // Those that share GPUs load one at a time, so that each finds the memory that is left.
    loading = co_await locks_.lock("load on a GPU");
    assigned = co_await gpus_.assign(spec.name, claim);
    command.environment["CUDA_VISIBLE_DEVICES"] = gpus_.visible_devices(spec.name);
    if (claim.is_reserved && claim.bytes == host_.gpu_bytes()) loading.reset();
  }
  net::Process process(executor_, command);

  std::string url;
  std::string end;
  StartLog start_log;
  StartLog later_errors;
  bool has_hung = false;
  bool is_displaced = false;
  const auto follow_output = [&]() -> net::Task<> {
    net::Task<> start = read_until_listening(process, is_native, url, start_log);
    if (!is_native)
      start = net::race(std::move(start), until_healthy(concat("http://127.0.0.1:", port), url));
    if (!co_await net::finishes_within(settings_.workers.start_timeout_s, std::move(start))) {
      throw unavailable(concat("The worker was not ready within ",
                               settings_.workers.start_timeout_s, " s.",
                               start_log.has_error() ? " " + start_log.cause() : ""));
    }
    loading.reset();
    if (url.empty()) co_return;
    log_info(concat("Worker ", spec.name, " is ready, as process ", process.id(), "."));
    on_ready(key, std::vector{url});
    const auto relay = [&]() -> net::Task<> {
      // The other servers print lines for every request.
      while (const auto line = co_await process.read_line()) {
        if (is_native) log_warning(concat("Worker ", spec.name, ": ", *line));
        if (!is_native && line->find("Error") != line->npos) later_errors.read(*line);
      }
    };
    const auto kill_if_hung = [&]() -> net::Task<> {
      co_await until_hung(url);
      has_hung = true;
      process.kill();
    };
    const auto leave_if_displaced = [&]() -> net::Task<> {
      co_await gpus_.until_displaced(spec.name);
      is_displaced = true;
      const Stopwatch waited;
      while (on_ready(key, {}) && waited.seconds() < settings_.arena.reply_timeout_s)
        co_await net::sleep(0.05);
      process.kill();
    };
    co_await net::race(relay(), net::race(kill_if_hung(), leave_if_displaced()));
    on_ready(key, {});
  };
  // Its children would keep its output open after its own end; `wait` kills them.
  std::vector<net::Task<>> watching;
  watching.push_back(follow_output());
  watching.push_back(net::into(process.wait(), end));
  co_await net::all(std::move(watching));
  // Only the operator sees it, since it may quote a request.
  if (later_errors.has_error())
    log_warning(concat("Worker ", spec.name, " had reported: ", later_errors.cause()));
  if (has_hung) co_return concat("hung for ", settings_.workers.hang_timeout_s, " s");
  if (is_displaced) co_return "left its GPU to a worker that needs more of it";
  if (!url.empty()) co_return end;
  const bool has_refused_model = is_native && process.exit_code() == 2;
  if (has_refused_model) throw invalid(start_log.cause());
  throw unavailable(concat("The worker ", end, " while starting. ", start_log.cause()));
}

net::Task<net::Reply> Local::post(const WorkerAddress& worker, std::string path, Json body,
                                  double timeout_s) {
  const net::Call call{.method = "POST",
                       .url = worker.url + path,
                       .bearer = worker.key,
                       .body = dump_json(body),
                       .timeout_s = timeout_s,
                       .is_direct = true};
  co_return co_await client_.send(call);
}

net::Task<> Local::load_adapter(const WorkerSpec& adapter, const WorkerAddress& base) {
  // When a base restarts, all its adapters come at once.
  const net::Guard turn = co_await locks_.lock("load an adapter", settings_.pipeline.max_jobs);
  const std::string& id = adapter.weights.artifact_id;
  co_await run_job(jobs::request_for(jobs::Kind::kPull, id, catalog_), {});
  const Json body = {{"lora_name", adapter.name},
                     {"lora_path", catalog_.folder().path(id).string()}};
  const net::Reply reply =
      co_await post(base, "/v1/load_lora_adapter", body, settings_.workers.start_timeout_s);
  if (reply.ok()) co_return;
  const std::string cause = "The worker could not load the adapter: " + reply.complaint();
  throw reply.status == 400 ? invalid(cause) : unavailable(cause);
}

net::Task<> Local::unload_adapter(const WorkerSpec& adapter, const WorkerAddress& base) {
  constexpr double kLongestWaitS = 10;
  const Json body = {{"lora_name", adapter.name}};
  try {
    co_await post(base, "/v1/unload_lora_adapter", body, kLongestWaitS);  // it may not have loaded
  } catch (const Error& error) {
    log_warning(concat("Could not unload ", adapter.name, ". ", error.what()));
  }
}

net::Task<bool> Local::is_healthy(std::string url) {
  const net::Call call{.url = url + "/health",
                       .timeout_s = std::min(settings_.workers.hang_timeout_s, 10.0)};
  try {
    co_return (co_await client_.send(call)).ok();
  } catch (const Error&) {
    co_return false;
  }
}

net::Task<> Local::until_healthy(std::string candidate, std::string& url) {
  while (!co_await is_healthy(candidate)) co_await net::sleep(0.2);
  url = candidate;
}

net::Task<> Local::until_hung(std::string url) {
  const double limit_s = settings_.workers.hang_timeout_s;
  // One failure could be this server's own pause, so it takes two in a row.
  int failures = 0;
  for (Stopwatch since_healthy; failures < 2 || since_healthy.seconds() < limit_s;) {
    co_await net::sleep(limit_s / 10);
    failures = co_await is_healthy(url) ? 0 : failures + 1;
    if (failures == 0) since_healthy = {};
  }
}

}  // namespace corral::runtime
