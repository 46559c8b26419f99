#include "arena/experiments/behaviour.h"

#include <algorithm>
#include <set>

#include "arena/experiments/user.h"
#include "base/text.h"

namespace corral::experiments {
namespace {

std::string without_spaces(std::string text) {
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; });
  return text;
}

}  // namespace

std::string context_digest(const Vault& vault, const chat::Conversation& conversation,
                           std::size_t messages) {
  constexpr int kMessagesRead = 3;
  std::string text = "context:" + conversation.bot_name;
  int read = 0;
  while (messages > 0 && read < kMessagesRead) {
    const chat::Message& message = conversation.chat_history[--messages];
    if (message.is_system) continue;  // apps move these along with the chat
    text.append(1, '\0').append(message.message);
    ++read;
  }
  // Many chats open with the same words.
  if (read < kMessagesRead) text.append(1, '\0').append(conversation.memory);
  return vault.pseudonym(text);
}

std::optional<std::size_t> kept_reply_in(const chat::Conversation& conversation) {
  bool has_gone_on = false;
  for (std::size_t place = conversation.chat_history.size(); place-- > 0;) {
    const chat::Message& message = conversation.chat_history[place];
    if (conversation.is_from_bot(message)) return has_gone_on ? std::optional(place) : std::nullopt;
    has_gone_on = has_gone_on || !message.is_system;
  }
  return std::nullopt;
}

std::vector<store::BehaviourPair> pairs_from(const chat::Conversation& conversation,
                                             std::size_t kept,
                                             const std::vector<store::OfferedReply>& offered) {
  const std::string& text = conversation.chat_history.at(kept).message;
  const std::string bare = without_spaces(text);
  if (offered.empty() || bare.empty()) return {};
  store::BehaviourPair pair{.conversation = conversation};
  pair.conversation.chat_history.resize(kept);

  // Apps trim replies, and put the speaker's name before them. Neither is the user's edit.
  const std::string label = without_spaces(conversation.bot_name + ":");
  const std::string said = bare.starts_with(label) ? bare.substr(label.size()) : bare;
  auto chosen =
      std::ranges::find(offered, said, [](const auto& one) { return without_spaces(one.text); });
  if (chosen == offered.end()) {
    chosen = std::ranges::find_if(offered, [&](const auto& one) {
      return without_spaces(one.text).find(said) != std::string::npos;
    });
  }
  if (chosen == offered.end()) {
    pair.source = "edit";
    pair.chosen = {text};
    pair.rejected = offered.back();
    return {pair};
  }
  pair.source = "regeneration";
  pair.chosen = *chosen;
  std::vector<store::BehaviourPair> pairs;
  std::set<std::string> seen{without_spaces(chosen->text)};
  for (const store::OfferedReply& other : offered) {
    // The same words on another day were another chat.
    if (std::abs(other.time_ms - chosen->time_ms) >= kRegenerationMs) continue;
    if (seen.insert(without_spaces(other.text)).second) pairs.emplace_back(pair).rejected = other;
  }
  return pairs;
}

void learn_from(store::Sql& sql, const Vault& vault, const Exchange& exchange) {
  const chat::Conversation& conversation = exchange.conversation;
  if (const std::optional<std::size_t> kept = kept_reply_in(conversation)) {
    const std::vector<store::OfferedReply> offered =
        store::take_offered_replies(sql, exchange.user, context_digest(vault, conversation, *kept));
    for (store::BehaviourPair& pair : pairs_from(conversation, *kept, offered)) {
      pair.voter = exchange.user;
      store::insert_behaviour_pair(sql, pair);
    }
  }
  const std::string context = context_digest(vault, conversation, conversation.chat_history.size());
  for (const store::OfferedReply& reply : exchange.replies) {
    store::insert_offered_reply(sql, exchange.user, context, reply);
  }
}

}  // namespace corral::experiments
