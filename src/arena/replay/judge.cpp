#include "arena/replay/judge.h"

#include <algorithm>
#include <cmath>

#include "arena/replay/judge_prompt.h"
#include "base/text.h"

namespace corral::replay {

std::int64_t seed_of(const ReplayInput& input) {
  return std::stoll(input.id.substr(0, 7), nullptr, 16);
}

serving::ChatModel judging_model(const Submission& speaker) {
  constexpr int kInputTokens = 4096;
  constexpr int kOutputTokens = 512;
  serving::ChatModel model = serving::chat_model_of(speaker);
  GenerationParams& params = model.params;
  params.best_of = 1;
  model.reward.reset();
  // Some endpoints refuse any temperature.
  if (!params.is_set("temperature") && speaker.weights()) params.temperature = 0;
  std::erase_if(params.stopping_words, [](const std::string& word) { return trim(word).empty(); });
  if (!params.is_set("max_input_tokens")) params.max_input_tokens = kInputTokens;
  if (!params.is_set("max_output_tokens")) {
    const int context = model.context_length;
    params.max_output_tokens = context > 0 ? std::min(kOutputTokens, context / 4) : kOutputTokens;
  }
  model.reserved_tokens = params.max_output_tokens;
  return model;
}

net::Task<std::optional<std::size_t>> context_bytes_for(serving::Replier& replier,
                                                        const serving::ChatModel& model,
                                                        const std::string& rubric,
                                                        const Round& round, const Match& match) {
  constexpr std::size_t kMostBytesPerToken = 6;
  constexpr std::size_t kLeastBytes = 200;
  for (std::size_t bytes = kMostBytesPerToken * model.prompt_budget(); bytes >= kLeastBytes;
       bytes -= bytes / 4) {
    bool fits = true;
    for (std::size_t order = 0; order < 2 && fits; ++order) {
      const chat::Conversation question = question_of(
          judge_prompt(rubric, round.input.conversation, round.shown(match, order), bytes));
      const serving::Answer preview = co_await replier.preview(model, question);
      fits = preview.cut.is_empty();
    }
    if (fits) co_return bytes;
  }
  co_return std::nullopt;
}

chat::Conversation question_of(std::string prompt) {
  return {.bot_name = "Judge", .user_name = "User", .chat_history = {{"User", std::move(prompt)}}};
}

Judgement judgement_in(const serving::Answer& answer) {
  // A marker in an answer that was cut off may be only a step of its reasoning.
  if (answer.is_cut_off) {
    return {Pick::kUnreadable, answer.text + "\n(Cut off at the judge's max_output_tokens.)"};
  }
  return {read_pick(answer.text), answer.text};
}

std::array<Judgement, 2> judgements_from(double reward_a, double reward_b) {
  const auto of = [](double first, double second) -> Judgement {
    if (std::isnan(first - second)) return {Pick::kUnreadable, "A score is not a number."};
    return {first == second  ? Pick::kTie
            : first > second ? Pick::kFirst
                             : Pick::kSecond,
            concat("It scores A ", fixed(first, 3), " and B ", fixed(second, 3), ".")};
  };
  return {of(reward_a, reward_b), of(reward_b, reward_a)};
}

}  // namespace corral::replay
