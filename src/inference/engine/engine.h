// Runs one model for many requests at once, on a thread of its own.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "inference/engine/adapter.h"
#include "inference/engine/request.h"

namespace corral::engine {

class Backend;

struct EngineOptions {
  std::vector<TokenId> eos_ids;
  // A classifier is read at a sequence's last token that is not this one, as it was trained.
  std::optional<TokenId> pad_id;
  // Only ids below this are sampled: the tokenizer's size. 0 means every row of the embedding.
  int sampleable_ids = 0;
  std::size_t max_requests = 256;  // waiting and running together
  int step_tokens = 256;           // a longer prompt is computed in chunks, between decode steps
};

// Every method is thread-safe and returns without waiting for the model.
class Engine {
 public:
  // The most candidates or sequences in one request.
  static constexpr int kMaxCandidates = 128;

  Engine(std::unique_ptr<Backend> backend, EngineOptions options);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  // Waits for the step in progress, then ends every open request with a kUnavailable error.
  ~Engine();

  // Throws kInvalid for a request that can never run (a parameter out of range, an unknown token
  // id, too long for the context or the cache, the wrong kind of model) and kUnavailable when
  // max_requests are open. No callback runs for a request that threw.
  RequestId generate(GenerateRequest request, TokenCallback on_token, DoneCallback on_done);

  // A sequence classifier's raw scores, or a headless model's final hidden states. What the
  // sequences have in common at their start is computed once. Throws as `generate` does.
  RequestId score(std::vector<std::vector<TokenId>> sequences, DoneCallback on_done);

  // Blocks while it reads the changes, which must fit the model. Steps go on meanwhile, except
  // while a GPU checks its first adapter.
  std::shared_ptr<const Adapter> load_adapter(std::span<const LowRankChange> changes,
                                              std::vector<TokenId> eos_ids);

  // Ends the request after the step in progress. Does nothing if it has ended already.
  void cancel(RequestId id);

  // How long the step in progress has run; 0 between steps. It tells a hung device from a busy one.
  [[nodiscard]] double step_seconds() const;

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace corral::engine
