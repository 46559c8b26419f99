// The client of the `remote` platform: any OpenAI-compatible endpoint.
#pragma once

#include <string>
#include <vector>

#include "chat/conversation.h"
#include "chat/reply.h"
#include "domain/submission.h"
#include "net/client.h"

namespace corral::serving {

// The submission's settings for which OpenAI's API has no place. Empty on the native platform.
std::vector<std::string> unapplied_settings(const Spec& spec);

// The conversation as the chat route's `messages`. The memory and example are the system message.
Json chat_messages(const chat::Conversation& conversation);

// Gets `best_of` candidates for `input`, which is the messages or the prompt's text.
net::Task<std::vector<chat::Candidate>> generate_remotely(net::Client& client, const Spec& spec,
                                                          std::string key, Json input);

}  // namespace corral::serving
