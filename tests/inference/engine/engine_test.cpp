#include "inference/engine/engine.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <latch>
#include <limits>
#include <numeric>
#include <random>
#include <set>
#include <thread>

#include "random_model.h"
#include "support/support.h"

namespace corral::engine {
namespace {

using test::fails_with;
using test::generate;
using test::Generated;
using test::random_tokens;
using test::small_llama;
using test::start;
using test::Tokens;

// Passes steps on to a real back end, after a test has seen them.
class Watched : public Backend {
 public:
  Watched(std::unique_ptr<Backend> inner, std::function<void(const Step&)> watch)
      : Backend(inner->architecture, inner->cache_shape),
        inner_(std::move(inner)),
        watch_(std::move(watch)) {}

  std::vector<ReadoutResult> run(const Step& step) override {
    watch_(step);
    return inner_->run(step);
  }

 private:
  std::unique_ptr<Backend> inner_;
  std::function<void(const Step&)> watch_;
};

Engine plain_engine(EngineOptions options = {}, int cache_tokens = 4096) {
  return {test::cpu_backend(small_llama(), false, cache_tokens), std::move(options)};
}

Engine watched_engine(std::function<void(const Step&)> watch, EngineOptions options = {},
                      const Architecture& model = small_llama()) {
  return {std::make_unique<Watched>(test::cpu_backend(model), std::move(watch)),
          std::move(options)};
}

std::function<void(const Step&)> count_rows(std::vector<int>& rows) {
  return [&rows](const Step& step) {
    rows.push_back(0);
    for (const PrefixGroup& group : step.groups) {
      for (const Segment& part : group.segments)
        rows.back() += static_cast<int>(part.tokens.size());
    }
  };
}

GenerateRequest seeded(int prompt_tokens, int n, int max_tokens, unsigned seed = 1) {
  return {
      .prompt = random_tokens(prompt_tokens, seed), .n = n, .max_tokens = max_tokens, .seed = seed};
}

std::vector<float> softmax(std::vector<float> logits) {
  for (float& logit : logits) logit = std::exp(logit);
  const float total = std::accumulate(logits.begin(), logits.end(), 0.0F);
  for (float& logit : logits) logit /= total;
  return logits;
}

Architecture classifier() {
  Architecture model = small_llama();
  model.labels = 3;
  return model;
}

class EveryModel : public testing::TestWithParam<std::pair<std::string, Architecture>> {
 protected:
  const Architecture& model = GetParam().second;
};

INSTANTIATE_TEST_SUITE_P(Engine, EveryModel, testing::ValuesIn(test::small_models()),
                         [](const auto& each) { return each.param.first; });

// Each prompt starts with the one before, as a chat's next turn does.
TEST_P(EveryModel, EachCandidateContinuesThePromptAsIfAlone) {
  const auto reference = test::reference_backend(model);
  Engine engine(test::cpu_backend(model), {.step_tokens = 24});
  for (const int prompt_tokens : {1, 32, 45, 90, 120}) {
    const GenerateRequest request = seeded(prompt_tokens, 3, 20);
    const Generated found = generate(engine, request);
    test::Table expected;
    for (const Tokens& ids : found.ids) {
      ASSERT_EQ(ids.size(), 20U);
      Tokens all = request.prompt;
      all.insert(all.end(), ids.begin(), ids.end());
      const test::Table logits = test::raw_outputs(*reference, all, 100);
      expected.emplace_back();
      for (int i = 0; i < 20; ++i) {
        expected.back().push_back(std::log(softmax(logits[prompt_tokens - 1 + i])[ids[i]]));
      }
    }
    EXPECT_TRUE(test::all_near(found.logprobs, expected, 1e-3));
    EXPECT_EQ(found.finishes, std::vector(3, FinishReason::kLength));
    EXPECT_GE(found.outcome.cached_tokens, prompt_tokens == 120 ? 64 : 0);
  }
}

TEST(Engine, TheReferenceBackEndGivesTheSameTokensForASeed) {
  Engine reference(test::reference_backend(small_llama()), {});
  Engine fast = plain_engine();
  EXPECT_EQ(generate(fast, seeded(23, 4, 12)).ids, generate(reference, seeded(23, 4, 12)).ids);
}

TEST_P(EveryModel, ResultsDoNotDependOnTheBatchOrTheCache) {
  std::vector<GenerateRequest> requests;
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): a test must repeat
  const auto up_to = [&](int most) { return 1 + static_cast<int>(random() % most); };
  for (unsigned i = 0; i < 40; ++i) {
    // Three families of prompts, each cut at many lengths, so that they share pages.
    requests.push_back(seeded(up_to(150), up_to(9), up_to(40), i % 3));
    requests.back().seed = i;
    requests.back().sampling = {.top_k = 20, .frequency_penalty = 0.3F};
    requests.back().stop_token_ids = {5};
  }
  for (const bool int8 : {false, true}) {
    // Too small for all at once, and for all of some requests' candidates at once.
    auto backend = test::cpu_backend(model, int8, model.recurrent_layers() > 0 ? 1536 : 352, 3);
    const CacheShape cache = backend->cache_shape;
    Engine crowded(std::move(backend), {.step_tokens = 13});
    std::vector<test::Pending> pending;
    for (const GenerateRequest& request : requests) {
      pending.push_back(start(crowded, request));
      const RequestId other = start(crowded, requests[up_to(39)]).id;
      if (up_to(2) == 1) crowded.cancel(other);
    }
    int cached_tokens = 0;
    for (std::size_t i = 0; i < requests.size(); ++i) {
      Engine alone(test::cpu_backend(model, int8, 4096, 1), {});
      const Generated expected = generate(alone, requests[i]);
      const Generated found = pending[i].result.get();
      ASSERT_EQ(found.ids, expected.ids) << "request " << i;
      ASSERT_TRUE(test::all_near(found.logprobs, expected.logprobs, 1e-5));
      cached_tokens += found.outcome.cached_tokens;
    }
    EXPECT_GT(cached_tokens, 0);
    const int longest = std::min(cache.pages * cache.page_tokens, model.context - 1);
    EXPECT_EQ(generate(crowded, seeded(longest, 1, 1, 99)).ids[0].size(), 1U) << "no page was lost";
    EXPECT_EQ(generate(crowded, seeded(1, 9, 2)).ids[8].size(), 2U) << "no state was lost";
  }
}

TEST(Engine, SamplesFollowTheModelsDistribution) {
  const Tokens prompt = random_tokens(4, 1);
  const auto expected =
      softmax(test::raw_outputs(*test::reference_backend(small_llama()), prompt, 4).back());
  Engine engine = plain_engine();
  constexpr int kRequests = 200;
  constexpr int kCandidates = 100;
  std::vector<double> counts(expected.size());
  for (unsigned seed = 0; seed < kRequests; ++seed) {
    const GenerateRequest request{
        .prompt = prompt, .n = kCandidates, .max_tokens = 1, .seed = seed};
    for (const Tokens& ids : generate(engine, request).ids) ++counts[ids.at(0)];
  }
  double chi_square = 0;
  for (std::size_t id = 0; id < counts.size(); ++id) {
    const double mean = static_cast<double>(expected[id]) * kRequests * kCandidates;
    chi_square += (counts[id] - mean) * (counts[id] - mean) / mean;
  }
  EXPECT_NEAR(chi_square, 74, 45) << "74 degrees of freedom, so a standard deviation of 12";
}

TEST(Engine, EachCandidateHasItsOwnRandomStream) {
  Engine engine = plain_engine();
  const auto eight = generate(engine, seeded(10, 8, 12)).ids;
  EXPECT_EQ(std::set(eight.begin(), eight.end()).size(), 8U);
  EXPECT_EQ(generate(engine, seeded(10, 2, 12)).ids, std::vector(eight.begin(), eight.begin() + 2));
  GenerateRequest unseeded = seeded(10, 1, 30);
  unseeded.seed.reset();
  EXPECT_NE(generate(engine, unseeded).ids, generate(engine, unseeded).ids);
}

TEST(Engine, PenaltiesCountACandidatesOwnTokensAndNotThePrompt) {
  Engine engine = plain_engine({.sampleable_ids = 4});
  for (TokenId id = 0; id < 4; ++id) {
    GenerateRequest request{
        .prompt = Tokens(20, id), .max_tokens = 60, .sampling = {.temperature = 0}};
    request.sampling.frequency_penalty = 2;
    // A strong penalty evens out the counts. Had it seen the prompt, this id would hardly appear.
    EXPECT_NEAR(std::ranges::count(generate(engine, request).ids[0], id), 15, 3);
  }
}

TEST(Engine, RepetitionCoversThePromptEvenFromTheCacheAndEachCandidatesOwnTokens) {
  Engine engine = plain_engine();
  // So strong a penalty takes a seen token's logit to about 0 or below, and the best unseen wins.
  GenerateRequest request{.prompt = Tokens(small_llama().vocab / 2),
                          .n = 3,
                          .max_tokens = 6,
                          .sampling = {.top_k = 3, .repetition_penalty = 1e6F},
                          .seed = 1};
  std::iota(request.prompt.begin(), request.prompt.end(), 0);
  const Generated fresh = generate(engine, request);
  for (const Tokens& ids : fresh.ids) {
    EXPECT_GT(std::ranges::min(ids), request.prompt.back());
    EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), 6);
  }
  const Generated cached = generate(engine, request);
  EXPECT_GT(cached.outcome.cached_tokens, 0);
  EXPECT_EQ(cached.ids, fresh.ids);
  request.n = 1;
  EXPECT_EQ(generate(engine, request).ids[0], fresh.ids[0]);
}

