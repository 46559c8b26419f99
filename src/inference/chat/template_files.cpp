#include "inference/chat/template_files.h"

#include "base/file_limits.h"
#include "base/files.h"

namespace corral::chat {
namespace {

// Empty if there is none.
std::string source_in(const TemplateFiles& files) {
  if (files.jinja) return *files.jinja;
  const Json& own = member(files.tokenizer_config, "chat_template");
  const Json& templates = own.is_null() ? member(files.processor_template, "chat_template") : own;
  if (templates.is_null()) return "";
  if (templates.is_string()) return templates;
  // Several come as a list of named ones.
  for (const Json& entry : templates) {
    const Json& source = member(entry, "template");
    if (member(entry, "name") == "default" && source.is_string()) return source;
  }
  // The fault is left to whoever runs it, since a submission may bring a formatter of its own.
  return "{{ raise_exception('tokenizer_config.json has no template that is named default.') }}";
}

}  // namespace

TemplateFiles TemplateFiles::in_folder(const fs::path& folder) {
  const auto json_in = [&](const char* name) {
    return fs::is_regular_file(folder / name) ? read_json(folder / name) : Json();
  };
  TemplateFiles files{{},
                      json_in("tokenizer_config.json"),
                      json_in("special_tokens_map.json"),
                      json_in("chat_template.json")};
  if (const fs::path path = folder / "chat_template.jinja"; fs::is_regular_file(path)) {
    files.jinja = read_file(path, kMaxSmallFileBytes);
  }
  return files;
}

void TemplateFiles::complete_from(const TemplateFiles& base) {
  if (source_in(*this).empty()) jinja = source_in(base);
  if (tokenizer_config.is_null()) {
    tokenizer_config = base.tokenizer_config;
    if (special_tokens.is_null()) special_tokens = base.special_tokens;
  }
}

std::optional<ChatTemplate> TemplateFiles::chat_template() const {
  ChatTemplate::Definition definition{source_in(*this)};
  if (definition.source.empty()) return std::nullopt;
  // The older file wins, unless the newer lists the added tokens itself.
  const bool is_newer = tokenizer_config.contains("added_tokens_decoder");
  const Json none;
  for (const Json* file : {&tokenizer_config, is_newer ? &none : &special_tokens}) {
    for (const auto& item : file->items()) {
      const Json& text = item.value().is_object() ? member(item.value(), "content") : item.value();
      if (item.key().ends_with("_token") && text.is_string()) definition.tokens[item.key()] = text;
    }
  }
  return ChatTemplate(std::move(definition));
}

}  // namespace corral::chat
