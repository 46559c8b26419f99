#include "fleet/serving/replier.h"

#include <algorithm>
#include <cmath>

#include "base/clock.h"
#include "base/net/relayed_error.h"
#include "base/text.h"
#include "domain/conversation.h"
#include "domain/secrets.h"
#include "fleet/capacity/capacity.h"
#include "fleet/serving/worker_request.h"
#include "inference/chat/thought.h"

namespace corral::serving {
namespace {

bool ends_text(const tokenizer::Tokenizer& tokenizer, const std::string& marker) {
  return std::ranges::count(tokenizer.end_of_text_ids(), tokenizer.special_id(marker)) > 0;
}

void count_tokens(Answer& answer, const std::optional<Usage>& reported,
                  const MaybeTokenizer& tokenizer) {
  std::size_t generated = 0;
  if (reported) {
    answer.input_tokens = reported->input_tokens;
    generated = answer.output_tokens = reported->output_tokens;
  } else {
    for (const chat::Candidate& candidate : answer.candidates) {
      const chat::Segments text{{candidate.text}};
      const std::size_t tokens = tokenizer
                                     ? tokenizer->encode(text, tokenizer::Specials::kWithout).size()
                                     : chat::estimate_tokens(text) - chat::estimate_tokens({});
      if (candidate.text == answer.text) answer.output_tokens = tokens;
      generated += tokens;
    }
  }
  // An endpoint can report any number, and the sums must not overflow.
  constexpr std::size_t kMostCounted = 100'000'000;
  answer.usage.input_tokens =
      static_cast<std::int64_t>(std::min(answer.input_tokens, kMostCounted));
  answer.usage.output_tokens = static_cast<std::int64_t>(std::min(generated, kMostCounted));
}

}  // namespace

// A conversation, as the model's worker or endpoint takes it. The conversation must outlive this.
struct Replier::Input {
  // Also fills in what `answer` says of the prompt.
  Input(const ChatModel& model, const chat::Conversation& conversation,
        const MaybeTokenizer& tokenizer, Answer& answer) {
    const std::shared_ptr<const chat::PromptFormat> format = model.format();
    chat::PromptEncoder encoder(tokenizer, *format);
    const chat::Prompt prompt =
        chat::render_prompt(conversation, *format, model.prompt_budget(), encoder.counter());
    answer.input_tokens = prompt.tokens;
    answer.cut = prompt.cut;
    rules.stopping_words = model.params.stopping_words;
    const auto* remote = std::get_if<AtEndpoint>(&model.place);
    if (remote != nullptr && remote->endpoint.is_chat()) {
      turns = std::bind_front(chat::turns_of, std::cref(conversation));
      if (prompt.kept != conversation) turns = std::bind_front(chat::turns_of, prompt.kept);
      rules.may_start_in_thought = remote->endpoint.starts_in_thought;
      return;
    }
    // A stopping word would also match a reply that only spells the marker out.
    const std::string& marker = format->traits.end_of_turn;
    if (!marker.empty() && !(tokenizer && ends_text(*tokenizer, marker))) {
      rules.stopping_words.insert(rules.stopping_words.begin(), marker);
    }
    rules.starts_in_thought = chat::opens_thought(prompt.segments);
    sends_stops = !rules.starts_in_thought && !rules.stopping_words.empty();
    answer.model_input = prompt.text();
    if (remote == nullptr && tokenizer) ids = encoder.encode(prompt.segments);
    if (remote == nullptr) return;
    // The endpoint's tokenizer will add this, and the model should see only one.
    const std::string added =
        tokenizer && format->traits.is_chat_template
            ? tokenizer->decode(tokenizer->encode(chat::Segments()), tokenizer::Specials::kWith)
            : "";
    text = answer.model_input.substr(answer.model_input.starts_with(added) ? added.size() : 0);
  }

