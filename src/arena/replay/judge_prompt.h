// What a chat model is asked when it judges a pair, and how its answer is read.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "domain/replay.h"

namespace corral::replay {

// It shows about `context_bytes` of the conversation at most: the start of its instructions, and
// its newest messages. The replies are always whole. An empty rubric is Corral's own.
std::string judge_prompt(const std::string& rubric, const chat::Conversation& conversation,
                         const std::array<std::string, 2>& replies, std::size_t context_bytes);

// The marker that ends the answer, or else the one marker that it uses.
Pick read_pick(std::string_view answer);

// Changes with the judge and with any word of what it is told, so that no verdict is reused
// across such a change.
std::string judge_method(const std::string& judge_id, const std::string& rubric);

}  // namespace corral::replay
