// What the files of pairs, labelled replies and logged chats have in common: records whose columns
// hold a context, and perhaps replies. Errors are clauses, for the reader to put a line before.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "app/formats/record_file.h"
#include "inference/chat/conversation.h"

namespace corral::formats {

// Where a record has several of a list, the first counts.
using ColumnNames = std::vector<std::string>;

// `is_header` and `take` get objects whose keys are in lower case, with `_` for a space. Throws an
// Error if the file holds no record.
void read_examples(const fs::path& path, RecordReader reader,
                   const std::function<bool(const Json&)>& is_header,
                   const std::function<void(const Json&)>& take);

// The first of these that the record has, or "".
std::string column_among(const Json& record, const ColumnNames& names);

// Empty if the column is absent.
std::string text_at(const Json& record, const std::string& column);

bool has_context(const Json& record);

// Whether the context is a conversation as Corral writes it.
bool has_own_conversation(const Json& record);

// Every message of the context.
chat::Conversation context_from(const Json& record);

struct Exchange {
  chat::Conversation conversation;
  std::string reply;
};

// `column` holds the reply: as text, or as the last of some messages, which may repeat the context.
// With no column, the reply ends the context.
Exchange exchange_from(const Json& record, const std::string& column);

}  // namespace corral::formats
