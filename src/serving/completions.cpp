#include "serving/completions.h"

#include "base/error.h"

namespace corral::serving {
namespace {

const Json& member(const Json& object, const char* name) {
  static const Json absent;
  const auto found = object.find(name);
  return found == object.end() ? absent : *found;
}

std::optional<double> mean_log_probability(const Json& logprobs) {
  const Json& listed = member(logprobs, "token_logprobs");
  double sum = 0;
  int count = 0;
  for (const Json& entry : listed.is_array() ? listed : member(logprobs, "content")) {
    const Json& value = entry.is_object() ? member(entry, "logprob") : entry;
    if (!value.is_number()) continue;
    sum += value.get<double>();
    ++count;
  }
  return count > 0 ? std::optional(sum / count) : std::nullopt;
}

}  // namespace

Json sampling_fields(const GenerationParams& params) {
  return {{"n", params.best_of},
          {"max_tokens", params.max_output_tokens},
          {"temperature", params.temperature},
          {"top_p", params.top_p},
          {"presence_penalty", params.presence_penalty},
          {"frequency_penalty", params.frequency_penalty}};
}

std::vector<chat::Candidate> read_choices(const std::string& body, const GenerationParams& params) {
  const Json reply = Json::parse(body, nullptr, false);
  const Json& choices = member(reply, "choices");
  if (!choices.is_array() || choices.empty()) {
    throw unavailable("The model's answer is not JSON with choices.");
  }
  std::vector<chat::Candidate> candidates;
  for (const Json& choice : choices) {
    const Json& message = member(choice, "message");
    const Json& text = message.is_object() ? member(message, "content") : member(choice, "text");
    if (!text.is_string() && !message.is_object()) {
      throw unavailable("A choice in the model's answer holds no text.");
    }
    candidates.push_back(
        {chat::cut_reply(text.is_string() ? text.get<std::string>() : "", params.stopping_words),
         mean_log_probability(member(choice, "logprobs"))});
  }
  return candidates;
}

}  // namespace corral::serving
