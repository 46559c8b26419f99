#include "app/formats/message_lists.h"

#include <algorithm>
#include <map>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "domain/conversation.h"
#include "domain/openai_chat.h"

namespace corral::formats {
namespace {

const std::map<std::string, const char*> kRoleOfSpeaker{
    {"system", "system"},     {"developer", "system"},    {"user", "user"},
    {"human", "user"},        {"assistant", "assistant"}, {"gpt", "assistant"},
    {"chatgpt", "assistant"}, {"bard", "assistant"},      {"bing", "assistant"},
    {"model", "assistant"},   {"bot", "assistant"},       {"ai", "assistant"}};

Json listed_message(const Json& message, const std::string& column) {
  const bool is_sharegpt = !member(message, "from").is_null();
  const Json& speaker = member(message, is_sharegpt ? "from" : "role");
  const auto text = message_text(member(message, is_sharegpt ? "value" : "content"));
  if (!speaker.is_string() || !text) {
    throw invalid("each message in " + column +
                  " needs a role and a content that is text, or ShareGPT's from and value; images "
                  "and tool calls cannot be read.");
  }
  const auto role = kRoleOfSpeaker.find(ascii_lower(speaker.get<std::string>()));
  if (role == kRoleOfSpeaker.end()) {
    throw invalid(concat("a message in ", column, " is from ",
                         in_quotes(speaker.get<std::string>()),
                         "; it must be from system, user (or human) or assistant (or gpt)."));
  }
  return role_message(role->second, *text);
}

struct TurnLabel {
  std::size_t start = 0;
  std::size_t end = 0;
  std::string_view role;
};

// Those that start the text or a line. Where blank lines part the turns, a label that follows none
// is part of a message.
std::vector<TurnLabel> turn_labels(std::string_view text) {
  constexpr std::pair<std::string_view, std::string_view> kTurnLabels[] = {
      {"Human:", "user"}, {"Assistant:", "assistant"}, {"System:", "system"}};
  const bool has_blank_lines =
      text.find("\n\nAssistant:") != text.npos || text.find("\n\r\nAssistant:") != text.npos;
  std::vector<TurnLabel> labels;
  bool may_start_turn = true;
  for (std::size_t start = text.find_first_not_of(" \t\r\n"); start < text.size();) {
    const std::string_view line = text.substr(start, text.find('\n', start) - start);
    for (const auto& [label, role] : kTurnLabels) {
      if (may_start_turn && line.starts_with(label) && (role != "system" || labels.empty())) {
        labels.push_back({start, start + label.size(), role});
      }
    }
    if (labels.empty()) break;
    may_start_turn = !has_blank_lines || trim(line).empty();
    start += line.size() + 1;
  }
  return labels;
}

}  // namespace

Json listed_messages(const Json& messages, const std::string& column) {
  if (messages.is_object()) return Json::array({listed_message(messages, column)});
  Json listed = Json::array();
  for (const Json& message : messages) listed.push_back(listed_message(message, column));
  return listed;
}

bool is_transcript(std::string_view text) {
  const std::vector<TurnLabel> labels = turn_labels(text);
  return std::ranges::count(labels, "user", &TurnLabel::role) > 0 &&
         (labels.size() > 1 || text.starts_with("\n\nHuman:"));
}

Json transcript_messages(std::string_view text) {
  const std::vector<TurnLabel> labels = turn_labels(text);
  Json messages = Json::array();
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const bool is_last = i + 1 == labels.size();
    const std::size_t end = is_last ? text.size() : labels[i + 1].start;
    const std::string content(trim(text.substr(labels[i].end, end - labels[i].end)));
    if (is_last && content.empty() && labels[i].role == "assistant") break;
    messages.push_back({{"role", labels[i].role}, {"content", content}});
  }
  return messages;
}

std::size_t shared_prompt_bytes(std::string_view first, std::string_view second) {
  const std::string_view shared(first.begin(), std::ranges::mismatch(first, second).in1);
  std::size_t bytes = 0;
  for (const TurnLabel& label : turn_labels(shared)) {
    if (label.role == "assistant") bytes = label.end;
  }
  return bytes;
}

}  // namespace corral::formats
