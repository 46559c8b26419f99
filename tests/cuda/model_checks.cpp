// Whole models with random weights, against the reference back end.
#include <algorithm>
#include <cmath>
#include <future>
#include <limits>
#include <map>
#include <random>

#include "checks.h"
#include "inference/engine/cuda/self_check.h"
#include "inference/engine/engine.h"
#include "inference/engine/random_weights.h"
#include "inference/engine/reference_backend.h"
#include "inference/engine/sampler.h"
#include "inference/engine/small_models.h"

namespace corral::test {
namespace {

// As in the start-up check, a larger embedding keeps layers from magnifying each other's rounding.
constexpr float kSteadyingScale = 4;

using Change = std::function<void(Architecture&)>;

Architecture changed(Architecture model, const Change& change) {
  change(model);
  return model;
}

// One narrow layer, with `heads` heads to its key-value head.
Architecture one_layer(int heads, int head_dim, const Change& change = [](Architecture&) {}) {
  const AttentionSpec attention{.heads = heads,
                                .kv_heads = 1,
                                .head_dim = head_dim,
                                .scale = 1 / std::sqrt(static_cast<float>(head_dim)),
                                .rope = 0};
  return changed({.hidden = 32,
                  .vocab = kSmallVocab,
                  .context = kAgreementTokens,
                  .layers = {{attention, 32}},
                  .ropes = {plain_rope(10000, head_dim)},
                  .norm_epsilon = 1e-5F},
                 change);
}

Architecture only_recurrent(const RecurrenceSpec& spec) {
  return one_layer(1, 2, [&](Architecture& a) {
    a.layers = {{std::nullopt, 32}, {std::nullopt, 32}};
    a.recurrence = spec;
    a.embedding_scale = kSteadyingScale;
  });
}

// The name says what the shape is for.
std::map<std::string, Architecture> awkward_shapes() {
  const auto windowed = [](Architecture& a) { a.layers[0].attention->window = 70; };
  return {
      {"the start-up check of Mistral-Nemo", cuda::miniature_of(one_layer(4, 128))},
      {"the start-up check of GPT-2", cuda::miniature_of(small_gpt2())},
      {"the start-up check of a small Gemma 4", cuda::miniature_of(small_gemma4())},
      {"the start-up check of a small Qwen3.5", cuda::miniature_of(small_qwen35())},
      {"heads wider than a warp's reach", one_layer(2, 132)},
      {"heads of 96 in a window", one_layer(1, 96, windowed)},
      {"heads of 512 in a window", one_layer(2, 512, windowed)},
      {"gated heads of 256, a quarter turned", one_layer(2, 256,
                                                         [](Architecture& a) {
                                                           a.gated_attention = true;
                                                           a.qk_norm = HeadNorm::kAllHeads;
                                                           a.ropes = {plain_rope(10000, 64)};
                                                         })},
      {"odd widths, and 7 heads to a key", one_layer(7, 6,
                                                     [](Architecture& a) {
                                                       a.hidden = 37;
                                                       a.layers[0].mlp_width = 70;
                                                       a.mlp_bias = true;
                                                       a.names.modules[Role::kMlpIn] = {
                                                           "mlp.gate_up_proj"};
                                                     })},
      {"odd widths in experts and layer inputs",
       one_layer(2, 16,
                 [](Architecture& a) {
                   a.hidden = 37;
                   a.layers[0].has_experts = true;
                   a.experts = {
                       .count = 2, .chosen = 2, .width = 21, .own_norms = true, .gates_mlp = true};
                   a.layer_input_width = 13;
                   a.layer_input_vocab = a.vocab;
                 })},
      {"recurrent keys of 128, and no attention", only_recurrent({1, 2, 128, 16, 4})},
      {"odd widths in a recurrence", only_recurrent({1, 3, 36, 23, 2})},
      {"an MLP wider than a block",
       one_layer(2, 16, [](Architecture& a) { a.layers[0].mlp_width = 8224; })},
      {"hidden states, with normalised heads", one_layer(2, 16,
                                                         [](Architecture& a) {
                                                           a.headless = true;
                                                           a.qk_norm = HeadNorm::kEachHead;
                                                         })},
  };
}

void check_scheduled_steps(Checks& checks, const std::string& name, const Architecture& model) {
  for (const Kind& kind : checks.kinds) check_agreement(checks, name, model, kind);
}

std::vector<TokenId> some_tokens(int count) {
  std::minstd_rand random(count);
  std::vector<TokenId> tokens(count);
  for (TokenId& id : tokens) id = static_cast<TokenId>(random() % kSmallVocab);
  return tokens;
}

Outputs reference_outputs(const Architecture& model, const std::vector<TokenId>& tokens) {
  const CacheShape cache{.pages = 1, .page_tokens = model.context, .states = 1};
  return raw_outputs(*make_reference_backend(model, RandomWeights(), cache), tokens, model.context);
}

// Two turns of a chat, with several candidates each. The second starts from the cache, and its
// larger step comes between replays of the same graphs. Gives the worst error of a log-probability.
double chat_error(const Architecture& model) {
  constexpr int kCandidates = 3;
  Engine engine(on_device(model, RandomWeights()), {.step_tokens = cuda::kStepTokens});
  std::vector<TokenId> prompt = some_tokens(53);
  double worst = 0;
  for (const int cached_tokens : {0, 32}) {
    std::vector<std::vector<SampledToken>> replies(kCandidates);
    std::promise<Outcome> done;
    engine.generate(
        {.prompt = prompt, .n = kCandidates, .max_tokens = 14, .seed = 1},
        [&](const SampledToken& token) {
          replies[token.candidate].push_back(token);
          return true;
        },
        [&](Outcome outcome) { done.set_value(std::move(outcome)); });
    const Outcome outcome = done.get_future().get();
    if (outcome.error) throw Error(*outcome.error);
    if (outcome.cached_tokens != cached_tokens) throw internal("The cache was not used.");

    std::vector<TokenId> tokens;
    for (const auto& reply : replies) {
      tokens = prompt;
      for (const SampledToken& token : reply) tokens.push_back(token.id);
      const Outputs logits = reference_outputs(model, tokens);
      for (std::size_t i = 0; i < reply.size(); ++i) {
        const std::vector<float>& row = logits[prompt.size() - 1 + i];
        worst = std::max<double>(worst,
                                 std::abs(row[reply[i].id] - log_sum_exp(row) - reply[i].logprob));
      }
    }
    prompt = tokens;
    std::ranges::copy(some_tokens(55), std::back_inserter(prompt));
  }
  return worst;
}

// Rounding sends a few tokens to other experts, so this is the error that 4 in 5 tokens stay under.
double usual_error(const Architecture& model, int step_tokens) {
  const std::vector<TokenId> tokens = some_tokens(100);
  const Outputs found = raw_outputs(*on_device(model, RandomWeights()), tokens, step_tokens);
  const Outputs expected = reference_outputs(model, tokens);
  std::vector<double> errors(tokens.size());
  for (std::size_t i = 0; i < errors.size(); ++i) {
    errors[i] = relative_error({found.at(i)}, {expected[i]});
  }
  std::ranges::sort(errors);
  return errors[errors.size() * 4 / 5];
}

class OverflowingWeights : public RandomWeights {
  void read_floats(const TensorSpec& tensor, int first_row,
                   std::span<float> values) const override {
    RandomWeights::read_floats(tensor, first_row, values);
    if (tensor.role == Role::kMlpIn) std::ranges::fill(values, std::numeric_limits<float>::max());
  }
};

}  // namespace

void check_agreement(Checks& checks, const std::string& name, const Architecture& model,
                     const Kind& kind, const std::vector<int>& ranks) {
  const Agreement most = cuda::tolerated(kind.quantization);
  checks.at_most(name + ": " + kind.name + " against the CPU", most.overall_error, [&] {
    const Agreement agreement = cuda::agreement_on_device(model, kind.quantization, ranks);
    if (agreement.wrong_samples > 0) throw internal("Its samples are not the CPU's.");
    if (agreement.error > most.error)
      throw internal("One token's error is " + std::to_string(agreement.error) + ".");
    return agreement.overall_error;
  });
}

void check_models(Checks& checks, bool is_brief) {
  for (const auto& [name, model] : awkward_shapes()) {
    if (!is_brief || name.starts_with("the start-up")) check_scheduled_steps(checks, name, model);
  }
  for (auto [family, model] : small_models()) {
    if (is_brief && family != "olmo") continue;
    if (model.experts.count > 0) model.embedding_scale = kSteadyingScale;
    const std::string name = "a small " + family;
    check_scheduled_steps(checks, name, with_every_expert(model));
    checks.at_most(name + ": two turns of a chat against the CPU", 0.1,
                   [&] { return chat_error(with_every_expert(model)); });
    if (model.experts.count == 0) continue;
    checks.at_most(name + ": choosing experts against the CPU", 0.04,
                   [&] { return std::max(usual_error(model, 100), usual_error(model, 5)); });
  }
}

void check_refusals(Checks& checks) {
  for (const auto& [name, model] :
       {std::pair("", small_llama()), {", through experts", small_glm()}}) {
    checks.refuses(std::string("outputs that are not numbers") + name, "not a finite number", [&] {
      const std::vector<TokenId> tokens{1, 2, 3};
      const std::vector<PageId> pages{0};
      on_device(model, OverflowingWeights())
          ->run({.groups = {{.segments = {{tokens, 0, pages}}}},
                 .readouts = {{.row = 2, .draws = {{.params = {.top_p = 0.5F, .top_k = 5}}}}},
                 .sampleable_ids = model.vocab});
    });
  }
  const auto refuses = [&](const std::string& name, const char* words, const Architecture& model) {
    checks.refuses(name, words, [&] { on_device(model, RandomWeights()); });
  };
  refuses("a model that does not fit", "of GPU memory",
          one_layer(2, 16, [](Architecture& a) { a.hidden = 1 << 16, a.vocab = 1 << 24; }));
  refuses("too wide a head", "the size of a head is 1026", one_layer(2, 1026));
  refuses("too many experts", "the number of experts is 1025",
          changed(small_qwen35(), [](Architecture& a) { a.experts.count = 1025; }));
  refuses("too wide a recurrent key", "may be at most 256", only_recurrent({1, 1, 260, 8, 4}));
  refuses("an odd recurrent key", "a multiple of 4", only_recurrent({1, 1, 6, 8, 4}));
  refuses("layer norms on heads", "layer norms",
          changed(small_llama(), [](Architecture& a) { a.layer_norm = true; }));
}

}  // namespace corral::test
