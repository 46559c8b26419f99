// Adapters beside their base, against the same changes merged into it.
#include <map>
#include <numeric>

#include "inference/engine/merged_weights.h"
#include "inference/engine/reference_backend.h"
#include "inference/engine/sampler.h"
#include "random_model.h"

namespace corral::engine {
namespace {

GenerateRequest adapted_request(std::shared_ptr<const Adapter> adapter, int prompt_tokens = 70) {
  return {.prompt = test::random_tokens(prompt_tokens, 3),
          .n = 3,
          .max_tokens = 6,
          .sampling = {.temperature = 1e6},
          .seed = 5,
          .adapter = std::move(adapter)};
}

// The log-probabilities that the reference back end gives the replies, with the changes merged.
test::Table merged_logprobs(const Architecture& model, std::span<const LowRankChange> changes,
                            const test::Tokens& prompt, const std::vector<test::Tokens>& replies) {
  const RandomWeights base;
  const MergedWeights merged(base, tensor_table(model), changes);
  const auto backend =
      make_reference_backend(model, merged, {.pages = 20, .page_tokens = 8, .states = 4});
  test::Table all;
  for (const test::Tokens& reply : replies) {
    test::Tokens whole = prompt;
    whole.insert(whole.end(), reply.begin(), reply.end());
    const test::Table logits = raw_outputs(*backend, whole, 100);
    all.emplace_back();
    for (std::size_t at = prompt.size(); at < whole.size(); ++at)
      all.back().push_back(logits[at - 1][whole[at]] - log_sum_exp(logits[at - 1]));
  }
  return all;
}

TEST(Adapters, SeveralInOneStepEachMatchTheirMergedModel) {
  for (const auto& [name, small] : test::small_models()) {
    SCOPED_TRACE(name);
    const Architecture model = test::with_every_expert(small);
    std::vector<std::vector<LowRankChange>> all = {random_changes(model, 16, 1),
                                                   {},
                                                   random_changes(model, 3, 2),
                                                   random_changes(model, 37, 3)};
    // As one that targets only the queries and the values.
    std::erase_if(all[2], [index = 0](const LowRankChange&) mutable { return ++index % 2 == 0; });
    const test::Tokens prompt = adapted_request(nullptr).prompt;
    // The reference is slow, and nearly uniform draws give the same replies almost every time.
    std::map<std::pair<std::size_t, std::vector<test::Tokens>>, test::Table> known;
    const auto expected = [&](std::size_t i, const std::vector<test::Tokens>& replies) {
      test::Table& logprobs = known[{i, replies}];
      if (logprobs.empty()) logprobs = merged_logprobs(model, all[i], prompt, replies);
      return logprobs;
    };
    test::for_each_instruction_set([&] {
      for (const bool int8 : {false, true}) {
        Engine engine(test::cpu_backend(model, int8, 16384), {});
        std::vector<test::Pending> pending;
        pending.reserve(all.size());
        for (const auto& changes : all) {
          pending.push_back(test::start(
              engine,
              adapted_request(changes.empty() ? nullptr : engine.load_adapter(changes, {}))));
        }
        for (std::size_t i = 0; i < all.size(); ++i) {
          const test::Generated found = pending[i].result.get();
          const double tolerance = int8 ? 0.25 : 1e-3;
          EXPECT_TRUE(test::all_near(found.logprobs, expected(i, found.ids), tolerance));
          EXPECT_EQ(
              static_cast<bool>(test::all_near(found.logprobs, expected(1, found.ids), tolerance)),
              all[i].empty());
        }
      }
    });
  }
}

TEST(Adapters, AReplyHasTheSameBitsAloneAndInACrowd) {
  const Architecture model = test::small_llama();
  Engine engine(test::cpu_backend(model, true), {.step_tokens = 50});
  const auto load = [&](int seed) {
    return engine.load_adapter(random_changes(model, 5, seed), {});
  };
  const test::Generated alone = test::generate(engine, adapted_request(load(1)));
  const std::vector adapters = {load(2), load(1), load(3)};
  test::Pending before = test::start(engine, adapted_request(adapters[0], 33));
  test::Pending own = test::start(engine, adapted_request(adapters[1]));
  test::Pending after = test::start(engine, adapted_request(adapters[2], 9));
  EXPECT_EQ(own.result.get().logprobs, alone.logprobs);
  before.result.wait();
  after.result.wait();
}

TEST(Adapters, TheCacheNeverMixesThem) {
  for (const Architecture& model : {test::small_llama(), test::small_qwen35()}) {
    Engine engine(test::cpu_backend(model, false, 16384), {});
    const auto cached = [&](const std::shared_ptr<const Adapter>& adapter) {
      return test::generate(engine, adapted_request(adapter, 100)).outcome.cached_tokens;
    };
    EXPECT_EQ(cached(nullptr), 0);
    // The second may well get the address that the first had.
    for (const int seed : {1, 2}) {
      const auto adapter = engine.load_adapter(random_changes(model, 2, seed), {});
      EXPECT_EQ(cached(adapter), 0);
      EXPECT_GE(cached(adapter), 64);
    }
    EXPECT_GE(cached(nullptr), 64);
  }
}

TEST(Adapters, OneEndsItsRepliesAtItsOwnTokens) {
  const Architecture model = test::small_llama();
  test::Tokens every_id(model.vocab);
  std::iota(every_id.begin(), every_id.end(), 0);
  Engine engine(test::cpu_backend(model), {.eos_ids = every_id});
  const auto length = [&](const std::shared_ptr<const Adapter>& adapter) {
    return test::generate(engine, adapted_request(adapter)).ids.front().size();
  };
  EXPECT_EQ(length(nullptr), 1U);
  EXPECT_EQ(length(engine.load_adapter(random_changes(model, 1, 1), {})), 6U);
  EXPECT_EQ(length(engine.load_adapter(random_changes(model, 1, 1), every_id)), 1U);
}

}  // namespace
}  // namespace corral::engine
