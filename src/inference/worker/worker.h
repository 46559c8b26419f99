// The engine behind HTTP; docs/worker.md has the routes.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "inference/checkpoint/load.h"

namespace corral::worker {

struct WorkerOptions {
  std::filesystem::path folder;    // a Hugging Face checkpoint or an artifact
  std::string name;                // what replies call the model
  std::filesystem::path adapters;  // holds the folders that may be loaded; empty for none
  checkpoint::LoadOptions load;    // the worker fills in what comes from the tokenizer
  std::string host;
  int port = 0;                    // 0 takes a free port
  std::optional<std::string> key;  // demanded on every route but /health
};

// Loads the model, calls `on_ready` with the port, and answers until SIGINT or SIGTERM.
void serve(const WorkerOptions& options, const std::function<void(int port)>& on_ready);

}  // namespace corral::worker
