#include "fleet/fake/fleet.h"

namespace corral::serving {
namespace {

using namespace test;

class Replying : public FleetTest {
 protected:
  void SetUp() override {
    Submission one = pending("ash", weights_named("ash"));
    one.reward = reward_named("critic");
    model_ = chat_model_of(deploy(one));
    runtime_.completions.clear();
    runtime_.replies = {"The longest.\nSam: more", "Short.", "Last."};
  }
  Answer reply(const ReplyOptions& options = {}, double timeout_s = 60) {
    return wait(replier_.reply(model_, kHello, timeout_s, options));
  }
  const Json& sent() { return runtime_.completions.back(); }

  ChatModel model_;
};

TEST_F(Replying, TheWorkerGetsTokenIdsAndEveryParameter) {
  model_.params.stopping_words = {"\n", "</s>"};
  const Answer answer = reply({.seed = 5});
  EXPECT_EQ(answer.model_input, "Hi\n>");
  EXPECT_EQ(sent(), parse_json(R"({"model": "model", "prompt": [72, 105, 10, 62], "n": 1,
    "max_tokens": 8, "temperature": 1, "top_p": 1, "top_k": 40, "min_p": 0, "seed": 5,
    "presence_penalty": 0, "frequency_penalty": 0, "repetition_penalty": 1, "logprobs": 0,
    "stop": ["\n", "</s>"], "stop_token_ids": [128], "skip_special_tokens": true, "ignore_eos": false, "stream": false})",
                               "It"));
}

TEST_F(Replying, ThePromptLeavesRoomInTheContextForTheReply) {
  model_.context_length = model_.params.max_output_tokens + 3;
  EXPECT_EQ(reply().input_tokens, 3U);
}

TEST_F(Replying, ItKeepsWithinTheContextThatTheOperatorGivesThePlatform) {
  std::get<OnWorker>(model_.place).platform = platforms::find_platform("vllm");
  host_.shapes["vllm"].context_tokens = model_.params.max_output_tokens + 3;
  EXPECT_EQ(reply().input_tokens, 3U);
}

TEST_F(Replying, ATokenThatTheModelLacksIsNotSentAsAStop) {
  model_.params.stopping_words = {"</s>"};
  std::get<OnWorker>(model_.place).vocabulary_size = 128;
  reply();
  EXPECT_EQ(sent().at("stop_token_ids").dump(), "[]");
}

TEST_F(Replying, TheRewardModelChoosesAmongCutCandidatesAndElseLikelihoodDoes) {
  model_.params.best_of = 3;
  const Answer ranked = reply();
  EXPECT_EQ(ranked.text, "The longest.");
  EXPECT_EQ(ranked.output_tokens, 12U);
  EXPECT_EQ(ranked.reward_input, "Hi\n>The longest.\n");
  model_.reward.reset();
  EXPECT_EQ(reply().text, "Last.");
}

TEST_F(Replying, AnEmptyCandidateIsNeverScored) {
  model_.params.best_of = 3;
  runtime_.replies = {"<think>Hmm", "Short.", " "};
  const Answer answer = reply();
  EXPECT_EQ(answer.reward_input, "Hi\n>Short.\n");
  for (const chat::Candidate& one : answer.candidates) EXPECT_EQ(!one.reward, one.text.empty());
}

TEST_F(Replying, OfSeveralCandidatesOnlyTheBestIsStreamed) {
  model_.params.best_of = 3;
  std::vector<std::string> pieces;
  reply({.on_text = [&](std::string piece) { pieces.push_back(std::move(piece)); }});
  EXPECT_EQ(pieces, std::vector<std::string>{"The longest."});
  EXPECT_EQ(sent().at("stream"), false);
}

TEST_F(Replying, GreedyCandidatesAreGeneratedOnce) {
  model_.params.temperature = 0;
  model_.params.best_of = 4;
  EXPECT_EQ(reply().candidates.size(), 4U);
  EXPECT_EQ(runtime_.completions.size(), 1U);
  EXPECT_EQ(sent().at("n"), 1);
}

