#pragma once

#include <memory>
#include <string>

#include "base/net/async.h"
#include "inference/checkpoint/inspect.h"
#include "inference/engine/engine.h"
#include "inference/tokenizer/tokenizer.h"

namespace corral::worker {

// The worker's model, or an adapter of it. Copies share the engine, and must all be destroyed while
// their event loop still exists, since the engine's thread posts to that.
struct Model {
  std::string name;
  net::Executor executor;
  tokenizer::Tokenizer tokenizer;
  checkpoint::ModelSummary summary;
  std::shared_ptr<engine::Engine> engine;
  std::shared_ptr<const engine::Adapter> adapter;
  // Requests that the engine has accepted and not yet ended. Only the event loop touches it.
  std::shared_ptr<int> open_requests = std::make_shared<int>(0);
};

}  // namespace corral::worker
