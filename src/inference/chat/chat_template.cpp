#include "inference/chat/chat_template.h"

#include <mutex>

#include "base/text.h"
#include "inference/chat/exported_template.h"
#include "inference/chat/template_probes.h"
#include "inference/jinja/template.h"

namespace corral::chat {
namespace {

using jinja::Value;

// transformers always sets the first two. Most templates that can think read enable_thinking, and
// DeepSeek's and Granite's read thinking, so either name sets both.
Json variable_values(const ChatTemplate::Definition& definition) {
  const Json& arguments = definition.arguments;
  const Json thinks = arguments.value("enable_thinking", arguments.value("thinking", Json(false)));
  Json all = {{"tools", nullptr},
              {"documents", nullptr},
              {"enable_thinking", thinks},
              {"thinking", thinks}};
  all.update(definition.tokens);
  all.update(arguments);
  return all;
}

jinja::Variables variables_of(const ChatTemplate::Definition& definition) {
  const Json all = variable_values(definition);
  jinja::Variables variables;
  for (const auto& item : all.items()) {
    variables.emplace_back(item.key(), Value::from_json(item.value()));
  }
  return variables;
}

Value message_of(const Turn& turn, bool as_parts) {
  Value content = Value::text(turn.text, false);
  if (as_parts) {
    content = Value::list({Value::dict({{"type", Value::text("text", true)}, {"text", content}})});
  }
  return Value::dict({{"role", Value::text(role_name(turn.speaker), true)}, {"content", content}});
}

RunTemplate runner_of(const ChatTemplate::Definition& definition) {
  return [parsed = jinja::Template(definition.source), fixed = variables_of(definition)](
             const Turns& turns, TemplateCall call) {
    std::vector<Value> messages;
    messages.reserve(turns.size());
    for (const Turn& turn : turns) messages.push_back(message_of(turn, call.has_content_parts));
    jinja::Variables variables = fixed;
    variables.emplace_back("messages", Value::list(std::move(messages)));
    variables.emplace_back("add_generation_prompt", Value::from_json(call.cues_reply));
    return parsed.render(variables);
  };
}

Error template_fault(const Error& cause) {
  return invalid(concat("The model's chat template cannot be run. ", cause.what()));
}

class TemplateFormat final : public PromptFormat {
 public:
  TemplateFormat(RunTemplate run, const TemplateHabits& habits)
      : PromptFormat({.is_chat_template = true, .end_of_turn = habits.end_of_turn}),
        run_(std::move(run)),
        habits_(habits) {}

  [[nodiscard]] const TemplateHabits& habits() const { return habits_; }

  [[nodiscard]] Segments apply(const Turns& turns, bool cues_reply) const {
    return run_(turns, {cues_reply, habits_.has_content_parts});
  }

  [[nodiscard]] std::optional<Segments> render(const Conversation& conversation,
                                               std::size_t /*max_bytes*/) const override {
    try {
      return apply(adapted(turns_of(conversation), habits_.refused), true);
    } catch (const jinja::OverBudget& error) {
      // Some templates take quadratic time, so fewer messages may do.
      if (conversation.chat_history.size() > kMessagesInLongProbe) return std::nullopt;
      throw template_fault(error);
    } catch (const Error& error) {
      throw template_fault(error);
    }
  }

  [[nodiscard]] Segments render_answered(const Conversation& conversation,
                                         std::string_view reply) const override {
    Turns turns = adapted(turns_of(conversation), habits_.refused_when_answered);
    turns.push_back({Speaker::kAssistant, std::string(reply)});
    try {
      return apply(turns, false);
    } catch (const Error& error) {
      throw template_fault(error);
    }
  }

 private:
  RunTemplate run_;
  TemplateHabits habits_;
};

// About as many tokens as a template would take.
class UnseenTemplateFormat final : public PromptFormat {
 public:
  UnseenTemplateFormat() : PromptFormat({}) {}

  [[nodiscard]] std::optional<Segments> render(const Conversation& conversation,
                                               std::size_t /*max_bytes*/) const override {
    std::string text;
    for (const Turn& turn : turns_of(conversation)) {
      text.append(role_name(turn.speaker)).append(": ").append(turn.text).append("\n");
    }
    return Segments{{text + "assistant:"}};
  }
};

}  // namespace

struct ChatTemplate::Shared {
  const Definition definition;
  std::mutex mutex;
  std::shared_ptr<const TemplateFormat> format;

  std::shared_ptr<const TemplateFormat> parsed() {
    const std::scoped_lock lock(mutex);
    if (format) return format;
    try {
      const RunTemplate run = runner_of(definition);
      format = std::make_shared<TemplateFormat>(
          run, probe_template(
                   run, definition.takes_system_turn ? 0 : kFirstSystemTurn | kLaterSystemTurn));
    } catch (const Error& error) {
      throw template_fault(error);
    }
    return format;
  }
};

ChatTemplate::ChatTemplate() : ChatTemplate(Definition{}) {}

ChatTemplate::ChatTemplate(Definition definition)
    : shared_(std::make_shared<Shared>(std::move(definition))) {}

const ChatTemplate::Definition& ChatTemplate::definition() const { return shared_->definition; }

std::shared_ptr<const PromptFormat> ChatTemplate::prompt_format() const {
  if (!is_at_hand()) return std::make_shared<UnseenTemplateFormat>();
  return shared_->parsed();
}

Segments ChatTemplate::apply(const Turns& turns) const {
  const std::shared_ptr<const TemplateFormat> format = shared_->parsed();
  try {
    return format->apply(turns, true);
  } catch (const Error& error) {
    throw template_fault(error);
  }
}

std::string ChatTemplate::exported_source() const {
  return exported_template(definition().source, variable_values(definition()),
                           shared_->parsed()->habits());
}

void ChatTemplate::check() const {
  if (is_at_hand()) std::ignore = prompt_format()->render(long_probe(), SIZE_MAX);
}

}  // namespace corral::chat