TEST_F(Replying, APlatformsLimitOnChoicesSplitsTheRequestWithDistinctSeeds) {
  std::get<OnWorker>(model_.place).platform = platforms::find_platform("llama-server");
  model_.params.best_of = 11;
  EXPECT_EQ(reply({.seed = 1}).candidates.size(), 11U);
  ASSERT_EQ(runtime_.completions.size(), 2U);
  EXPECT_EQ(sent().at("n"), 3);
  EXPECT_NE(sent().at("seed"), runtime_.completions[0].at("seed"));
}

TEST_F(Replying, OneReplyTooManyIsRefusedButBackgroundWorkIsNot) {
  settings_.workers.max_replies = 1;
  runtime_.held = {"answer lab/ash"};
  runtime_.steps.clear();
  Answer first;
  background_.spawn(net::into(replier_.reply(model_, kHello, 60), first));
  wait_for_step("answer lab/ash");
  EXPECT_THROW(reply(), Overloaded);
  EXPECT_TRUE(fails_with([&] { reply({.is_background = true}, 0.01); }, "no reply within 0.01 s",
                         ErrorKind::kUnavailable));
  runtime_.held.clear();
  wait_until([&] { return !first.text.empty(); });
  EXPECT_FALSE(reply().text.empty());
}

TEST_F(Replying, AStopBeforeTheFirstWordIsTriedAgainWithoutStopsAndThenFails) {
  runtime_.replies = {"<think>", "<think>\nHmm</think>\nHi\nSam: more"};
  std::string text;
  for (int tries = 0; runtime_.completions.size() < 2 || !sent().at("stop").empty(); ++tries) {
    ASSERT_LT(tries, 2);
    text = reply().text;
  }
  EXPECT_EQ(text, "Hi");
  runtime_.replies = {" "};
  EXPECT_THROW(reply({.counted_for = "ash"}), EmptyReply);
  EXPECT_EQ(replier_.take_counts().at("ash").replies.empty, 1);
}

TEST_F(Replying, EveryCandidateIsPaidForAndATimeoutIsAFailure) {
  model_.params.best_of = 3;
  model_.price = Price{1e6, 2e6};
  reply({.counted_for = "ash"});
  runtime_.held = {"answer lab/ash"};
  EXPECT_THROW(reply({.counted_for = "ash"}, 0.01), Error);
  const LiveUsage usage = replier_.take_counts().at("ash").usage;
  EXPECT_EQ(usage.output_tokens, 12 + 6 + 5);
  EXPECT_EQ(usage.cost, 4 + 2 * 23);
  EXPECT_EQ(usage.requests, 2);
  EXPECT_EQ(usage.failures, 1);
  EXPECT_EQ(usage.latency.count(), 1);
}

TEST_F(Replying, AWorkersRefusalKeepsItsKind) {
  runtime_.faults["answer lab/ash"] = {invalid("It is too long.")};
  EXPECT_TRUE(fails_with([&] { reply(); }, "The worker refused: It is too long."));
}

TEST(PickSpeaker, ABlendsMembersSpeakInProportionAndASeedFixesWhich) {
  const Submission ash = deployed("ash", Remote{});
  const Submission blend = deployed("blend", Blend{{ash, ash, ash, deployed("elm", Remote{})}});
  int by_ash = 0;
  for (int seed = 0; seed < 1000; ++seed) {
    by_ash += pick_speaker(blend, seed).id == "ash" ? 1 : 0;
    EXPECT_EQ(&pick_speaker(blend, seed), &pick_speaker(blend, seed));
  }
  EXPECT_NEAR(by_ash, 750, 50);
  const Submission classifier = deployed("critic", reward_named("critic").weights);
  EXPECT_TRUE(fails_with([&] { pick_speaker(classifier); }, "cannot chat"));
}

}  // namespace
}  // namespace corral::serving
