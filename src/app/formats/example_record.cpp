#include "app/formats/example_record.h"

#include <algorithm>

#include "app/formats/message_lists.h"
#include "app/formats/record_file.h"
#include "app/formats/text_file.h"
#include "base/error.h"
#include "base/text.h"
#include "domain/conversation.h"

namespace corral::formats {
namespace {

const ColumnNames kContextColumns{"conversation", "conversations", "messages",    "transcript",
                                  "prompt",       "context",       "instruction", "question",
                                  "query",        "input",         "user_message"};
const ColumnNames kSystemColumns{"system", "system_prompt", "system_message"};

std::string column_key(std::string_view name) { return as_identifier(trim(name)); }

// A cell may hold messages, or a conversation, as JSON.
Json cell_value(std::string_view cell) {
  if (cell.find(kUndecodable) != std::string_view::npos) {
    throw invalid("the row is not UTF-8; save the file as UTF-8.");
  }
  const auto holds = [&](std::string_view key) { return cell.find(key) != std::string_view::npos; };
  const bool is_messages =
      (cell.starts_with('[') && (holds("\"role\":") || holds("'role':"))) ||
      (cell.starts_with("{\"role\":") && holds("\"content\":")) ||
      ((cell.starts_with('[') || cell.starts_with('{')) &&
       ((holds("\"from\":") && holds("\"value\":")) || (holds("'from':") && holds("'value':"))));
  const bool is_conversation = (cell.starts_with('{') && holds("\"chat_history\":")) ||
                               (cell.starts_with('[') && holds("\"sender\":"));
  return is_messages || is_conversation ? parse_json(cell, "a cell of messages") : Json(cell);
}

// Alpaca's `history` is the earlier turns, each a message and its reply.
Json earlier_messages(const Json& record) {
  Json history = record.value("history", Json());
  if (history.is_string()) {
    const std::string cell = history;
    history = cell.empty() ? Json() : parse_json(cell, "history");
  }
  Json messages = Json::array();
  for (const Json& turn : history) {
    if (turn.is_object()) return listed_messages(history, "history");
    if (!turn.is_array() || turn.size() != 2 || !turn[0].is_string() || !turn[1].is_string()) {
      throw invalid("history must be a list of messages, or of pairs of a message and its reply.");
    }
    messages.push_back(role_message("user", turn[0]));
    messages.push_back(role_message("assistant", turn[1]));
  }
  return messages;
}

// What came before the reply, as messages; none if the record does not say.
Json context_messages(const Json& record) {
  const std::string column = column_among(record, kContextColumns);
  if (column.empty()) return Json::array();
  if (record[column].is_array()) return listed_messages(record[column], column);
  std::string text = text_at(record, column);
  if (is_transcript(text)) return transcript_messages(text);
  if (column == "instruction") {
    if (const std::string input = text_at(record, "input"); !input.empty()) text += "\n\n" + input;
  }
  Json messages = earlier_messages(record);
  messages.push_back(role_message("user", std::string(trim(text))));
  return messages;
}

// A system column starts the memory, unless the messages have said the same.
chat::Conversation with_system_column(const Json& record, chat::Conversation conversation) {
  const std::string column = column_among(record, kSystemColumns);
  const std::string system(column.empty() ? "" : trim(text_at(record, column)));
  if (!system.empty() && system != trim(conversation.memory)) {
    conversation.memory =
        system + (conversation.memory.empty() ? "" : "\n\n") + conversation.memory;
  }
  return conversation;
}

chat::Conversation conversation_from(const Json& record, const Json& messages) {
  chat::Conversation conversation{.prompt = text_at(record, "example_prompt"),
                                  .bot_name = text_at(record, "bot_name"),
                                  .user_name = text_at(record, "user_name")};
  if (conversation.bot_name.empty()) conversation.bot_name = "Bot";
  if (conversation.user_name.empty()) conversation.user_name = "User";
  for (const Json& message : messages) {
    const std::string content = message["content"];
    if (message["role"] == "system") {
      add_system_message(conversation, content);
    } else if (message["role"] == "assistant") {
      conversation.chat_history.push_back({conversation.bot_name, content});
    } else if (!content.empty() || &message != &messages.back()) {  // else it only ends a prompt
      conversation.chat_history.push_back({conversation.user_name, content});
    }
  }
  return with_system_column(record, std::move(conversation));
}

}  // namespace

void read_examples(const fs::path& path, RecordReader reader,
                   const std::function<bool(const Json&)>& is_header,
                   const std::function<void(const Json&)>& take) {
  ColumnNames columns;
  bool is_empty = true;
  reader.take_header = [&](Cells names) {
    columns.clear();
    Json header = Json::object();
    for (const std::string_view name : names) {
      header[columns.emplace_back(column_key(name))] = true;
    }
    return is_header(header);
  };
  reader.take_object = [&](const Json& object) {
    Json record = Json::object();
    for (const auto& item : object.items()) record[column_key(item.key())] = item.value();
    take(record);
    is_empty = false;
  };
  reader.take_row = [&](Cells cells) {
    Json record = Json::object();
    for (std::size_t i = 0; i < columns.size(); ++i) {
      record.emplace(columns[i], cell_value(i < cells.size() ? cells[i] : ""));
    }
    reader.take_object(record);
  };
  read_records(path, reader);
  if (is_empty) throw invalid(concat(path.filename().string(), " holds no ", reader.many, "."));
}

std::string column_among(const Json& record, const ColumnNames& names) {
  for (const std::string& name : names) {
    if (record.contains(name) && !record[name].is_null()) return name;
  }
  return "";
}

// A writer of JSON may have taken a short reply for a number.
std::string text_at(const Json& record, const std::string& column) {
  const Json value = record.value(column, Json());
  if (value.is_structured()) throw invalid(column + " must be text.");
  return value.is_null() ? "" : value.is_string() ? value.get<std::string>() : dump_json(value);
}

bool has_context(const Json& record) {
  return has_own_conversation(record) || !column_among(record, kContextColumns).empty();
}

bool has_own_conversation(const Json& record) {
  return member(record, "conversation").is_object() || record.contains("chat_history");
}

chat::Conversation context_from(const Json& record) {
  if (!has_own_conversation(record)) return conversation_from(record, context_messages(record));
  const Json& nested = member(record, "conversation");
  return with_system_column(record, parse_conversation(nested.is_object() ? nested : record));
}

Exchange exchange_from(const Json& record, const std::string& column) {
  if (has_own_conversation(record)) {
    if (column.empty()) throw invalid("there is no reply.");
    return {context_from(record), std::string(trim(text_at(record, column)))};
  }
  Json messages = context_messages(record);
  if (!column.empty() && record[column].is_structured()) {
    const Json own = listed_messages(record[column], column);
    if (own.size() > 1 && !messages.empty() && std::ranges::count(own, messages.front()) > 0) {
      messages.clear();
    }
    messages.insert(messages.end(), own.begin(), own.end());
  } else if (!column.empty()) {
    messages.push_back(role_message("assistant", text_at(record, column)));
  }
  if (messages.empty() || messages.back()["role"] != "assistant") {
    throw invalid("there is no reply: give its text, or messages that end with the assistant's.");
  }
  const std::string reply = messages.back()["content"];
  messages.erase(messages.size() - 1);
  if (messages.empty()) throw invalid("there is no prompt or context before the reply.");
  return {conversation_from(record, messages), std::string(trim(reply))};
}

}  // namespace corral::formats
