#include <iostream>

#include "app/cli/commands.h"
#include "app/cli/model_folder.h"
#include "base/error.h"
#include "base/net/url.h"
#include "base/system.h"
#include "inference/engine/cuda/cuda_backend.h"
#include "inference/worker/worker.h"

namespace corral::cli {
namespace {

// Refuses a GPU that is not there before any weights are downloaded.
checkpoint::Device find_device(const std::string& name) {
  using checkpoint::Device;
  if (name == "cpu") return Device::kCpu;
  if (name == "auto") return engine::cuda::has_card() ? Device::kCuda : Device::kCpu;
  if (name != "cuda") throw invalid("--device must be auto, cpu or cuda, not '" + name + "'.");
  engine::cuda::find_card();
  return Device::kCuda;
}

void run_worker_command(const Arguments& arguments) {
  worker::WorkerOptions options;
  options.name = arguments.text("--served-model-name", arguments.text("--model"));
  options.adapters = arguments.text("--adapters", "");
  options.host = arguments.text("--host", "127.0.0.1");
  options.port = static_cast<int>(arguments.integer("--port", 0, 65535).value_or(8000));
  options.key = env("CORRAL_WORKER_KEY");
  options.load = load_options(arguments, find_device(arguments.text("--device", "auto")));
  if (const auto megabytes = arguments.integer("--cache-mb", 1, 1 << 24)) {
    options.load.cache_bytes = *megabytes << 20;
  }
  options.folder = model_folder(arguments.text("--model"));

  worker::serve(options, [&](int port) {
    // The server that started this worker waits for exactly this line.
    std::cout << "listening on http://" << net::url_host(options.host) << ':' << port << '\n'
              << std::flush;
  });
}

}  // namespace

Command worker_command() {
  return {
      .name = "worker",
      .summary = "Serve one model over HTTP, with no arena",
      .options = {{"--model", "A Hub repo, a model's folder, or an artifact's", Option::kRequired},
                  {"--served-model-name", "What requests call the model (default: as in --model)"},
                  {"--adapters", "A folder of LoRA adapters' folders, which requests may load"},
                  {"--host", "The address to listen on (default 127.0.0.1)"},
                  {"--port", "The port to listen on; 0 takes a free one (default 8000)"},
                  {"--device", "auto, cpu or cuda (default auto: a GPU if this build can use one)"},
                  kEngineQuantizationOption,
                  kThreadsOption,
                  {"--cache-mb", "The key-value cache's limit, in MiB"}},
      .examples = {"corral worker --model ./my-model --port 8000"},
      .run = run_worker_command};
}

}  // namespace corral::cli
