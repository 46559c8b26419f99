// The ways in which data sets write a chat, each read as OpenAI's messages: a list of objects with
// a `role` (system, user or assistant) and a `content` that is text.
#pragma once

#include <string>
#include <string_view>

#include "base/json.h"

namespace corral::formats {

// From OpenAI's or ShareGPT's messages: a list, or just one. Throws an Error that names `column`.
Json listed_messages(const Json& messages, const std::string& column);

// Whether the text is turns that start with "Human:" and "Assistant:", as in Anthropic's HH data.
bool is_transcript(std::string_view text);

// An "Assistant:" with nothing after it only ends a prompt, and is no message.
Json transcript_messages(std::string_view text);

// The length of what two transcripts share, up to and with the last "Assistant:" in that part; 0
// if they differ before the first. What follows is a reply, even if its model wrote further turns.
std::size_t shared_prompt_bytes(std::string_view first, std::string_view second);

}  // namespace corral::formats
