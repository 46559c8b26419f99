#include "domain/tags.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "inference/chat/conversation.h"

namespace corral {
namespace {

// Why the two cannot be a tag; nothing if they can.
std::optional<std::string> tag_fault(const std::string& name, const std::string& value) {
  if (name.empty() || name.size() > kMaxTagNameBytes || name.find(':') != name.npos ||
      printable_line(name) != name) {
    return concat("A tag's name must have 1 to ", kMaxTagNameBytes,
                  " bytes, with no colon or control character, but one is ", in_quotes(name), ".");
  }
  if (value.empty() || value.size() > kMaxTagValueBytes || printable_line(value) != value) {
    return concat("The tag ", in_quotes(name), " must have a value of 1 to ", kMaxTagValueBytes,
                  " bytes, with no control character.");
  }
  return std::nullopt;
}

std::optional<std::string> add_tag(Tags& tags, std::string_view given_name, const Json& given) {
  if (given.is_structured()) {
    return concat("The tag ", in_quotes(given_name), " must be a string, a number or a boolean.");
  }
  const std::string name(trim(given_name));
  const std::string value(trim(given.is_string() ? given.get<std::string>() : dump_json(given)));
  if (given.is_null() || value.empty()) return std::nullopt;
  if (auto fault = tag_fault(name, value)) return fault;
  const std::size_t counted = tags.size() - tags.count(kCharacterTag) - tags.count(kDepthTag);
  if (counted == kMaxTags && name != kCharacterTag && name != kDepthTag) {
    return concat("A battle can have ", kMaxTags, " tags at most.");
  }
  if (tags.emplace(name, value).second) return std::nullopt;
  return concat("The tag ", in_quotes(name), " is given twice.");
}

const char* depth_band(const chat::Conversation& conversation) {
  const auto turns = std::ranges::count_if(conversation.chat_history, [&](const auto& message) {
    return !message.is_system && !conversation.is_from_bot(message);
  });
  if (turns <= 1) return "1";
  if (turns <= 5) return "2-5";
  return turns <= 20 ? "6-20" : "over-20";
}

}  // namespace

Tags parse_tags(const Json& object) {
  if (!object.is_object() && !object.is_null()) {
    throw invalid(R"(tags must be an object, such as {"language": "es"}.)");
  }
  Tags tags;
  for (const auto& item : object.items()) {
    if (const auto fault = add_tag(tags, item.key(), item.value())) throw invalid(*fault);
  }
  return tags;
}

Tags tags_among(const Json& object) {
  Tags tags;
  if (!object.is_object()) return tags;
  for (const auto& item : object.items()) add_tag(tags, item.key(), item.value());
  return tags;
}

Tags parse_tag_filter(const std::vector<std::string>& texts) {
  Tags filter;
  for (const std::string_view text : texts) {
    const std::size_t colon = text.find(':');
    if (colon == text.npos) {
      throw invalid(concat("A tag is NAME:VALUE, such as language:es, not ", in_quotes(text), "."));
    }
    const std::string name(trim(text.substr(0, colon)));
    const std::string value(trim(text.substr(colon + 1)));
    if (const auto fault = tag_fault(name, value)) throw invalid(*fault);
    if (filter.emplace(name, value).first->second != value) {
      throw invalid(concat("A battle has one value of ", in_quotes(name),
                           ", so none has both; filter by one at a time."));
    }
  }
  if (filter.size() > kMaxTags + 2) throw invalid("No battle has so many tags.");
  return filter;
}

std::vector<std::string> tag_texts(const Tags& tags) {
  std::vector<std::string> texts;
  texts.reserve(tags.size());
  for (const auto& [name, value] : tags) texts.push_back(concat(name, ":", value));
  return texts;
}

Tags with_automatic_tags(Tags tags, const chat::Conversation& conversation) {
  const std::string name = printable_line(conversation.bot_name);
  const std::string_view character = trim(utf8_prefix(name, kMaxTagValueBytes));
  if (!character.empty()) tags.emplace(kCharacterTag, character);
  tags.emplace(kDepthTag, depth_band(conversation));
  return tags;
}

}  // namespace corral
