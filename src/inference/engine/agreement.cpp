#include "inference/engine/agreement.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <random>

#include "inference/engine/merged_weights.h"
#include "inference/engine/reference_backend.h"
#include "inference/engine/sampler.h"
#include "inference/engine/scheduler.h"

namespace corral::engine {
namespace {

CacheShape with_half_the_states(CacheShape shape) {
  shape.states /= 2;
  return shape;
}

// The groups that have one adapter, as a step of their own that has none.
struct PartOfStep {
  PartOfStep(const Step& whole, const Adapter* adapter) : step{.copies = whole.copies} {
    int end_row = 0;
    int skipped_rows = 0;
    std::size_t next = 0;
    for (const PrefixGroup& group : whole.groups) {
      int rows = 0;
      for (const Segment& segment : group.segments) rows += static_cast<int>(segment.tokens.size());
      end_row += rows;
      const bool is_own = group.adapter == adapter;
      for (; next < whole.readouts.size() && whole.readouts[next].row < end_row; ++next) {
        if (!is_own) continue;
        step.readouts.push_back({.row = whole.readouts[next].row - skipped_rows});
        readouts.push_back(next);
      }
      if (is_own) step.groups.push_back({group.shared_pages, group.segments});
      if (!is_own) skipped_rows += rows;
    }
  }

  Step step;
  std::vector<std::size_t> readouts;  // where its own are in the whole step
};

// Wraps the back end under test, and runs each step on it twice. The first run writes the same
// pages as the second, but leaves its states in the half of the slots that the scheduler does not
// know.
class Tandem : public Backend {
 public:
  Tandem(Backend& tested, const WeightReader& weights)
      : Backend(tested.architecture, with_half_the_states(tested.cache_shape)),
        tested_(tested),
        weights_(weights) {
    references_[nullptr] = make_reference_backend(architecture, weights, cache_shape);
  }

  std::shared_ptr<const Adapter> add_adapter(std::span<const LowRankChange> changes) {
    std::unique_ptr<Adapter> adapter = tested_.load_adapter(changes);
    adapter->number = static_cast<int>(references_.size());
    references_[adapter.get()] = make_reference_backend(
        architecture, MergedWeights(weights_, tensor_table(architecture), changes), cache_shape);
    return adapter;
  }

  std::vector<ReadoutResult> run(const Step& step) override {
    run_references(step);
    Step undrawn = step;
    for (Readout& readout : undrawn.readouts) readout.draws.clear();
    for (PrefixGroup& group : undrawn.groups) {
      for (Segment& segment : group.segments) segment.state_out += cache_shape.states;
    }
    const std::vector<ReadoutResult> raw = tested_.run(undrawn);
    std::vector<ReadoutResult> results = tested_.run(step);
    for (std::size_t i = 0; i < raw.size(); ++i) {
      found_.push_back(raw[i].raw);
      wrong_samples_ +=
          count_wrong_samples(results[i], raw[i].raw, step.readouts[i], step.sampleable_ids);
    }
    return results;
  }

  [[nodiscard]] Agreement agreement() const {
    return {relative_error(found_, expected_),
            relative_error(as_one_row(found_), as_one_row(expected_)), wrong_samples_};
  }

 private:
  void run_references(const Step& step) {
    const std::size_t first = expected_.size();
    expected_.resize(first + step.readouts.size());
    for (const auto& [adapter, reference] : references_) {
      const PartOfStep part(step, adapter);
      const std::vector<ReadoutResult> results = reference->run(part.step);
      for (std::size_t i = 0; i < results.size(); ++i)
        expected_[first + part.readouts[i]] = results[i].raw;
    }
  }

