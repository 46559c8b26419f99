#include "serving/remote.h"

#include "base/text.h"

namespace corral::serving {
namespace {

// OpenAI takes no more. Corral cuts each reply at all of them anyway.
constexpr std::size_t kMaxRemoteStops = 4;
// A shorter key is a placeholder, such as "none", which a reply may well hold.
constexpr std::size_t kShortestRealKeyBytes = 12;

Json remote_body(const Spec& spec, Json input) {
  const bool is_chat = spec.endpoint.api == "chat";
  Json body = sampling_fields(spec.params);
  body["model"] = spec.endpoint.model;
  body[is_chat ? "messages" : "prompt"] = std::move(input);
  for (const std::string& word : spec.params.stopping_words) {
    if (body["stop"].size() < kMaxRemoteStops) body["stop"].push_back(word);
  }

  return body;
}

}  // namespace

std::vector<std::string> unapplied_settings(const Spec& spec) {
  if (spec.platform != Platform::kRemote) return {};
  std::vector<std::string> names{"top_k"};
  if (spec.params.min_p > 0) names.emplace_back("min_p");
  if (spec.endpoint.api == "chat") names.emplace_back("formatter");
  return names;
}

Json chat_messages(const chat::Conversation& conversation) {
  Json messages = Json::array();
  const std::string system(trim(conversation.memory + "\n\n" + conversation.prompt));
  if (!system.empty()) messages.push_back({{"role", "system"}, {"content", system}});
  for (const chat::Message& message : conversation.chat_history) {
    messages.push_back({{"role", conversation.is_from_bot(message) ? "assistant" : "user"},
                        {"content", message.message}});
  }
  return messages;
}

net::Task<std::vector<chat::Candidate>> generate_remotely(net::Client& client, const Spec& spec,
                                                          RemoteRequest request) {
  const std::string& key = request.key;
  Json body = remote_body(spec, std::move(request.input));
  if (request.wants_logprobs) body["logprobs"] = spec.endpoint.api == "chat" ? Json(true) : Json(1);
  net::Call call{.method = "POST", .bearer = key, .timeout_s = 0};
  call.max_reply_bytes = max_answer_bytes(spec.params);
  call.url =
      spec.endpoint.url + (spec.endpoint.api == "chat" ? "/chat/completions" : "/completions");

  // A reply that quotes the key ends before it, as at a stopping word.
  GenerationParams cutting = spec.params;
  if (key.size() >= kShortestRealKeyBytes) cutting.stopping_words.push_back(key);
  ChoiceStream stream(cutting, request.on_text);
  if (request.on_text) {
    body["stream"] = true;
    call.on_data = [&](const net::Reply&, std::string_view bytes) { stream.feed(bytes); };
  }

  // Some endpoints ignore `n`, so the choices are counted.
  const auto wanted = static_cast<std::size_t>(spec.params.best_of);
  std::vector<chat::Candidate> candidates;
  while (candidates.size() < wanted) {
    body["n"] = wanted - candidates.size();
    if (request.seed) body["seed"] = *request.seed ^ std::ssize(candidates);
    call.body = dump_json(body);
    const net::Reply reply = co_await client.send(call);
    if (!reply.ok()) {
      const std::string complaint = reply.complaint(key);
      // OpenAI's newer models take the limit only under its newer name.
      if (body.contains("max_tokens") &&
          complaint.find("max_completion_tokens") != complaint.npos) {
        body["max_completion_tokens"] = spec.params.max_output_tokens;
        body.erase("max_tokens");
        continue;
      }
      // A key or a model that the endpoint refuses is no fault of Corral's caller.
      ErrorKind kind = net::error_kind(reply.status);
      if (kind != ErrorKind::kUnavailable && reply.status != 400) kind = ErrorKind::kInternal;
      throw Error(kind, concat("The endpoint answered ", reply.status, ": ", complaint));
    }
    if (request.on_text) co_return std::vector{stream.finish()};
    for (chat::Candidate& candidate : read_choices(reply.body, cutting)) {
      candidates.push_back(std::move(candidate));
    }
  }
  candidates.resize(wanted);
  co_return candidates;
}

}  // namespace corral::serving
