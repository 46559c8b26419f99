// A conversation written as its differences from an earlier battle, which is called its base, so
// that a sliding window, an edit or a regeneration stores only what is new. This is a stored
// format:
//
//   {"history": [[2, 40], "b", ["Sam", "And then?"]], "memory": [120, "Tuesday", 800]}
//
// In the history, [2, 40] is 40 of the base's messages from position 2, "a" or "b" is that reply of
// the base's, said by the bot, and a sender with a text is a new message. A system message has
// "system" as a third item. The memory here is the base's first 120 bytes, new text, and its last
// 800 bytes; prompt, bot_name and user_name are written likewise. An absent field is unchanged.
#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <vector>

#include "inference/chat/conversation.h"

namespace corral::store {

// What a battle said, while it is rebuilt from a whole conversation and the deltas that follow it.
class BattleText {
 public:
  BattleText(chat::Conversation conversation, std::string reply_a, std::string reply_b);

  // Becomes the battle that was stored with this delta and these replies.
  void apply(const std::string& delta, std::string reply_a, std::string reply_b);

  // The delta that turns this battle's conversation into `next`. It holds no text but `next`'s.
  [[nodiscard]] std::string delta_to(const chat::Conversation& next) const;

  [[nodiscard]] chat::Conversation conversation() const;
  [[nodiscard]] const std::string& reply_a() const { return reply_a_; }
  [[nodiscard]] const std::string& reply_b() const { return reply_b_; }

 private:
  class Runs;

  chat::Conversation card_;             // has no history
  std::deque<chat::Message> messages_;  // all that any battle so far had
  std::vector<std::size_t> history_;    // places in `messages_`, so that a delta copies no text
  std::string reply_a_;
  std::string reply_b_;
};

}  // namespace corral::store
