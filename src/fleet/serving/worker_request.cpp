#include "fleet/serving/worker_request.h"

#include <algorithm>

#include "inference/chat/thought.h"

namespace corral::serving {
namespace {

// Every parameter is sent, so that no default of the server's applies.
Json completion_fields(const OnWorker& worker, const GenerationParams& params,
                       const WorkerRequest& request, const tokenizer::Tokenizer& tokenizer,
                       int choices, std::optional<std::int64_t> seed) {
  Json body = {{"model", worker.is_adapter ? worker.id : platforms::kServedName},
               {"prompt", request.prompt},
               {"n", choices},
               {"max_tokens", params.max_output_tokens},
               {"temperature", params.temperature},
               {"top_p", params.top_p},
               {"top_k", params.top_k},
               {"min_p", params.min_p},
               {"presence_penalty", params.presence_penalty},
               {"frequency_penalty", params.frequency_penalty},
               {"stop", Json::array()},
               {"ignore_eos", request.is_full_length},
               {"stream", request.on_text != nullptr}};
  if (seed) body["seed"] = *seed;
  // A tokenizer may have tokens that the model lacks, and so never writes.
  const auto can_write = [&](tokenizer::TokenId id) {
    return worker.vocabulary_size == 0 || id < worker.vocabulary_size;
  };
  platforms::SpecialTokens special;
  std::ranges::copy_if(tokenizer.end_of_text_ids(), std::back_inserter(special.ends), can_write);
  for (const std::string& word : request.rules.stopping_words) {
    const std::optional<tokenizer::TokenId> id = tokenizer.special_id(word);
    const bool is_marker = id && tokenizer.is_special(*id);
    if (!request.sends_stops && !is_marker) continue;
    body["stop"].push_back(word);
    if (id && can_write(*id)) special.stops.emplace(word, *id);
  }
  for (const std::string& text : chat::thought_tokens()) {
    const std::optional<tokenizer::TokenId> id = tokenizer.special_id(text);
    if (id && tokenizer.is_special(*id)) special.shown.push_back(text);
  }
  worker.platform->complete_request(body, params, special);
  return body;
}

}  // namespace

net::Task<Choices> generate_on_worker(WorkerClient& workers, const ChatModel& model,
                                      const WorkerRequest& request) {
  const GenerationParams& params = model.params;
  const auto& worker = std::get<OnWorker>(model.place);
  const MaybeTokenizer tokenizer = co_await workers.tokenizer_of(model.tokenizer_id);

  // Greedy candidates are all alike, and vLLM refuses to make more than one.
  const bool is_greedy = platforms::is_greedy(params);
  Choices choices;
  for (int have = 0; have < params.best_of; have = static_cast<int>(choices.candidates.size())) {
    const int wanted =
        is_greedy ? 1 : std::min(params.best_of - have, worker.platform->traits.max_choices);
    const auto seed = request.seed ? std::optional(*request.seed ^ have) : std::nullopt;
    const Json body = completion_fields(worker, params, request, tokenizer.value(), wanted, seed);
    AnswerReader reader(request.rules, max_answer_bytes(params), request.on_text);
    net::Call call{.url = "/v1/completions", .body = dump_json(body)};
    if (request.on_text) {
      call.on_data = [&](const net::Reply&, std::string_view bytes) { reader.feed(bytes); };
    }
    choices.add(reader.finish(co_await workers.send(worker.id, std::move(call))));
    if (is_greedy) choices.candidates = std::vector(params.best_of, choices.candidates.front());
  }
  choices.usage.reset();  // Corral counts what it shows
  co_return choices;
}

}  // namespace corral::serving
