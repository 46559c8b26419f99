// A frozen model that reads replies exactly as it will once it has a head and is served.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "arena/training/logistic.h"
#include "inference/chat/conversation.h"
#include "inference/chat/format.h"
#include "inference/checkpoint/load.h"
#include "inference/checkpoint/transformers_folder.h"
#include "inference/tokenizer/tokenizer.h"

namespace corral::training {

struct BackboneOptions {
  fs::path folder;
  std::optional<chat::Format> formatter;  // else its chat template
  std::size_t max_input_tokens = 512;     // or its context, if that is less
  checkpoint::LoadOptions load;
};

// Replies that are read over one context.
struct Turn {
  const chat::Conversation* conversation = nullptr;
  std::vector<std::string> replies;
};

class Backbone {
 public:
  // Blocks until the weights are in memory.
  explicit Backbone(BackboneOptions options);

  // The final hidden state after each reply, turn by turn. An input that recurs is read once.
  // `on_progress` is told the share of the turns that is done.
  std::vector<Features> read(const std::vector<Turn>& turns,
                             const std::function<void(double)>& on_progress) const;

  // Writes the model with this head into an existing folder.
  void save(const std::vector<checkpoint::Label>& head, const fs::path& destination) const;

 private:
  BackboneOptions options_;
  tokenizer::Tokenizer tokenizer_;
  checkpoint::LoadedModel model_;
};

}  // namespace corral::training
