// The seam between the scheduler and a device. A back end owns the weights, the cache's memory and
// the sampling; the scheduler sees only the numbers of pages and states.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "inference/engine/adapter.h"
#include "inference/engine/architecture.h"
#include "inference/engine/cache_shape.h"
#include "inference/engine/request.h"

namespace corral::engine {

using PageId = std::int32_t;
// A slot that holds every recurrent layer's state for one sequence.
using StateId = std::int32_t;
inline constexpr StateId kNoState = -1;

// Consecutive tokens of one sequence. Position p's keys and values are in slot p % page_tokens of
// pages[p / page_tokens]: the step writes these tokens' own, and all earlier ones are there.
struct Segment {
  std::span<const TokenId> tokens;
  int position = 0;  // of the first token
  std::span<const PageId> pages;
  // Recurrent layers start from one state, or from zeros, and leave their result in another or the
  // same. No other segment of the step uses `state_out`.
  StateId state_in = kNoState;
  StateId state_out = kNoState;
};

// Segments whose first `shared_pages` pages are the same, and full, so attention reads them once.
struct PrefixGroup {
  int shared_pages = 0;
  std::vector<Segment> segments;
  const Adapter* adapter = nullptr;  // changes these rows' products
};

struct PageCopy {
  PageId from = 0;
  PageId to = 0;
};

// One token to sample. The scheduler supplies the randomness, so a seed means the same everywhere.
struct Draw {
  SamplingParams params;
  std::span<const TokenId> history;  // the candidate's own tokens
  double uniform = 0;                // in [0, 1)
  // The prompt's distinct tokens, in rising order. Only the repetition penalty needs them.
  std::span<const TokenId> prompt_ids;
};

// Asks for the head's output at a row: sampled once for each draw, or raw if there are no draws.
struct Readout {
  int row = 0;
  std::vector<Draw> draws;
};

// The tokens of all segments, in order, are the step's rows.
struct Step {
  std::vector<PageCopy> copies;  // made first
  std::vector<PrefixGroup> groups;
  std::vector<Readout> readouts;  // by rising row
  int sampleable_ids = 0;
};

struct Sample {
  TokenId id = 0;
  float logprob = 0;
};

struct ReadoutResult {
  std::vector<Sample> samples;
  std::vector<float> raw;  // logits, or a classifier's scores
};

class Backend {
 public:
  Backend(const Architecture& model, CacheShape cache) : architecture(model), cache_shape(cache) {}
  virtual ~Backend() = default;

  // One result for each readout. Called from one thread at a time. After a throw, only the pages
  // and states that the step was to write are undefined.
  virtual std::vector<ReadoutResult> run(const Step& step) = 0;

  // Called from any thread, while steps run.
  [[nodiscard]] virtual std::unique_ptr<Adapter> load_adapter(
      std::span<const LowRankChange> /*changes*/) const {
    throw internal("This back end runs no adapters.");
  }

  const Architecture architecture;
  const CacheShape cache_shape;
};

}  // namespace corral::engine
