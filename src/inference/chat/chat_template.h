// A model's own prompt format: the Jinja template that transformers' apply_chat_template runs.
#pragma once

#include <memory>
#include <string>

#include "base/json.h"
#include "inference/chat/prompt_format.h"
#include "inference/chat/turns.h"

namespace corral::chat {

// The value of `formatter` that asks for it.
inline constexpr std::string_view kChatTemplateName = "chat_template";

// Copies share the parsed template, which is made on first use. Any thread may call it.
class ChatTemplate {
 public:
  struct Definition {
    // It is empty for a template that is not at hand, as an endpoint's is. The prompt is then only
    // the messages' text, for counting.
    std::string source;
    Json tokens = Json::object();     // such as bos_token, from the tokenizer's settings
    Json arguments = Json::object();  // the submission's chat_template_kwargs
    bool takes_system_turn = true;    // false for a model that was trained without one

    bool operator==(const Definition&) const = default;
  };

  ChatTemplate();
  explicit ChatTemplate(Definition definition);

  [[nodiscard]] const Definition& definition() const;
  [[nodiscard]] bool is_at_hand() const { return !definition().source.empty(); }
  bool operator==(const ChatTemplate& other) const { return definition() == other.definition(); }

  // The rest throw a kInvalid Error, with the cause, if the template cannot be run.

  // Adapts each conversation to the turns that the template takes.
  [[nodiscard]] std::shared_ptr<const PromptFormat> prompt_format() const;
  // For exactly these turns, with the cue for the assistant's next one.
  [[nodiscard]] Segments apply(const Turns& turns) const;
  // As exported_template.h describes it.
  [[nodiscard]] std::string exported_source() const;
  // Tries it on every kind of conversation, and on a long one.
  void check() const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace corral::chat
