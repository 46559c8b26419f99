#include "arena/replay/estimate.h"

#include <algorithm>

#include "arena/replay/judge.h"
#include "arena/replay/judge_prompt.h"
#include "inference/chat/turns.h"

namespace corral::replay {
namespace {

std::int64_t tokens_in(const std::string& text) {
  return static_cast<std::int64_t>(chat::estimate_tokens(chat::Segments{{text}}));
}

}  // namespace

void Estimator::add(const Round& round) {
  ++conversations_;
  std::int64_t tokens = 0;
  for (const chat::Turn& turn : chat::turns_of(round.input.conversation))
    tokens += tokens_in(turn.text);
  for (std::size_t model = 0; model < models_.size(); ++model) {
    if (round.replies[model]) {
      ++reused_replies_;
      continue;
    }
    const Submission& speaker = serving::pick_speaker(models_[model], seed_of(round.input));
    const GenerationParams& params = speaker.spec.params;
    // An endpoint may ignore `n`, and is then asked for each candidate in turn.
    reply_requests_ += speaker.remote() ? params.best_of : 1;
    asked_.insert(models_[model].id);
    bill(speaker, params.best_of, std::min<std::int64_t>(tokens, params.max_input_tokens),
         params.max_output_tokens);
  }
  for (const Match& match : round.matches) add_match(round, match, tokens);
}

void Estimator::add_match(const Round& round, const Match& match,
                          std::int64_t conversation_tokens) {
  if (round.ruling(match).basis != Basis::kMissing) {
    reused_pairs_ += round.needs_judge(match) ? 1 : 0;
    return;
  }
  asked_.insert(judge_.id);
  std::int64_t tokens = conversation_tokens;
  for (const std::size_t side : {match.a, match.b}) {
    const std::optional<ReplayReply>& reply = round.replies[side];
    tokens += reply ? tokens_in(reply->text) : models_[side].spec.params.max_output_tokens;
  }
  if (judge_.is_classifier()) {
    ++judge_requests_;
    return bill(judge_, 1, tokens + conversation_tokens, 0);
  }
  const Submission& speaker = serving::pick_speaker(judge_, seed_of(round.input));
  const GenerationParams params = judging_model(speaker).params;
  const auto requests = std::ranges::count_if(match.orders, [](const auto& one) { return !one; });
  judge_requests_ += requests;
  tokens += tokens_in(judge_prompt(rubric_, {}, {}, 0));
  bill(speaker, requests, std::min<std::int64_t>(tokens, params.max_input_tokens),
       params.max_output_tokens);
}

void Estimator::bill(const Submission& speaker, std::int64_t requests, std::int64_t input_tokens,
                     std::int64_t output_tokens) {
  if (speaker.spec.price) {
    max_cost_ += speaker.spec.price->of(requests * input_tokens, requests * output_tokens);
  } else if (speaker.remote()) {
    unpriced_.insert(speaker.id);
  }
}

Json Estimator::json() const {
  return {{"conversations", conversations_},
          {"requests", reply_requests_ + judge_requests_},
          {"reply_requests", reply_requests_},
          {"judge_requests", judge_requests_},
          {"reused_replies", reused_replies_},
          {"reused_pairs", reused_pairs_},
          {"max_cost", max_cost_},
          {"unpriced", unpriced_}};
}

}  // namespace corral::replay
