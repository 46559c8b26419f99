// A prompt format as a Jinja template that transformers and vLLM can run. Given OpenAI's messages,
// it writes the prompt that Corral does for them, except that it cuts nothing. The variables
// bot_name, user_name and example_prompt stand for the conversation's other fields.
#pragma once

#include <string>

#include "base/json.h"
#include "inference/chat/formatter.h"
#include "inference/chat/template_probes.h"

namespace corral::chat {

// `beginning` is the text of what the tokenizer would put first.
std::string exported_template(const Formatter& formatter, const std::string& beginning);

// A model's own template, after lines that give `variables` their defaults and adapt the turns.
std::string exported_template(const std::string& source, const Json& variables,
                              const TemplateHabits& habits);

}  // namespace corral::chat
