#include "serving/replier.h"

#include <algorithm>

#include "base/text.h"
#include "serving/completions.h"
#include "serving/placement.h"
#include "serving/remote.h"

namespace corral::serving {
namespace {

using MaybeTokenizer = std::optional<tokenizer::Tokenizer>;

// Fills in the answer's prompt, and returns it as the platform takes it: ids, text or messages.
Json format_input(const Submission& submission, const chat::Conversation& conversation,
                  const MaybeTokenizer& tokenizer, Answer& answer) {
  const Spec& spec = submission.spec;
  const chat::TokenCounter count = [&](std::span<const Segment> segments) {
    return tokenizer ? tokenizer->encode(segments).size() : chat::estimate_tokens(segments);
  };
  const std::size_t budget = prompt_budget(submission);
  const chat::Prompt prompt = chat::render_prompt(conversation, spec.formatter, budget, count);
  answer.model_input = prompt.text();
  answer.input_tokens = prompt.tokens;
  if (prompt.tokens == 0) throw invalid("The conversation is empty, and so is its prompt.");
  if (submission.is_native()) return tokenizer.value().encode(prompt.segments);
  if (spec.endpoint.api != "chat") return answer.model_input;

  Json messages =
      chat_messages(chat::truncate_conversation(conversation, spec.formatter, budget, count));
  answer.model_input = dump_json(messages);
  return messages;
}

Json special_stop_ids(const GenerationParams& params, const tokenizer::Tokenizer& tokenizer) {
  Json ids = Json::array();
  for (const std::string& word : params.stopping_words) {
    if (const auto id = tokenizer.special_id(word)) ids.push_back(*id);
  }
  return ids;
}

}  // namespace

std::size_t prompt_budget(const Submission& submission) {
  const GenerationParams& params = submission.spec.params;
  const int context = submission.model.context_length;
  if (context == 0) return params.max_input_tokens;
  return std::clamp(context - params.max_output_tokens, 0, params.max_input_tokens);
}

net::Task<Answer> Replier::reply(const Submission& submission,
                                 const chat::Conversation& conversation, double timeout_s) {
  Answer result;
  if (!co_await net::finishes_within(timeout_s,
                                     net::into(answer(submission, conversation), result))) {
    throw unavailable(concat("The model gave no reply within ", timeout_s, " s."));
  }
  co_return result;
}

bool Replier::is_free(const Submission& submission, int busy_replies) const {
  if (!submission.is_native()) return true;
  const std::string worker = worker_name(submission);
  return workers_.is_ready(worker) && workers_.handles_held(worker) < busy_replies;
}

net::Task<MaybeTokenizer> Replier::tokenizer_of(const Submission& submission) {
  const std::string& id = submission.artifact_id;
  if (id.empty()) co_return std::nullopt;
  if (const auto found = tokenizers_.find(id); found != tokenizers_.end()) co_return found->second;
  const tokenizer::Tokenizer loaded =
      co_await net::blocking([&] { return tokenizer::Tokenizer(store_.path(id)); });
  co_return tokenizers_.emplace(id, loaded).first->second;
}

void Replier::retain_tokenizers(const std::set<std::string>& artifact_ids) {
  std::erase_if(tokenizers_,
                [&](const auto& entry) { return !artifact_ids.contains(entry.first); });
}

net::Task<Answer> Replier::answer(const Submission& submission,
                                  const chat::Conversation& conversation) {
  Answer result;
  const MaybeTokenizer tokenizer = co_await tokenizer_of(submission);
  Json input = co_await net::blocking(
      [&] { return format_input(submission, conversation, tokenizer, result); });
  if (submission.is_native()) {
    result.candidates = co_await generate_natively(
        submission, std::move(input), special_stop_ids(submission.spec.params, *tokenizer));
  } else {
    const Secrets secrets = vault_.open_secrets(submission.sealed_secrets);
    result.candidates = co_await generate_remotely(client_, submission.spec, secrets.endpoint_key,
                                                   std::move(input));
  }
  result.text = result.candidates[chat::best_candidate(result.candidates)].text;
  co_return result;
}

net::Task<std::vector<chat::Candidate>> Replier::generate_natively(const Submission& submission,
                                                                   Json prompt,
                                                                   Json stop_token_ids) {
  const GenerationParams& params = submission.spec.params;
  Json body = sampling_fields(params);
  body["prompt"] = std::move(prompt);
  body["top_k"] = params.top_k;
  body["min_p"] = params.min_p;
  body["stop"] = params.stopping_words;
  body["stop_token_ids"] = std::move(stop_token_ids);
  body["logprobs"] = 0;

  const runtime::WorkerHandle worker = co_await workers_.acquire(worker_name(submission));
  const net::Call call{.method = "POST",
                       .url = worker->url + "/v1/completions",
                       .bearer = worker->key,
                       .body = dump_json(body),
                       .timeout_s = 0};
  const net::Reply reply = co_await client_.send(call);
  if (!reply.ok()) {
    throw Error(net::error_kind(reply.status), "The worker refused: " + reply.complaint());
  }
  co_return read_choices(reply.body, params);
}

}  // namespace corral::serving
