// A submission as the judge of pairs: a chat model with a rubric, or a reward model.
#pragma once

#include <array>
#include <string>

#include "arena/replay/round.h"
#include "fleet/serving/replier.h"

namespace corral::replay {

// The same on every run, so that a blend's member and a worker's sampling are too.
std::int64_t seed_of(const ReplayInput& input);

// A chat model's settings for judging. Corral changes only those that its developer did not set.
serving::ChatModel judging_model(const Submission& speaker);

// The conversation as `model` can read it beside these replies, in either order. Nothing if the
// replies alone are too long for it.
net::Task<std::optional<std::size_t>> context_bytes_for(serving::Replier& replier,
                                                        const serving::ChatModel& model,
                                                        const std::string& rubric,
                                                        const Round& round, const Match& match);

// The chat in which a judge is asked.
chat::Conversation question_of(std::string prompt);
Judgement judgement_in(const serving::Answer& answer);

// A reward model reads each reply by itself, so one pair of scores settles both orders.
std::array<Judgement, 2> judgements_from(double reward_a, double reward_b);

}  // namespace corral::replay
