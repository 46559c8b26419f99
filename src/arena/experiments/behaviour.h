// Preference pairs from what users do with replies: ask for another, or edit one.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/vault.h"
#include "store/behaviour.h"

namespace corral::experiments {

// Names what the bot's next message answers, had the history only its first `messages`. It reads
// only the end, since apps drop old messages and rewrite the memory as a chat goes on.
std::string context_digest(const Vault& vault, const chat::Conversation& conversation,
                           std::size_t messages);

// The place of the bot's last message, if the user has gone on from it.
std::optional<std::size_t> kept_reply_in(const chat::Conversation& conversation);

// `offered` is what the user was sent at that place, oldest first.
std::vector<store::BehaviourPair> pairs_from(const chat::Conversation& conversation,
                                             std::size_t kept,
                                             const std::vector<store::OfferedReply>& offered);

// One answered request.
struct Exchange {
  std::string user;
  std::int64_t began_ms = 0;
  chat::Conversation conversation;
  std::vector<store::OfferedReply> replies;
};

// Stores the pairs that its conversation settles, and keeps its own replies until the next does.
void learn_from(store::Sql& sql, const Vault& vault, const Exchange& exchange);

}  // namespace corral::experiments