  std::vector<tokenizer::TokenId> ids;                                // for a worker
  std::string text;                                                   // for a completions endpoint
  std::function<chat::Turns()> turns = [] { return chat::Turns(); };  // for a chat endpoint
  chat::ReplyRules rules;
  // A server stops even inside a thought. A chat endpoint's prompt may open one unseen, and then a
  // piece of the thought would pass for the reply.
  bool sends_stops = false;
};

EmptyReply::EmptyReply(bool cut_off, int max_output_tokens)
    : Error(ErrorKind::kUnavailable,
            cut_off ? concat("The model's reply is empty: it spent all ", max_output_tokens,
                             " of its max_output_tokens on thinking or white space. Raise that "
                             "limit, or have it think less.")
                    : "The model's reply is empty: it ended its turn, or reached a stopping word, "
                      "before it had said anything."),
      is_cut_off(cut_off) {}

net::Task<Answer> Replier::reply(ChatModel model, const chat::Conversation& conversation,
                                 double timeout_s, ReplyOptions options) {
  const auto* worker = std::get_if<OnWorker>(&model.place);
  if (worker != nullptr) platforms::check_params(*worker->platform, model.params);
  net::Guard admitted;
  net::Guard visit;
  if (!options.is_background) {
    if (worker != nullptr && !options.is_check) admitted = admit(*worker, options);
    if (worker != nullptr || model.reward)
      visit = machines_.of(worker != nullptr ? worker->id : std::string(kRemote)).enter();
  }
  Answer result;
  const Stopwatch watch;
  const std::int64_t deadline_ms = now_ms() + static_cast<std::int64_t>(1000 * timeout_s);
  bool is_in_time = false;
  try {
    is_in_time = co_await net::finishes_within(
        timeout_s, net::into(answer(model, conversation, options, deadline_ms), result));
  } catch (const Error& error) {
    const auto* relayed = dynamic_cast<const net::RelayedError*>(&error);
    // A conversation that Corral itself refuses has not reached the model.
    if (relayed != nullptr || error.kind() != ErrorKind::kInvalid) count_failure(options);
    if (!options.hides_cause) throw;
    throw Error(error.kind(),
                (relayed != nullptr ? relayed->summary : "The model could not answer.") +
                    " Its developer is told the cause when they chat with it.",
                error.retry_after_s());
  }
  if (!is_in_time) {
    count_failure(options);
    throw unavailable(concat("The model gave no reply within ", timeout_s, " s."));
  }
  ReplyUsage& usage = result.usage;
  usage.latency_ms = std::llround(1000 * watch.seconds());
  if (model.price) usage.cost = model.price->of(usage.input_tokens, usage.output_tokens);
  count_answer(result, options);
  if (result.text.empty() && !options.may_be_empty) {
    throw EmptyReply(result.is_cut_off, model.params.max_output_tokens);
  }
  co_return result;
}

void Replier::count_answer(const Answer& answer, const ReplyOptions& options) {
  const bool is_empty = answer.text.empty();
  if (options.counted_for.empty() || (options.is_counted_later && !is_empty)) return;
  count_losses(options.counted_for, answer.losses(), is_empty);
  if (is_empty) return count_failure(options, answer.usage);
  counts_[options.counted_for].usage.count_reply(answer.usage, false);
}

void Replier::count_failure(const ReplyOptions& options, const ReplyUsage& usage) {
  if (options.counted_for.empty()) return;
  counts_[options.counted_for].usage.count_failure(usage, options.is_counted_later);
}

void Replier::count_voted(const std::string& submission_id, ReplyLosses losses,
                          const std::optional<ReplyUsage>& usage) {
  count_losses(submission_id, losses, false);
  if (usage) counts_[submission_id].usage.count_reply(*usage, true);
}

void Replier::count_losses(const std::string& submission_id, ReplyLosses losses, bool is_empty) {
  counts_[submission_id].replies +=
      {1, losses.is_truncated ? 1 : 0, losses.is_cut_off ? 1 : 0, is_empty ? 1 : 0};
  if (!is_empty) versions_.release(submission_id);
}

net::Task<Answer> Replier::preview(ChatModel model, const chat::Conversation& conversation) {
  model.fit_to(host_);
  const MaybeTokenizer tokenizer = co_await workers_.tokenizer_of(model.tokenizer_id);
  Answer result;
  co_await net::blocking([&] {
    const Input input(model, conversation, tokenizer, result);
    if (result.model_input.empty()) result.model_input = dump_json(messages_json(input.turns()));
  });
  co_return result;
}

bool Replier::is_free(const Submission& submission, int busy_replies) const {
  return std::ranges::all_of(capacity::workers_of(submission), [&](const auto& worker) {
    return workers_.is_free(worker.first, busy_replies);
  });
}

net::Guard Replier::admit(const OnWorker& worker, const ReplyOptions& options) {
  constexpr int kRepliesOnCpu = 32;
  constexpr int kRepliesOnGpu = 256;
  int most = settings_.workers.max_replies;
  if (most == 0) most = worker.has_gpu ? kRepliesOnGpu : kRepliesOnCpu;
  if (in_flight_[worker.id] / host_.replicas >= most) {
    count_failure(options);
    throw Overloaded();
  }
  ++in_flight_[worker.id];
  return net::Guard([this, id = worker.id] {
    if (--in_flight_[id] == 0) in_flight_.erase(id);
  });
}

net::Task<Answer> Replier::answer(ChatModel& model, const chat::Conversation& conversation,
                                  const ReplyOptions& options, std::int64_t deadline_ms) {
  constexpr std::size_t kMostTokensOnLoop = 4096;
  Answer result;
  model.fit_to(host_);
  const MaybeTokenizer tokenizer = co_await workers_.tokenizer_of(model.tokenizer_id);
  // Estimating a short prompt's tokens takes less time than a turn on the pool.
  std::optional<Input> input;
  const auto format = [&] { input.emplace(model, conversation, tokenizer, result); };
  if (!tokenizer && model.prompt_budget() <= kMostTokensOnLoop) {
    format();
  } else {
    co_await net::blocking(format);
  }
  if (result.input_tokens == 0) throw invalid("The conversation is empty, and so is its prompt.");
  if (model.context_length > 0) {
    model.params.max_output_tokens =
        std::min(model.params.max_output_tokens,
                 model.context_length - static_cast<int>(result.input_tokens));
  }

  const bool has_choice = model.params.best_of > 1;
  ReplyOptions generating = options;
  if (has_choice) generating.on_text = nullptr;
  // A measurement has stated how many requests it sends to an endpoint, so it must not ask twice.
  if (options.is_background && std::holds_alternative<AtEndpoint>(model.place))
    input->sends_stops = false;
  Choices choices = co_await generate(model, *input, generating, deadline_ms);
  // The server may have stopped inside a thought, or at white space before the first word.
  const auto stopped_early = [](const chat::Candidate& one) {
    return one.text.empty() && !one.is_cut_off;
  };
  if (input->sends_stops && std::ranges::all_of(choices.candidates, stopped_early)) {
    input->sends_stops = false;
    choices.candidates.clear();
    choices.add(co_await generate(model, *input, generating, deadline_ms));
  }
  if (const auto sent = endpoints_.find(model.submission_id);
      sent != endpoints_.end() && result.model_input.empty()) {
    result.model_input = dump_json(sent->second.dialect().messages(input->turns()));
  }
  result.candidates = std::move(choices.candidates);
  if (has_choice && model.reward) co_await rank(*model.reward, conversation, result);

  const chat::Candidate& best = result.candidates[chat::best_candidate(result.candidates)];
  result.text = best.text;
  result.is_cut_off = best.is_cut_off;
  if (has_choice && options.on_text && !best.text.empty()) options.on_text(best.text);
  if (tokenizer && !choices.usage) {
    co_await net::blocking([&] { count_tokens(result, choices.usage, tokenizer); });
  } else {
    count_tokens(result, choices.usage, tokenizer);
  }
  co_return result;
}

net::Task<Choices> Replier::generate(const ChatModel& model, const Input& input,
                                     const ReplyOptions& options, std::int64_t deadline_ms) {
  const auto* remote = std::get_if<AtEndpoint>(&model.place);
  if (remote == nullptr) {
    const WorkerRequest request{
        input.ids,      input.rules, input.sends_stops, options.seed, options.is_full_length,
        options.on_text};
    co_return co_await generate_on_worker(workers_, model, request);
  }
  // Some endpoints refuse a seed, so it goes only where a caller asked for it.
  const EndpointRequest request{.key = Secrets::open(vault_, remote->sealed_secrets).endpoint_key,
                                .turns = input.turns,
                                .prompt = input.text,
                                .rules = input.rules,
                                .sends_stops = input.sends_stops,
                                .seed = options.is_background ? std::nullopt : options.seed,
                                .wants_logprobs = model.params.best_of > 1 && !model.reward,
                                .on_text = options.on_text};
  EndpointClient& endpoint = endpoints_.try_emplace(model.submission_id, client_).first->second;
  Choices choices =
      co_await endpoint.generate(remote->endpoint, model.params, request, deadline_ms);
  if (!choices.version.empty() && !model.submission_id.empty()) {
    versions_.note({model.submission_id, choices.version}, now_ms(),
                   options.is_counted_later ? options.counted_for : "");
  }
  co_return choices;
}

net::Task<> Replier::rank(const ScoringModel& reward, const chat::Conversation& conversation,
                          Answer& answer) {
  std::vector<chat::Candidate*> spoken;
  std::vector<std::string> texts;
  for (chat::Candidate& candidate : answer.candidates) {
    candidate.reward.reset();
    if (candidate.text.empty()) continue;
    spoken.push_back(&candidate);
    texts.push_back(candidate.text);
  }
  if (spoken.empty()) co_return;
  const std::vector<Scored> scored = co_await score_replies(workers_, reward, conversation, texts,
                                                            settings_.reward.max_input_tokens);
  for (std::size_t i = 0; i < scored.size(); ++i) {
    spoken[i]->reward = reward_from(reward.weights.model.labels, scored[i].scores);
  }
  const chat::Candidate* best = &answer.candidates[chat::best_candidate(answer.candidates)];
  answer.reward_input = scored.at(std::ranges::find(spoken, best) - spoken.begin()).input;
}

}  // namespace corral::serving
