// Labels on a battle, such as language:es. The votes that share one are a segment.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace corral {

namespace chat {
struct Conversation;
}

// Values by name. Neither is empty or has a control character, and a name has no colon. As a
// filter, it takes the battles that have them all.
using Tags = std::map<std::string, std::string>;

inline constexpr std::size_t kMaxTags = 16;  // besides the two below
inline constexpr std::size_t kMaxTagNameBytes = 64;
inline constexpr std::size_t kMaxTagValueBytes = 128;

// Corral adds these. The character comes from the conversation's text, and is erased with it.
inline constexpr const char* kCharacterTag = "character";
inline constexpr const char* kDepthTag = "depth";

// From an object, or null. A number or a boolean becomes its text, and a null or empty value is no
// tag. Throws a kInvalid Error for anything else that is not a tag, and for too many.
Tags parse_tags(const Json& object);
// The same for an object that has other uses too: it leaves out what `parse_tags` would refuse.
Tags tags_among(const Json& object);

// From "NAME:VALUE" texts. Throws a kInvalid Error for a malformed one, or two values of one name.
Tags parse_tag_filter(const std::vector<std::string>& texts);
// The reverse.
std::vector<std::string> tag_texts(const Tags& tags);

// With the character and the depth, unless it has its own of those names.
Tags with_automatic_tags(Tags tags, const chat::Conversation& conversation);

}  // namespace corral
