// Measures how far a back end is from the reference one.
#pragma once

#include <span>
#include <vector>

#include "inference/engine/backend.h"
#include "inference/engine/tensors.h"

namespace corral::engine {

using Outputs = std::vector<std::vector<float>>;  // of the head, for each of some rows

// The head's raw output after each token, computed `step_tokens` at a time in pages out of order.
Outputs raw_outputs(Backend& backend, const std::vector<TokenId>& tokens, int step_tokens);

// The worst row's root-mean-square difference, as a share of the root mean square of all that is
// expected. Infinite if the shapes differ or a value is not finite.
double relative_error(const Outputs& found, const Outputs& expected);

Outputs as_one_row(const Outputs& outputs);

// The samples whose token or log-probability is not what the host draws from the same logits.
int count_wrong_samples(const ReadoutResult& found, std::span<const float> logits,
                        const Readout& readout, int sampleable_ids);

struct Agreement {
  double error = 0;          // the relative_error of every readout
  double overall_error = 0;  // of the same as one row, so that a single unlucky token counts little
  int wrong_samples = 0;     // judged by the back end's own logits
};

// What `measure_agreement` needs of the model's context, and of the cache.
inline constexpr int kAgreementTokens = 512;
inline int agreement_cache_tokens(const Architecture& model) {
  return model.recurrent_layers() > 0 ? 24 * kTokensPerState : kAgreementTokens;
}

// Runs a few requests side by side, with prompts in chunks and branches that share them, and
// repeats each step on the reference back end. `weights` are those that `backend` was made from.
// Any `adapters` are loaded, each gets a request beside one for the base, and their rows are
// repeated on merged weights. Only a model that generates may have them.
Agreement measure_agreement(Backend& backend, const WeightReader& weights,
                            std::span<const std::vector<LowRankChange>> adapters = {});

}  // namespace corral::engine