TEST(Engine, NeverSamplesAPaddingRow) {
  Engine engine = plain_engine({.sampleable_ids = 10});
  for (const Tokens& ids : generate(engine, seeded(5, 8, 30)).ids)
    EXPECT_LT(std::ranges::max(ids), 10);
  Engine larger_tokenizer = plain_engine({.sampleable_ids = 1000});
  EXPECT_LT(std::ranges::max(generate(larger_tokenizer, seeded(5, 1, 200)).ids[0]),
            small_llama().vocab);
}

TEST(Engine, IgnoreEosPassesEndOfTextButNotStopIds) {
  Engine engine = plain_engine({.eos_ids = {0}, .sampleable_ids = 1});
  GenerateRequest request = seeded(5, 1, 6);
  EXPECT_EQ(generate(engine, request).ids[0], Tokens{0});
  EXPECT_EQ(generate(engine, request).finishes[0], FinishReason::kStop);
  request.ignore_eos = true;
  EXPECT_EQ(generate(engine, request).ids[0], Tokens(6, 0));
  request.stop_token_ids = {0};
  EXPECT_EQ(generate(engine, request).ids[0], Tokens{0});
}

TEST(Engine, ComputesThePromptOnceAndDropsAStoppedCandidate) {
  std::vector<int> rows;
  Engine engine = watched_engine(count_rows(rows), {.step_tokens = 64});
  int seen = 0;
  const auto stop_one = [&](const SampledToken& token) {
    return token.candidate != 1 || ++seen < 2;
  };
  EXPECT_EQ(start(engine, seeded(100, 3, 4), stop_one).result.get().ids[1].size(), 2U);
  EXPECT_EQ(rows, (std::vector{64, 36, 3, 2, 2}));
}

