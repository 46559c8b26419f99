#include "inference/worker/routes.h"

#include <span>

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "inference/worker/completion_request.h"
#include "inference/worker/engine_call.h"

namespace corral::worker {
namespace {

Json stop_reason_of(const GeneratedToken& token) {
  if (const auto* word = std::get_if<std::string>(&token.stop_reason)) return *word;
  if (const auto* id = std::get_if<engine::TokenId>(&token.stop_reason)) return *id;
  return {};
}

Json finish_reason_of(const GeneratedToken& token) {
  if (token.finish == engine::FinishReason::kNone) return {};
  return token.finish == engine::FinishReason::kStop ? "stop" : "length";
}

std::string server_event(const std::string& data) { return "data: " + data + "\n\n"; }

// A running request. A whole reply is one choice made of all a candidate's tokens, and a streamed
// one a choice for each token, so the two cannot differ.
class Completion {
 public:
  Completion(Model model, CompletionRequest request)
      : model_(std::move(model)), request_(std::move(request)), call_(model_) {
    envelope_["id"] = "cmpl-" + random_hex(16);
    envelope_["object"] = "text_completion";
    envelope_["created"] = now_ms() / 1000;
    envelope_["model"] = model_.name;
    for (Generation& generation : request_.generations) call_.generate(std::move(generation));
    text_offsets_.resize(call_.choices());
  }

  [[nodiscard]] bool streams() const { return request_.stream; }

  net::Task<net::Response> whole() {
    std::vector<GeneratedToken> tokens = co_await call_.rest();
    net::Response response;
    co_await net::run_blocking([&] {
      std::vector<std::vector<GeneratedToken>> by_choice(call_.choices());
      for (GeneratedToken& token : tokens) by_choice[token.choice].push_back(std::move(token));
      Json reply = envelope_;
      for (const auto& own : by_choice) reply["choices"].push_back(choice(own));
      reply["usage"] = usage();
      response = net::json_response(reply);
    });
    co_return response;
  }

  net::Task<> stream(net::ChunkWriter write) {
    std::string ending;
    try {
      while (true) {
        const std::vector<GeneratedToken> tokens = co_await call_.next();
        if (tokens.empty()) break;
        co_await write(token_events(tokens));
      }
      if (request_.stream_usage) ending = event(Json::array(), usage());
    } catch (const Error& error) {
      // The status line has gone, so the failure travels as an event.
      ending = server_event(
          net::error_response("/v1/completions", net::http_status(error.kind()), error.what())
              .body);
    }
    co_await write(ending + server_event("[DONE]"));
  }

 private:
  // `tokens` are the next ones of one candidate, and there is one at least.
  Json choice(std::span<const GeneratedToken> tokens) {
    Json choice;
    std::string text;
    for (const GeneratedToken& token : tokens) {
      text += token.text;
      if (request_.token_ids) choice["token_ids"].push_back(token.id);
    }
    completion_tokens_ += tokens.size();
    choice["index"] = tokens.back().choice;
    choice["text"] = std::move(text);
    choice["logprobs"] = request_.logprobs ? logprobs(tokens) : Json();
    choice["finish_reason"] = finish_reason_of(tokens.back());
    choice["stop_reason"] = stop_reason_of(tokens.back());
    return choice;
  }

  Json logprobs(std::span<const GeneratedToken> tokens) {
    Json lists;
    for (const GeneratedToken& token : tokens) {
      lists["tokens"].push_back(token.token);
      lists["token_logprobs"].push_back(token.logprob);
      lists["top_logprobs"].emplace_back()[token.token] = token.logprob;
      lists["text_offset"].push_back(text_offsets_[token.choice]);
      text_offsets_[token.choice] += count_characters(token.token);
    }
    return lists;
  }

  [[nodiscard]] Json usage() const {
    Json usage;
    usage["prompt_tokens"] = call_.input_tokens();
    usage["completion_tokens"] = completion_tokens_;
    usage["total_tokens"] = call_.input_tokens() + completion_tokens_;
    usage["prompt_tokens_details"]["cached_tokens"] = call_.cached_tokens();
    return usage;
  }

  [[nodiscard]] std::string event(Json choices, Json usage) const {
    Json chunk = envelope_;
    chunk["choices"] = std::move(choices);
    chunk["usage"] = std::move(usage);
    return server_event(dump_json(chunk));
  }

  std::string token_events(const std::vector<GeneratedToken>& tokens) {
    std::string events;
    for (const GeneratedToken& token : tokens) {
      events += event(Json::array({choice({&token, 1})}), Json());
    }
    return events;
  }

  Model model_;  // a copy, since an adapter may be unloaded meanwhile
  CompletionRequest request_;
  EngineCall call_;
  Json envelope_;
  std::vector<std::size_t> text_offsets_;  // by choice, in characters
  std::size_t completion_tokens_ = 0;
};

}  // namespace

net::Task<net::Response> complete(const Adapters& models, const net::Request& http) {
  Json body;
  co_await net::run_blocking([&] { body = http.json(kMaxJsonValues); });
  const Model model = models.named(member(body, "model"));
  CompletionRequest request;
  co_await net::run_blocking([&] {
    request = parse_completion_request(body, model);
    body = Json();
  });
  // Started before any header is sent, so that what the engine refuses gets its own status.
  const auto completion = std::make_shared<Completion>(model, std::move(request));
  if (!completion->streams()) co_return co_await completion->whole();

  net::Response response{.content_type = "text/event-stream"};
  response.headers["Cache-Control"] = "no-cache";
  response.stream = [completion](net::ChunkWriter write) {
    return completion->stream(std::move(write));
  };
  co_return response;
}

}  // namespace corral::worker
