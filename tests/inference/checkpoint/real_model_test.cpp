#include <cmath>
#include <iostream>
#include <utility>

#include "base/system.h"
#include "base/text.h"
#include "inference/checkpoint/checkpoint.h"
#include "inference/checkpoint/quantize.h"
#include "inference/engine/cpu/cpu_backend.h"
#include "inference/engine/cpu/kernels.h"
#include "inference/engine/harness.h"
#include "inference/tokenizer/tokenizer.h"
#include "support/support.h"
#include "support/temp_dir.h"

namespace corral::checkpoint {
namespace {

constexpr std::size_t kTokensPerChat = 256;

// The start of each model-written chat: one speaker's persona, then the conversation.
std::vector<test::Tokens> persona_chats() {
  const tokenizer::Tokenizer tokenizer(test::real_model_dir());
  std::vector<test::Tokens> chats;
  std::string chat;
  for (const std::string& line : split(read_file(test::input_file("persona_chats.txt")), '\n')) {
    if (line.empty()) {
      chats.push_back(tokenizer.encode(std::exchange(chat, ""), tokenizer::Specials::kWithout));
      EXPECT_GE(chats.back().size(), kTokensPerChat);
      chats.back().resize(kTokensPerChat);
    } else if (chat.empty()) {
      chat = concat("<|im_start|>system\n", line, "<|im_end|>\n<|im_start|>user\n");
    } else {
      chat += line + '\n';
    }
  }
  return chats;
}

// Each token's log-probabilities for the next, through all the chats.
test::Table predictions(const fs::path& folder, bool int8, const std::vector<test::Tokens>& chats) {
  const Checkpoint checkpoint(folder);
  const auto backend = engine::cpu::make_cpu_backend(
      checkpoint.config.architecture, checkpoint,
      {.int8 = int8, .threads = core_count(), .cache_bytes = kDefaultCacheBytes});
  const auto log_sum_exp = engine::cpu::best_kernels().log_sum_exp;
  test::Table all;
  for (const test::Tokens& chat : chats) {
    for (std::vector<float>& logits : test::raw_outputs(*backend, chat, 128)) {
      const float total = log_sum_exp(logits.data(), static_cast<int>(logits.size()));
      for (float& logit : logits) logit -= total;
      all.push_back(std::move(logits));
    }
    all.pop_back();
  }
  return all;
}

double perplexity(const test::Table& predicted, const std::vector<test::Tokens>& chats) {
  double surprise = 0;
  std::size_t row = 0;
  for (const test::Tokens& chat : chats) {
    for (std::size_t i = 1; i < chat.size(); ++i) surprise -= predicted[row++][chat[i]];
  }
  return std::exp(surprise / static_cast<double>(row));
}

// Kullback and Leibler's, for each token. It is steadier than the change of perplexity.
double divergence(const test::Table& exact, const test::Table& rounded) {
  double sum = 0;
  for (std::size_t row = 0; row < exact.size(); ++row) {
    for (std::size_t id = 0; id < exact[row].size(); ++id)
      sum += std::exp(exact[row][id]) * (exact[row][id] - rounded[row][id]);
  }
  return sum / static_cast<double>(exact.size());
}

TEST(RealModel, Int8PerplexityIsWithinOnePercentOfFullPrecision) {
  const auto chats = persona_chats();
  ASSERT_EQ(chats.size(), 6);
  const test::TempDir artifact;
  quantize(test::real_model_dir(), artifact.path(), Quantization::kInt8);

  const test::Table exact = predictions(test::real_model_dir(), false, chats);
  const test::Table rounded = predictions(artifact.path(), true, chats);
  const double full = perplexity(exact, chats);
  const double int8 = perplexity(rounded, chats);
  const double nats = divergence(exact, rounded);
  std::cout << "Perplexity: " << full << " in float32, " << int8 << " in int8; divergence " << nats
            << "\n";
  EXPECT_LT(nats, 0.01);
  EXPECT_LT(full, 20) << "the model should make sense of English";
  EXPECT_NEAR(int8 / full, 1, 0.01);
}

}  // namespace
}  // namespace corral::checkpoint