TEST(Engine, KeepsAPromptForTheNextTurn) {
  std::vector<int> rows;
  Engine engine = watched_engine(count_rows(rows));
  EXPECT_EQ(generate(engine, seeded(96, 1, 1)).outcome.cached_tokens, 0);
  EXPECT_EQ(generate(engine, seeded(120, 1, 1)).outcome.cached_tokens, 96);
  EXPECT_EQ(rows, (std::vector{96, 24}));
}

TEST(Engine, ARecurrentModelComputesThePromptOnceAndResumesFromSnapshots) {
  std::vector<int> rows;
  Engine engine = watched_engine(count_rows(rows), {}, test::small_qwen35());
  EXPECT_EQ(generate(engine, seeded(112, 8, 2)).outcome.cached_tokens, 0);
  EXPECT_EQ(rows, (std::vector{96, 16, 8})) << "a snapshot is taken near the prompt's end";
  EXPECT_EQ(generate(engine, seeded(150, 1, 1)).outcome.cached_tokens, 96);

  // Another chat with the same character parts from this one where there is no snapshot yet.
  GenerateRequest other = seeded(150, 1, 1);
  other.prompt[64] ^= 1;
  EXPECT_EQ(generate(engine, other).outcome.cached_tokens, 0);
  other.prompt[64] ^= 2;
  EXPECT_EQ(generate(engine, other).outcome.cached_tokens, 64);
}

