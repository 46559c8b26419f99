#include "domain/openai_chat.h"

#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "domain/conversation.h"

namespace corral {
namespace {

constexpr int kMaxChatChoices = 8;
constexpr const char* kConversationMetadata[] = {"bot_name", "user_name", "prompt"};

// The names and the example prompt.
chat::Conversation conversation_of_metadata(const Json& metadata) {
  if (!metadata.is_object() && !metadata.is_null()) throw invalid("metadata must be an object.");
  Json fields;
  fields["chat_history"] = Json::array();
  for (const char* name : kConversationMetadata) {
    if (metadata.contains(name)) fields[name] = metadata[name];
  }
  chat::Conversation conversation = parse_conversation(fields);
  if (conversation.bot_name == conversation.user_name) {
    throw invalid("metadata.bot_name and metadata.user_name must differ.");
  }
  return conversation;
}

// `metadata` has always taken anything, so what cannot be a tag is no fault.
Tags tags_of_metadata(Json metadata) {
  if (!metadata.is_object()) return {};
  for (const char* name : kConversationMetadata) metadata.erase(name);
  return tags_among(metadata);
}

// `stop` is one word or a list, in which an empty word is none.
Json stopping_words_in(const Json& stop) {
  Json words = stop.is_string() ? Json::array({stop}) : stop;
  if (words.is_array()) std::erase(words.get_ref<Json::array_t&>(), "");
  return words;
}

void refuse_unsupported_features(Fields& fields, Problems& problems) {
  // Each with a value that asks for nothing.
  const std::pair<const char*, Json> features[] = {{"tools", Json::array()},
                                                   {"functions", Json::array()},
                                                   {"logit_bias", Json::object()},
                                                   {"logprobs", false},
                                                   {"audio", nullptr},
                                                   {"response_format", Json{{"type", "text"}}}};
  for (const auto& [name, harmless] : features) {
    if (const Json& value = fields.take(name); !value.is_null() && value != harmless) {
      problems.push_back(concat(name, " is not supported: a reply is plain text; leave it out."));
    }
  }
}

}  // namespace

std::optional<std::string> message_text(const Json& content) {
  if (content.is_string()) return content.get<std::string>();
  if (!content.is_array()) return std::nullopt;
  std::vector<std::string> texts;
  for (const Json& part : content) {
    if (!part.contains("text") || !part["text"].is_string()) return std::nullopt;
    texts.push_back(part["text"]);
  }
  return join(texts, "\n");
}

chat::Conversation parse_chat_messages(const Json& body) {
  chat::Conversation conversation = conversation_of_metadata(body.value("metadata", Json()));
  const auto messages = body.find("messages");
  if (messages == body.end() || !messages->is_array() || messages->empty()) {
    throw invalid("messages must be a list of at least one message.");
  }
  for (std::size_t i = 0; i < messages->size(); ++i) {
    const Json& message = (*messages)[i];
    const auto text = message.contains("content") ? message_text(message["content"]) : std::nullopt;
    if (!text) throw invalid(concat("messages[", i, "].content must be text."));
    const Json role = message.value("role", Json());
    if (role == "system" || role == "developer") {
      add_system_message(conversation, *text);
    } else if (role == "user" || role == "assistant") {
      conversation.chat_history.push_back(
          {role == "user" ? conversation.user_name : conversation.bot_name, *text});
    } else {
      throw invalid(concat("messages[", i, "].role must be system, developer, user or assistant."));
    }
  }
  check_conversation_size(conversation);
  return conversation;
}

ChatRequest parse_chat_request(const Json& body) {
  constexpr std::size_t kMaxModelBytes = 200;
  Problems problems;
  Fields fields(body, "", problems);
  ChatRequest request;
  fields.read("model", request.model, kMaxModelBytes);
  if (problems.empty() && request.model.empty()) problems.emplace_back("model is missing.");
  fields.read("n", request.choices, 1, kMaxChatChoices);
  fields.read("stream", request.streams);
  Fields(fields.take("stream_options"), "stream_options", problems)
      .read("include_usage", request.streams_usage);
  refuse_unsupported_features(fields, problems);
  try {
    request.conversation = parse_chat_messages(body);
  } catch (const Error& error) {
    problems.emplace_back(error.what());
  }
  throw_if_any(problems);
  request.tags = tags_of_metadata(member(body, "metadata"));
  return request;
}

ChatSampling parse_chat_sampling(const Json& body, const GenerationLimits& limits) {
  // The request's name, and ours. Of two for one parameter, the later wins.
  constexpr std::pair<std::string_view, const char*> kParameters[] = {
      {"temperature", "temperature"},
      {"top_p", "top_p"},
      {"top_k", "top_k"},
      {"min_p", "min_p"},
      {"presence_penalty", "presence_penalty"},
      {"frequency_penalty", "frequency_penalty"},
      {"repetition_penalty", "repetition_penalty"},
      {"best_of", "best_of"},
      {"stop", "stopping_words"},
      {"max_tokens", "max_output_tokens"},
      {"max_completion_tokens", "max_output_tokens"}};
  Problems problems;
  Fields fields(body, "", problems);
  ChatSampling sampling;
  Json given;
  for (const auto& [theirs, ours] : kParameters) {
    Json value = fields.take(std::string(theirs));
    if (value.is_null()) continue;
    if (theirs == "stop") value = stopping_words_in(value);
    // Front ends send their whole context's length, to mean no limit.
    if (theirs.starts_with("max_") && value.is_number() && value > limits.max_output_tokens) {
      value = limits.max_output_tokens;
    }
    Json alone;
    alone[ours] = given[ours] = value;
    Problems faults;
    parse_generation_params(alone, {}, limits, faults);
    // A fault starts with our name for the parameter, which the caller never wrote.
    for (const std::string& fault : faults) {
      problems.push_back(concat(theirs, fault.substr(fault.find(' '))));
    }
  }
  if (const Json& seed = fields.take("seed"); seed.is_number_integer()) {
    sampling.seed = seed.get<std::int64_t>();
  } else if (!seed.is_null()) {
    fields.refuse("seed", "a whole number");
  }
  throw_if_any(problems);
  if (given.is_null()) return sampling;
  // The submission's own sizes stand even if the operator has lowered the limits since.
  sampling.apply = [given](GenerationParams& params) {
    constexpr int kAny = std::numeric_limits<int>::max();
    Problems none;
    params = parse_generation_params(given, params, {kAny, kAny, kAny}, none);
  };
  return sampling;
}

}  // namespace corral
