// A request to OpenAI's chat completions, in Corral's terms.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "domain/generation.h"
#include "domain/tags.h"
#include "inference/chat/conversation.h"

namespace corral {

// A message's content, which is a string or a list of text parts. Nothing if it is neither.
std::optional<std::string> message_text(const Json& content);

struct ChatRequest {
  std::string model;
  chat::Conversation conversation;
  Tags tags;  // the keys of `metadata` that are no part of the conversation, and fit
  int choices = 1;
  bool streams = false;
  bool streams_usage = false;
};

struct ChatSampling {
  // Puts the request's parameters in place of the submission's.
  std::function<void(GenerationParams&)> apply = [](GenerationParams&) {};
  std::optional<std::int64_t> seed;
};

// Each throws a kInvalid Error that names every field at fault. A field that would not change the
// reply is ignored, and one that asks for what Corral cannot do, such as tools, is refused.
ChatRequest parse_chat_request(const Json& body);
ChatSampling parse_chat_sampling(const Json& body, const GenerationLimits& limits);

// From `messages` and `metadata` alone. The system messages at the start are the memory.
chat::Conversation parse_chat_messages(const Json& body);

}  // namespace corral
