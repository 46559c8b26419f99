// Finds a model's chat template in its files, as transformers does.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "inference/chat/chat_template.h"

namespace corral::chat {

// Each is empty or null where the file is absent.
struct TemplateFiles {
  std::optional<std::string> jinja;  // chat_template.jinja
  Json tokenizer_config;
  Json special_tokens;      // special_tokens_map.json
  Json processor_template;  // chat_template.json, where a multimodal model may have its only one

  // Blocks.
  static TemplateFiles in_folder(const std::filesystem::path& folder);

  // For an adapter: what it lacks comes from its base.
  void complete_from(const TemplateFiles& base);

  [[nodiscard]] std::optional<ChatTemplate> chat_template() const;
};

}  // namespace corral::chat