  Backend& tested_;
  const WeightReader& weights_;
  std::map<const Adapter*, std::unique_ptr<Backend>> references_;  // null is the base's
  Outputs found_, expected_;
  int wrong_samples_ = 0;
};

SequenceGroup trial_group(const Backend& backend, int prompt_tokens, int branches,
                          SamplingParams sampling,
                          std::shared_ptr<const Adapter> adapter = nullptr) {
  std::minstd_rand random(prompt_tokens);
  const auto extended = [&](std::vector<TokenId> tokens, int count) {
    while (count-- > 0)
      tokens.push_back(static_cast<TokenId>(random() % backend.architecture.vocab));
    return tokens;
  };
  const std::vector<TokenId> prompt = extended({}, prompt_tokens);
  if (backend.architecture.generates()) {
    return {{.prompt = prompt,
             .n = branches,
             .max_tokens = 5,
             .sampling = sampling,
             .seed = 1,
             .adapter = std::move(adapter)},
            [](const SampledToken&) { return true; },
            backend.cache_shape};
  }
  std::vector<std::vector<TokenId>> sequences(branches);
  for (int i = 0; i < branches; ++i) sequences[i] = extended(prompt, 1 + 6 * i);
  return {sequences, backend.cache_shape};
}

}  // namespace

Outputs raw_outputs(Backend& backend, const std::vector<TokenId>& tokens, int step_tokens) {
  const int size = static_cast<int>(tokens.size());
  std::vector<PageId> pages(backend.cache_shape.pages_for(size));
  std::iota(pages.rbegin(), pages.rend(), 0);
  Outputs outputs;
  for (int position = 0; position < size; position += step_tokens) {
    const int count = std::min(step_tokens, size - position);
    const Segment segment{std::span(tokens).subspan(position, count), position, pages,
                          position == 0 ? kNoState : 0, 0};
    Step step{.groups = {{.segments = {segment}}}};
    for (int row = 0; row < count; ++row) step.readouts.push_back({.row = row});
    for (auto& result : backend.run(step)) outputs.push_back(std::move(result.raw));
  }
  return outputs;
}

double relative_error(const Outputs& found, const Outputs& expected) {
  constexpr double kUnlike = std::numeric_limits<double>::infinity();
  if (found.empty() || found.size() != expected.size()) return kUnlike;
  double worst = 0;
  double squares = 0;
  for (std::size_t row = 0; row < found.size(); ++row) {
    if (found[row].size() != expected[row].size()) return kUnlike;
    double differences = 0;
    for (std::size_t i = 0; i < found[row].size(); ++i) {
      differences += std::pow(found[row][i] - expected[row][i], 2);
      squares += std::pow(expected[row][i], 2);
    }
    if (!std::isfinite(differences)) return kUnlike;
    worst = std::max(worst, differences);
  }
  return std::sqrt(worst * static_cast<double>(found.size()) / squares);
}

Outputs as_one_row(const Outputs& outputs) {
  Outputs joined(1);
  for (const auto& row : outputs) joined[0].insert(joined[0].end(), row.begin(), row.end());
  return joined;
}

int count_wrong_samples(const ReadoutResult& found, std::span<const float> logits,
                        const Readout& readout, int sampleable_ids) {
  const ReadoutResult host = read_out(logits, log_sum_exp(logits), readout, sampleable_ids);
  int wrong = 0;
  for (std::size_t i = 0; i < host.samples.size(); ++i) {
    const Sample drawn = found.samples.at(i);
    const bool is_near = std::abs(drawn.logprob - host.samples[i].logprob) < 1e-3F;
    if (drawn.id != host.samples[i].id || !is_near) ++wrong;
  }
  return wrong;
}

Agreement measure_agreement(Backend& backend, const WeightReader& weights,
                            std::span<const std::vector<LowRankChange>> adapters) {
  constexpr int kTrialStepTokens = 48;
  std::optional<Error> failure;
  const DoneCallback on_done = [&](const Outcome& outcome) {
    if (outcome.error) failure = outcome.error;
  };
  const SamplingParams narrowed{.temperature = 3,
                                .top_p = 0.9F,
                                .top_k = 20,
                                .presence_penalty = 1,
                                .repetition_penalty = 1.3F};
  Tandem tandem(backend, weights);
  std::list<Ticket> tickets;
  const auto add = [&](SequenceGroup group) {
    tickets.push_back({tickets.size() + 1, std::move(group), on_done});
  };
  if (adapters.empty()) {
    add(trial_group(tandem, 30, 5, {.temperature = 2}));
    add(trial_group(tandem, 170, 3, narrowed));
  }
  // These are short, so that they all run at once, with the base's rows between two adapters'.
  for (std::size_t i = 0; i < adapters.size(); ++i) {
    add(trial_group(tandem, i == 0 ? 37 : 9, 2, {}, tandem.add_adapter(adapters[i])));
    if (i == 0) add(trial_group(tandem, 6, 2, {}));
  }

  Scheduler scheduler(tandem, kTrialStepTokens, backend.architecture.vocab - 1);
  scheduler.add(std::move(tickets));
  while (!scheduler.is_idle()) scheduler.step();
  if (failure) throw Error(*failure);
  return tandem.agreement();
}

}  // namespace corral::engine
