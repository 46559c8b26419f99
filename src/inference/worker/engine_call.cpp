#include "inference/worker/engine_call.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace corral::worker {
namespace {

// Runs on the engine's thread, so that a candidate leaves the batch on the very token that
// completes its stopping word.
class CandidateTexts {
 public:
  CandidateTexts(const tokenizer::Tokenizer& tokenizer, const Generation& generation,
                 int first_choice)
      : texts_(generation.request.n, ReplyText(tokenizer, generation.text)),
        stop_ids_(generation.request.stop_token_ids),
        first_choice_(first_choice) {}

  GeneratedToken add(const engine::SampledToken& sampled) {
    ReplyText::Step step = texts_[sampled.candidate].add(sampled);
    GeneratedToken token{.choice = first_choice_ + sampled.candidate,
                         .id = sampled.id,
                         .logprob = sampled.logprob,
                         .token = std::move(step.token),
                         .text = std::move(step.released),
                         .finish = step.stop_word ? engine::FinishReason::kStop : sampled.finish};
    if (step.stop_word) {
      token.stop_reason = *std::move(step.stop_word);
    } else if (std::ranges::count(stop_ids_, sampled.id) > 0) {
      token.stop_reason = sampled.id;
    }
    return token;
  }

 private:
  std::vector<ReplyText> texts_;
  std::vector<engine::TokenId> stop_ids_;
  int first_choice_;
};

}  // namespace

// The engine's callbacks hold it weakly and lock it only on the event loop, so it dies there.
struct EngineCall::Inbox {
  explicit Inbox(const net::Executor& executor) : changed(executor) {}

  net::Signal changed;
  std::vector<GeneratedToken> tokens;
  std::size_t requests_ended = 0;
  int cached_tokens = 0;
  std::vector<std::vector<float>> scores;
  std::optional<Error> error;
};

EngineCall::EngineCall(const Model& model)
    : model_(model), inbox_(std::make_shared<Inbox>(model.executor)) {}

EngineCall::~EngineCall() {
  for (const engine::RequestId id : requests_) model_.engine->cancel(id);
}

void EngineCall::generate(Generation generation) {
  auto on_token = [texts = CandidateTexts(model_.tokenizer, generation, choices_),
                   executor = model_.executor,
                   weak = std::weak_ptr(inbox_)](const engine::SampledToken& sampled) mutable {
    const GeneratedToken token = texts.add(sampled);
    net::post(executor, [weak, token] {
      if (const auto inbox = weak.lock()) {
        inbox->tokens.push_back(token);
        inbox->changed.notify();
      }
    });
    return token.finish == engine::FinishReason::kNone;
  };
  generation.request.adapter = model_.adapter;
  choices_ += generation.request.n;
  input_tokens_ += generation.request.prompt.size();
  opened(model_.engine->generate(std::move(generation.request), std::move(on_token), on_done()));
}

void EngineCall::score(std::vector<std::vector<engine::TokenId>> sequences) {
  for (const auto& sequence : sequences) input_tokens_ += sequence.size();
  opened(model_.engine->score(std::move(sequences), on_done()));
}

void EngineCall::opened(engine::RequestId id) {
  requests_.push_back(id);
  ++*model_.open_requests;
}

engine::DoneCallback EngineCall::on_done() const {
  return [executor = model_.executor, weak = std::weak_ptr(inbox_),
          open_requests = model_.open_requests](engine::Outcome outcome) {
    net::post(executor, [weak, open_requests, outcome = std::move(outcome)] {
      --*open_requests;
      const auto inbox = weak.lock();
      if (!inbox) return;
      ++inbox->requests_ended;
      inbox->cached_tokens += outcome.cached_tokens;
      inbox->scores = outcome.scores;
      if (outcome.error) inbox->error = outcome.error;
      inbox->changed.notify();
    });
  };
}

net::Task<std::vector<GeneratedToken>> EngineCall::next() {
  while (inbox_->tokens.empty() && !inbox_->error && inbox_->requests_ended < requests_.size()) {
    co_await inbox_->changed.wait();
  }
  if (inbox_->error) throw Error(*inbox_->error);
  co_return std::exchange(inbox_->tokens, {});
}

net::Task<std::vector<GeneratedToken>> EngineCall::rest() {
  while (!inbox_->error && inbox_->requests_ended < requests_.size()) {
    co_await inbox_->changed.wait();
  }
  co_return co_await next();
}

int EngineCall::cached_tokens() const { return inbox_->cached_tokens; }

const std::vector<std::vector<float>>& EngineCall::scores() const { return inbox_->scores; }

}  // namespace corral::worker
