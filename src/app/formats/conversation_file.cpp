#include "app/formats/conversation_file.h"

#include <algorithm>
#include <set>

#include "app/formats/example_files.h"
#include "app/formats/example_record.h"
#include "base/error.h"
#include "base/hash.h"
#include "domain/conversation.h"

namespace corral::formats {
namespace {

constexpr const char* kConversationColumns = "messages, conversations, chat_history or prompt";

chat::Conversation unanswered_context(const Json& record) {
  if (!has_context(record)) {
    throw invalid(std::string("a conversation needs ") + kConversationColumns + ".");
  }
  chat::Conversation conversation = context_from(record);
  auto& history = conversation.chat_history;
  const auto is_from_bot = [&](const chat::Message& one) { return conversation.is_from_bot(one); };
  const auto last_of_user = std::find_if(history.rbegin(), history.rend(), [&](const auto& one) {
    return !one.is_system && !is_from_bot(one);
  });
  if (last_of_user != history.rend()) {
    history.erase(std::find_if(last_of_user.base(), history.end(), is_from_bot), history.end());
  } else if (!has_own_conversation(record)) {  // in which a character may speak first
    throw invalid("the conversation has no message from the user to answer.");
  }
  return conversation;
}

}  // namespace

std::vector<LoggedConversation> read_conversations(const fs::path& path) {
  std::vector<LoggedConversation> logged;
  std::set<std::string> contexts_of_pairs;
  const auto take = [&](const Json& record) {
    const bool is_pair = has_both_replies(record);
    chat::Conversation conversation =
        is_pair ? parse_preference(record).conversation : unanswered_context(record);
    check_conversation_size(conversation);
    if (!is_pair ||
        contexts_of_pairs.insert(sha256(dump_json(conversation_json(conversation)))).second) {
      logged.push_back({std::move(conversation), text_at(record, "conversation_id")});
    }
  };
  const auto is_header = [](const Json& header) {
    return has_context(header) || has_both_replies(header);
  };
  read_examples(path, {"conversation", "conversations", kConversationColumns}, is_header, take);
  return logged;
}

}  // namespace corral::formats
