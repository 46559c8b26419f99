// A team's logged chats: JSON (an array of objects), JSON Lines, CSV or TSV. docs/training.md lists
// the columns.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "inference/chat/conversation.h"

namespace corral::formats {

struct LoggedConversation {
  chat::Conversation conversation;
  std::string conversation_id;  // shared by the turns of one chat; empty if unknown
};

// Each is ready to be answered: the bot's replies to the user's last turn are dropped. A file of
// pairs gives each of its contexts once. Throws an Error that names the line at fault, or that the
// file holds no conversation.
std::vector<LoggedConversation> read_conversations(const std::filesystem::path& path);

}  // namespace corral::formats
