#include "app/api/chat_completion.h"

#include <boost/asio/this_coro.hpp>

#include "base/clock.h"

namespace corral::api {

net::Task<net::Response> ChatCompletion::respond(const ChatRequest& request, Author author) {
  const net::Executor executor = co_await boost::asio::this_coro::executor;
  const auto completion =
      std::shared_ptr<ChatCompletion>(new ChatCompletion(executor, request, std::move(author)));
  if (!request.streams) {
    co_await completion->author_(*completion);
    co_return net::json_response(completion->whole());
  }
  net::Response response{.content_type = "text/event-stream"};
  response.headers["Cache-Control"] = "no-cache";
  response.stream = [completion](net::ChunkWriter write) {
    std::vector<net::Task<>> tasks;
    tasks.push_back(completion->produce_events());
    tasks.push_back(completion->send_events(std::move(write)));
    return net::all(std::move(tasks));
  };
  co_return response;
}

ChatCompletion::ChatCompletion(const net::Executor& executor, const ChatRequest& request,
                               Author author)
    : streams_(request.streams),
      streams_usage_(request.streams_usage),
      author_(std::move(author)),
      created_s_(now_ms() / 1000),
      queued_(executor) {}

void ChatCompletion::begin(std::string id, std::string model, std::size_t choices) {
  id_ = std::move(id);
  model_ = std::move(model);
  choices_.resize(choices);
}

std::vector<std::string> ChatCompletion::texts() const {
  std::vector<std::string> texts;
  for (const Choice& choice : choices_) {
    if (!choice.text.empty()) texts.push_back(choice.text);
  }
  return texts;
}

void ChatCompletion::add_text(std::size_t choice, const std::string& text) {
  choices_.at(choice).text += text;
  queue_delta(choice, {{"content", text}});
}

void ChatCompletion::finish(std::size_t choice, bool is_cut_off, std::size_t output_tokens) {
  choices_.at(choice).finish_reason = is_cut_off ? "length" : "stop";
  output_tokens_ += output_tokens;
  queue_delta(choice, Json::object());
}

Json ChatCompletion::envelope(const char* object) const {
  return {{"id", id_},
          {"object", object},
          {"created", created_s_},
          {"model", model_},
          {"choices", Json::array()}};
}

Json ChatCompletion::usage() const {
  return {{"prompt_tokens", input_tokens_},
          {"completion_tokens", output_tokens_},
          {"total_tokens", input_tokens_ + output_tokens_}};
}

Json ChatCompletion::whole() const {
  Json reply = envelope("chat.completion");
  for (std::size_t i = 0; i < choices_.size(); ++i) {
    Json& choice = reply["choices"].emplace_back();
    choice["index"] = i;
    choice["message"] = {{"role", "assistant"}, {"content", choices_[i].text}};
    choice["finish_reason"] = choices_[i].finish_reason;
    choice["logprobs"] = nullptr;
  }
  reply["usage"] = usage();
  if (!cut_.is_empty()) reply["truncated"] = cut_json(cut_);
  return reply;
}

void ChatCompletion::queue_delta(std::size_t choice, Json delta) {
  if (!streams_) return;
  // OpenAI's package needs the choices to first appear in order.
  if (!has_events_) {
    for (std::size_t i = 0; i < choices_.size(); ++i) {
      queue_chunk(i, {{"role", "assistant"}, {"content", ""}}, nullptr);
    }
  }
  queue_chunk(choice, std::move(delta), choices_[choice].finish_reason);
}

void ChatCompletion::queue_chunk(std::size_t choice, Json delta, const char* finish_reason) {
  Json chunk = envelope("chat.completion.chunk");
  Json& entry = chunk["choices"].emplace_back();
  entry["index"] = choice;
  entry["delta"] = std::move(delta);
  entry["finish_reason"] = finish_reason == nullptr ? Json() : Json(finish_reason);
  if (finish_reason != nullptr && !cut_.is_empty()) chunk["truncated"] = cut_json(cut_);
  queue_event(dump_json(chunk));
}

void ChatCompletion::queue_event(const std::string& data) {
  unsent_ += "data: " + data + "\n\n";
  has_events_ = true;
  queued_.notify();
}

net::Task<> ChatCompletion::produce_events() {
  try {
    co_await author_(*this);
    if (streams_usage_) {
      Json chunk = envelope("chat.completion.chunk");
      chunk["usage"] = usage();
      queue_event(dump_json(chunk));
    }
  } catch (const Error& error) {
    if (!has_events_) throw;
    const int status = net::http_status(error.kind());
    queue_event(net::error_response("/v1/chat/completions", status, error.what()).body);
  }
  queue_event("[DONE]");
  is_done_ = true;
}

net::Task<> ChatCompletion::send_events(net::ChunkWriter write) {
  while (!is_done_ || !unsent_.empty()) {
    if (unsent_.empty()) {
      co_await queued_.wait();
    } else {
      std::string events = std::move(unsent_);
      unsent_.clear();
      co_await write(std::move(events));
    }
  }
}

}  // namespace corral::api