TEST_P(EveryModel, ScoresSequencesAsIfEachWereAlone) {
  Architecture scorer = model;
  scorer.labels = 3;
  scorer.tied_head = false;
  std::vector<Tokens> sequences = {random_tokens(80, 1), random_tokens(120, 1), {7}};
  const auto reference = test::reference_backend(scorer);
  Engine engine(test::cpu_backend(scorer), {.step_tokens = 30});
  for (; !sequences.empty(); sequences.pop_back()) {
    test::Table expected;
    for (const Tokens& ids : sequences) {
      expected.push_back(test::raw_outputs(*reference, ids, 99).back());
    }
    EXPECT_TRUE(test::all_near(test::score(engine, sequences).scores, expected, 1e-3));
  }
}

TEST(Engine, ALongPromptJoinsWithoutHoldingUpDecoding) {
  std::vector<int> rows;
  Engine engine = watched_engine(count_rows(rows), {.step_tokens = 32});
  test::Pending second;
  const auto start_second = [&](const SampledToken&) {
    if (second.id == 0) second = start(engine, seeded(70, 1, 1, 2));
    return true;
  };
  start(engine, seeded(4, 2, 6), start_second).result.get();
  second.result.get();
  EXPECT_EQ(rows, (std::vector{4, 32, 32, 12, 2, 2}));
}

TEST(Engine, ScoresSequencesOverTheirSharedStart) {
  std::vector<Tokens> sequences = {random_tokens(50, 1), random_tokens(90, 1),
                                   random_tokens(60, 1)};
  sequences[2][55] ^= 1;
  const auto reference = test::reference_backend(classifier());
  test::Table expected;
  for (const Tokens& ids : sequences)
    expected.push_back(test::raw_outputs(*reference, ids, 99).back());

  std::vector<int> rows;
  Engine engine = watched_engine(count_rows(rows), {.step_tokens = 30}, classifier());
  EXPECT_TRUE(test::all_near(test::score(engine, sequences).scores, expected, 1e-3));
  EXPECT_EQ(rows, (std::vector{30, 19, 30, 23})) << "49 shared tokens, then 1 + 41 + 11";
  EXPECT_TRUE(test::all_near(test::score(engine, sequences).scores, expected, 1e-3));

  sequences.push_back({7});
  expected.push_back(test::raw_outputs(*reference, {7}, 1).back());
  Engine one_at_a_time(test::cpu_backend(classifier(), false, 96), {});
  EXPECT_TRUE(test::all_near(test::score(one_at_a_time, sequences).scores, expected, 1e-3));
}

TEST(Engine, AHeadlessModelGivesWhatItsHeadWouldRead) {
  const std::vector<Tokens> sequences = {random_tokens(40, 1), random_tokens(70, 1)};
  Architecture headless = classifier();
  headless.headless = true;
  Engine whole(test::reference_backend(classifier()), {});
  const test::Table expected = test::score(whole, sequences).scores;
  const std::vector<float> head = read_stacked(
      test::RandomWeights(), select(tensor_table(classifier()), Role::kHead, kOuter, false));

  for (const bool is_reference : {true, false}) {
    Engine engine(is_reference ? test::reference_backend(headless) : test::cpu_backend(headless),
                  {});
    const test::Table states = test::score(engine, sequences).scores;
    test::Table scores;
    for (const std::vector<float>& state : states) {
      ASSERT_EQ(std::ssize(state), headless.hidden);
      scores.emplace_back(headless.labels);
      for (std::size_t i = 0; i < head.size(); ++i) {
        scores.back()[i / state.size()] += head[i] * state[i % state.size()];
      }
    }
    EXPECT_TRUE(test::all_near(scores, expected, 1e-3));
  }
}

TEST(Engine, BoundsItsQueueAndCancels) {
  std::latch entered(1);
  std::latch gate(1);
  Engine engine = watched_engine(
      [&](const Step&) {
        if (!entered.try_wait()) entered.count_down();
        gate.wait();
      },
      {.max_requests = 2});
  test::Pending running = start(engine, seeded(5, 1, 100));
  entered.wait();
  test::Pending waiting = start(engine, seeded(5, 1, 100));
  EXPECT_TRUE(fails_with([&] { start(engine, seeded(5, 1, 1)); }, "2 requests open",
                         ErrorKind::kUnavailable));
  engine.cancel(running.id);
  engine.cancel(waiting.id);
  gate.count_down();

  const Generated first = running.result.get();
  EXPECT_TRUE(first.outcome.cancelled);
  EXPECT_EQ(first.ids[0].size(), 1U);
  EXPECT_TRUE(waiting.result.get().ids[0].empty());
  engine.cancel(running.id);
  EXPECT_FALSE(generate(engine, seeded(5, 1, 1)).outcome.cancelled);
}

