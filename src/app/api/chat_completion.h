// OpenAI's reply to a chat request, whole or as a stream of events.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "base/net/http.h"
#include "domain/conversation.h"
#include "domain/openai_chat.h"

namespace corral::api {

// What a reply is made in. A whole reply and a streamed one come from the same calls, so the two
// cannot differ.
class ChatCompletion {
 public:
  // Fills in a completion: it calls `begin` before the rest.
  using Author = std::function<net::Task<>(ChatCompletion&)>;

  // An Error from `author` is the reply, or once text has been streamed, its last event. `author`
  // outlives its task.
  static net::Task<net::Response> respond(const ChatRequest& request, Author author);

  [[nodiscard]] bool streams() const { return streams_; }
  [[nodiscard]] bool has_streamed() const { return has_events_; }
  // Of the choices so far.
  [[nodiscard]] std::vector<std::string> texts() const;
  void begin(std::string id, std::string model, std::size_t choices);
  void add_text(std::size_t choice, const std::string& text);
  void finish(std::size_t choice, bool is_cut_off, std::size_t output_tokens);
  void set_input_tokens(std::size_t tokens) { input_tokens_ = tokens; }
  // What the prompt lacked. It is told with each choice's end.
  void set_cut(const chat::Cut& cut) { cut_ = cut; }

 private:
  struct Choice {
    std::string text;
    const char* finish_reason = nullptr;
  };

  ChatCompletion(const net::Executor& executor, const ChatRequest& request, Author author);

  [[nodiscard]] Json envelope(const char* object) const;
  [[nodiscard]] Json usage() const;
  [[nodiscard]] Json whole() const;
  void queue_delta(std::size_t choice, Json delta);
  void queue_chunk(std::size_t choice, Json delta, const char* finish_reason);
  void queue_event(const std::string& data);
  net::Task<> produce_events();
  net::Task<> send_events(net::ChunkWriter write);

  bool streams_;
  bool streams_usage_;
  Author author_;
  std::string id_;
  std::string model_;
  std::int64_t created_s_;
  std::vector<Choice> choices_;
  std::size_t input_tokens_ = 0;
  chat::Cut cut_;
  std::size_t output_tokens_ = 0;
  std::string unsent_;
  bool has_events_ = false;
  bool is_done_ = false;
  net::Signal queued_;
};

}  // namespace corral::api
