#include "inference/chat/exported_template.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "inference/chat/placeholders.h"

namespace corral::chat {
namespace {

// As `parse_chat_messages` reads them. Each of these parts relies on transformers' trim_blocks.
constexpr const char* kReadMessages =
    R"({%- set corral = namespace(memory='', turns=[], joined=[], after_system=false) %}
{%- for message in messages %}
  {%- set role = 'system' if message.role == 'developer' else message.role %}
  {%- set text = message.content if message.content is string else (message.content or []) | map(attribute='text') | join('\n') %}
  {%- if role == 'system' and not corral.turns %}
    {%- set corral.memory = corral.memory + ('\n\n' if corral.memory else '') + text %}
  {%- else %}
    {%- set corral.turns = corral.turns + [dict(message, role=role, content=text)] %}
  {%- endif %}
{%- endfor %}
)";

// As `turns_of` and `adapted` do.
constexpr const char* kAdaptTurns =
    R"({%- set corral.memory = [corral.memory, example_prompt] | select | join('\n\n') %}
{%- if corral.memory %}
  {%- set corral.turns = [{'role': 'system', 'content': corral.memory}] + corral.turns %}
{%- endif %}
{%- for turn in corral.turns if turn.content or turn.tool_calls or 'empty' not in corral_refused %}
  {%- set is_system = turn.role == 'system' and ('later_system' if corral.joined else 'first_system') in corral_refused %}
  {%- set role = 'user' if is_system else turn.role %}
  {%- if corral.joined and corral.joined[-1].role == role and (is_system or corral.after_system or 'repeated_role' in corral_refused) %}
    {%- set corral.joined = corral.joined[:-1] + [dict(corral.joined[-1], content=corral.joined[-1].content + '\n\n' + turn.content)] %}
  {%- else %}
    {%- set corral.joined = corral.joined + [dict(turn, role=role)] %}
  {%- endif %}
  {%- set corral.after_system = is_system %}
{%- endfor %}
{%- set corral.turns = [] %}
{%- for turn in corral.joined %}
  {%- if turn.role == 'assistant' and 'greeting' in corral_refused and not corral.turns | rejectattr('role', 'eq', 'system') | list %}
    {%- set corral.turns = corral.turns + [corral_filler] %}
  {%- endif %}
  {%- set corral.turns = corral.turns + [turn] %}
{%- endfor %}
{%- if add_generation_prompt and (not corral.turns
    or ('no_user' in corral_refused and not corral.turns | selectattr('role', 'eq', 'user') | list)
    or ('assistant_last' in corral_refused and corral.turns[-1].role == 'assistant')) %}
  {%- set corral.turns = corral.turns + [corral_filler] %}
{%- endif %}
)";

constexpr const char* kMakeContentParts = R"({%- set corral.joined = corral.turns %}
{%- set corral.turns = [] %}
{%- for turn in corral.joined %}
  {%- set corral.turns = corral.turns + [dict(turn, content=[{'type': 'text', 'text': turn.content}])] %}
{%- endfor %}
)";

std::string jinja_literal(const Json& value) {
  if (value.is_null()) return "none";
  if (!value.is_structured()) return dump_json(value);
  std::vector<std::string> items;
  for (const auto& item : value.items()) {
    items.push_back((value.is_object() ? dump_json(item.key()) + ": " : "") +
                    jinja_literal(item.value()));
  }
  return value.is_object() ? "{" + join(items, ", ") + "}" : "[" + join(items, ", ") + "]";
}

// A request's own value comes first. No template can read a variable whose name is not a word.
std::string default_lines(const Json& variables) {
  const auto is_in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  std::string lines;
  for (const auto& item : variables.items()) {
    const std::string& name = item.key();
    if (name.empty() || std::isdigit(name[0]) != 0 || !std::ranges::all_of(name, is_in_word))
      continue;
    lines +=
        concat("{%- set ", name, " = ", name, " | default(", jinja_literal(item.value()), ") %}\n");
  }
  return lines;
}

// One of the five templates, as a line that prints it.
std::string printing_line(const std::string& source, const char* content,
                          const char* user_name = "user_name") {
  std::vector<std::string> terms;
  for (const TemplatePiece& piece : parse_template(source)) {
    terms.push_back(piece.kind == TemplatePiece::Kind::kText ? jinja_literal(piece.text)
                    : piece.text == "bot_name"               ? "bot_name"
                    : piece.text == "user_name"              ? user_name
                                                             : content);
  }
  return "{{- " + (terms.empty() ? "''" : join(terms, " ~ ")) + " -}}\n";
}

}  // namespace

std::string exported_template(const Formatter& formatter, const std::string& beginning) {
  const std::string speaker =
      concat("(", jinja_literal(kSystemSender), " if turn.role == 'system' else user_name)");
  return concat(default_lines({{"bot_name", "Bot"}, {"user_name", "User"}, {"example_prompt", ""}}),
                kReadMessages, "{{- ", jinja_literal(beginning), " -}}\n",
                printing_line(formatter.memory_template, "corral.memory"),
                printing_line(formatter.prompt_template, "example_prompt"),
                "{%- for turn in corral.turns %}\n  {%- if turn.role == 'assistant' %}\n    ",
                printing_line(formatter.bot_template, "turn.content"), "  {%- else %}\n    ",
                printing_line(formatter.user_template, "turn.content", speaker.c_str()),
                "  {%- endif %}\n{%- endfor %}\n{%- if add_generation_prompt %}\n  ",
                printing_line(formatter.response_template, "''"), "{%- endif %}\n");
}

std::string exported_template(const std::string& source, const Json& variables,
                              const TemplateHabits& habits) {
  constexpr std::pair<Irregularity, const char*> kIrregularityNames[] = {
      {kFirstSystemTurn, "first_system"},
      {kLaterSystemTurn, "later_system"},
      {kGreeting, "greeting"},
      {kRepeatedRole, "repeated_role"},
      {kNoUserTurn, "no_user"},
      {kAssistantLast, "assistant_last"},
      {kEmptyTurn, "empty"}};
  Json refused = Json::array();
  for (const auto& [irregularity, name] : kIrregularityNames) {
    if ((habits.refused & irregularity) != 0) refused.push_back(name);
  }
  return concat(
      "{#- Corral's lines come first. They adapt the turns that the model's own template cannot "
      "take. #}\n",
      default_lines(variables), "{%- set corral_refused = ", jinja_literal(refused), " %}\n",
      "{%- set corral_filler = {'role': 'user', 'content': ", jinja_literal(kFillerTurn), "} %}\n",
      kReadMessages, kAdaptTurns, habits.has_content_parts ? kMakeContentParts : "",
      "{%- set messages = corral.turns %}\n", source);
}

}  // namespace corral::chat