TEST(Engine, AFailedStepEndsItsRequestsAndCachesNothing) {
  int steps = 0;
  Engine engine = watched_engine([&](const Step&) {
    if (++steps == 1) throw std::runtime_error("The device fell over.");
  });
  EXPECT_STREQ(generate(engine, seeded(70, 2, 3)).outcome.error.value().what(),
               "The device fell over.");
  const Outcome again = generate(engine, seeded(70, 2, 3)).outcome;
  EXPECT_FALSE(again.error);
  EXPECT_EQ(again.cached_tokens, 0);
}

TEST(Engine, EndsOpenRequestsWhenDestroyed) {
  test::Pending pending;
  {
    Engine engine = watched_engine(
        [](const Step&) { std::this_thread::sleep_for(std::chrono::milliseconds(20)); });
    pending = start(engine, seeded(5, 1, 500));
  }
  EXPECT_EQ(pending.result.get().outcome.error.value().kind(), ErrorKind::kUnavailable);
}

TEST(Engine, RefusesWhatCanNeverRun) {
  Engine engine = plain_engine({}, 128);
  const auto refuses = [&](const GenerateRequest& request, std::string_view words) {
    return fails_with([&] { start(engine, request); }, words);
  };
  const auto with = [](SamplingParams params) {
    return GenerateRequest{.prompt = {1}, .sampling = params};
  };
  EXPECT_TRUE(refuses({}, "no tokens"));
  EXPECT_TRUE(refuses({.prompt = {75}}, "Token id 75"));
  EXPECT_TRUE(refuses({.prompt = {-1}}, "Token id -1"));
  EXPECT_TRUE(refuses(seeded(5, 0, 1), "n must"));
  EXPECT_TRUE(refuses(seeded(5, 129, 1), "n must"));
  EXPECT_TRUE(refuses(seeded(5, 1, 0), "max_tokens"));
  EXPECT_TRUE(refuses(seeded(5, 1, std::numeric_limits<int>::max()), "context of 512"));
  EXPECT_TRUE(refuses(seeded(120, 1, 20), "holds 128"));
  EXPECT_TRUE(refuses(with({.temperature = std::nanf("")}), "temperature"));
  EXPECT_TRUE(refuses(with({.top_p = 0}), "top_p"));
  EXPECT_TRUE(refuses(with({.top_k = -2}), "top_k"));
  EXPECT_TRUE(refuses(with({.min_p = 1.5F}), "min_p"));
  EXPECT_TRUE(refuses(with({.presence_penalty = 3}), "presence_penalty"));
  EXPECT_TRUE(refuses(with({.frequency_penalty = -3}), "frequency_penalty"));
  EXPECT_TRUE(refuses(with({.repetition_penalty = 0}), "repetition_penalty"));
  EXPECT_TRUE(fails_with([&] { test::score(engine, {{1}}); }, "not a sequence classifier"));

  Engine scorer(test::cpu_backend(classifier()), {});
  EXPECT_TRUE(fails_with([&] { start(scorer, seeded(5, 1, 1)); }, "cannot generate"));
  EXPECT_TRUE(fails_with([&] { test::score(scorer, {}); }, "from 1 to 128"));
  EXPECT_TRUE(fails_with([&] { test::score(scorer, {{1}, {}}); }, "no tokens"));
}

TEST(Health, AStepThatHangsShowsItsAge) {
  std::latch released(1);
  Engine engine = watched_engine([&](const Step&) { released.wait(); });
  EXPECT_EQ(engine.step_seconds(), 0);
  test::Pending pending = start(engine, seeded(5, 1, 1));
  while (engine.step_seconds() < 0.05) std::this_thread::yield();
  released.count_down();
  EXPECT_EQ(pending.result.get().ids[0].size(), 1U);
  while (engine.step_seconds() > 0) std::this_thread::yield();
}

}  // namespace
}  // namespace corral::engine
