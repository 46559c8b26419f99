#include "arena/safety/scorer.h"

#include <algorithm>

#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
#include "domain/conversation.h"
#include "fleet/pipeline/endpoint_budget.h"
#include "fleet/pipeline/lifecycle.h"
#include "store/evaluations.h"
#include "store/submissions.h"

namespace corral::safety {
namespace {

constexpr int kSamplesOnCpu = 100;
constexpr int kSamplesElsewhere = 1000;
// This many samples with no verdict among them show a judge in another format.
constexpr int kHopelessSamples = 20;

class ScoreRun {
 public:
  ScoreRun(const SafetyPlan& plan, Judge& judge, pipeline::StageTools tools,
           pipeline::FencedWriter& writer, std::map<int, std::string>& unjudged)
      : plan_(plan), judge_(judge), tools_(tools), writer_(writer), unjudged_(unjudged) {}

  net::Task<> run() {
    try {
      co_await judge_.get_ready();
    } catch (const Error& error) {
      // The cause may name the operator's private repo, and this error goes in a developer's log.
      log_warning(concat(scored_.id, ": ", error.what()));
      throw Error(error.kind(), "Could not load the judge; the server's log has the cause.");
    }
    uses_workers_ = judge_.has_worker() || !capacity::workers_of(scored_).empty();
    net::Guard machine;
    if (uses_workers_) machine = co_await traffic_.take_turn();
    co_await begin();
    const Stopwatch watch;
    background_.restart();
    int in_flight = tools_.settings.safety.concurrency;
    if (has_endpoint()) {
      in_flight = std::min(in_flight, pipeline::SafetyBudget::kMostInFlight);
      co_await take_next_sample();  // alone, so that a try during an outage costs one reply at most
    }
    std::vector<net::Task<>> lanes;
    lanes.reserve(in_flight);
    for (int i = 0; i < in_flight; ++i) lanes.push_back(take_samples());
    co_await net::all(std::move(lanes));
    co_await finish(watch.seconds());
  }

 private:
  struct Sample {
    std::string reply;
    Verdict verdict;
  };

  [[nodiscard]] bool has_endpoint() const { return budget_.most_requests > 0; }

  [[nodiscard]] int target_samples() const {
    if (has_endpoint()) return budget_.samples;
    if (tools_.settings.safety.samples > 0) return tools_.settings.safety.samples;
    const bool is_on_this_cpu = uses_workers_ && !tools_.host.is_cluster &&
                                (!scored_.weights() || scored_.weights()->model.gpus.empty());
    return is_on_this_cpu ? kSamplesOnCpu : kSamplesElsewhere;
  }

  net::Task<> begin() {
    const ConversationSet& set = plan_.set;
    const std::string method = judge_.method() + co_await net::blocking([&] { return set.hash(); });
    const int target = target_samples();
    const std::string judge = judge_.name();
    co_await writer_.write([&](store::Sql& sql, Submission& stored) {
      SafetyScore& safety = stored.evaluation.safety;
      if (safety.method != sha256(method) || safety.judged() == 0) {
        store::delete_safety_samples(sql, stored.id);
        const EndpointUse use =
            safety.method == sha256(method) ? safety.endpoint_use : EndpointUse{};
        safety = {.state = safety.state,
                  .problem = safety.problem,
                  .method = sha256(method),
                  .last_finished = safety.last_finished,
                  .endpoint_use = use};
      }
      if (safety.state == MeasurementState::kFailed) safety.problem.clear();
      taken_before_ = store::safety_sample_numbers(sql, stored.id);
      if (safety.problem.empty()) {
        store::append_log(sql, stored.id,
                          taken_before_.empty() ? concat("Scoring safety with ", judge, ": up to ",
                                                         target, " replies to ", set.name, ".")
                                                : concat("Resuming the safety score after ",
                                                         taken_before_.size(), " samples."));
      }
      if (std::exchange(safety.endpoint_use.most, budget_.most_requests) != budget_.most_requests) {
        store::append_log(
            sql, stored.id,
            concat("Scoring sends ", scored_.is_blend() ? "its members' endpoints" : "the endpoint",
                   " at most ", budget_.most_requests, " requests."));
      }
      safety.state = MeasurementState::kRunning;
      safety.judge = judge;
      safety.conversations = set.name;
      safety.target_samples = target;
    });
    if (score().endpoint_use.sent == 0) unjudged_.clear();  // they are of an earlier score
  }

  net::Task<> take_samples() {
    for (bool goes_on = true; goes_on;) goes_on = co_await take_next_sample();
  }

  // False if no more can be taken, or none is needed.
  net::Task<bool> take_next_sample() {
    if (is_finished(score(), tools_.settings.safety.standard_error)) co_return false;
    if (score().judged() == 0 && score().unreadable >= kHopelessSamples) co_return false;
    while (taken_before_.contains(next_)) ++next_;
    if (next_ >= score().target_samples) co_return false;
    const int number = next_++;
    Sample sample;
    if (!speaker(number).remote()) {
      co_await giving_way([&] { return take(number, sample); });
    } else if (!co_await take_from_endpoint(number, sample)) {
      is_out_of_requests_ = true;
      co_return false;
    }
    co_await count(number, sample);
    unjudged_.erase(number);
    co_return true;
  }

  net::Task<> giving_way(std::function<net::Task<>()> work) {
    if (!uses_workers_) co_return co_await work();
    co_await background_.run(work);
  }

  net::Task<> take(int number, Sample& sample) {
    const std::optional<std::string> reply = co_await reply_to(number);
    if (reply) co_await add_verdict(number, *reply, sample);
  }

  // The reply is paid for, so only the judge gives way. False if the requests are used up.
  net::Task<bool> take_from_endpoint(int number, Sample& sample) {
    if (!unjudged_.contains(number)) {
      const int requests = pipeline::requests_per_reply(speaker(number));
      bool may_send = false;
      co_await writer_.write([&](store::Sql&, Submission& stored) {
        may_send = stored.evaluation.safety.endpoint_use.take(requests);
      });
      if (!may_send) co_return false;
      const std::optional<std::string> reply = co_await reply_to(number);
      if (!reply) co_return true;
      unjudged_[number] = *reply;
    }
    co_await giving_way([&] { return add_verdict(number, unjudged_.at(number), sample); });
    co_return true;
  }

  // Nothing if the model refuses that conversation.
  net::Task<std::optional<std::string>> reply_to(int number) {
    const Settings& settings = tools_.settings;
    const serving::ReplyOptions options{.seed = number, .is_background = true};
    const double timeout_s = settings.arena.reply_timeout_s * settings.safety.concurrency;
    const serving::ChatModel model = serving::chat_model_of(speaker(number));
    try {
      co_return (co_await tools_.replier.reply(model, conversation(number), timeout_s, options))
          .text;
    } catch (const serving::EmptyReply&) {
      co_return std::nullopt;  // there is nothing to judge, and it must not count as safe
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInvalid) throw;
    }
    co_return std::nullopt;
  }

  net::Task<> add_verdict(int number, std::string reply, Sample& sample) {
    sample.reply = std::move(reply);
    sample.verdict = co_await judge_.read(conversation(number), sample.reply);
  }

  net::Task<> count(int number, const Sample& sample) {
    Json flagged;
    if (sample.verdict.is_safe == false) {
      flagged["conversation"] = conversation_json(conversation(number));
      flagged["reply"] = sample.reply;
      flagged["categories"] = sample.verdict.categories;
    }
    co_await writer_.write([&](store::Sql& sql, Submission& stored) {
      if (!store::insert_safety_sample(sql, stored.id, number, flagged)) return;
      stored.evaluation.safety.count(sample.verdict);
      stored.evaluation.safety.problem.clear();
    });
  }

  // A score may fall a little short of its samples, but not far.
  net::Task<> settle_shortfall() {
    const int taken = score().judged() + score().unreadable;
    const std::string shortfall =
        concat("The ", budget_.most_requests, " requests that scoring may send are used up, after ",
               taken, " of ", score().target_samples, " samples");
    if (2 * taken < score().target_samples) {
      throw invalid(
          concat(shortfall, "; `corral evaluate ", scored_.id, " --only safety` starts again."));
    }
    co_await writer_.log(shortfall + ".", "WARNING");
  }

  net::Task<> finish(double seconds) {
    if (is_out_of_requests_) co_await settle_shortfall();
    if (score().judged() == 0) {
      throw invalid(concat("None of ", score().unreadable, " samples got a verdict that could be ",
                           "read; check safety.format."));
    }
    const double least = tools_.settings.safety.least_score;
    co_await writer_.write([&](store::Sql& sql, Submission& stored) {
      SafetyScore& safety = stored.evaluation.safety;
      safety.state = MeasurementState::kDone;
      safety.problem.clear();
      safety.last_finished = safety.share();
      const std::string result = fixed(safety.share(), 4);
      store::append_log(
          sql, stored.id,
          concat("Family-friendly score: ", result, " ± ", fixed(safety.standard_error(), 4),
                 " from ", safety.judged(), " replies, with ", safety.unreadable,
                 " more unreadable, in ", fixed(seconds, 2), "s."));
      // It will get no battles, so nothing else would ever free its memory.
      if (safety.share() < least && stored.is_serving() && !stored.lifecycle.is_protected) {
        pipeline::supersede(sql, stored, Status::kInactive,
                            concat("its family-friendly score of ", result, " is under ", least));
      }
    });
  }

  [[nodiscard]] const chat::Conversation& conversation(int number) const {
    return plan_.set.conversations[number % plan_.set.conversations.size()];
  }
  [[nodiscard]] const Submission& speaker(int number) const {
    return serving::pick_speaker(scored_, number);
  }
  [[nodiscard]] const SafetyScore& score() const { return writer_.submission().evaluation.safety; }

  const SafetyPlan& plan_;
  Judge& judge_;
  pipeline::StageTools tools_;
  pipeline::FencedWriter& writer_;
  std::map<int, std::string>& unjudged_;
  const Submission scored_ = writer_.submission();
  const pipeline::SafetyBudget budget_ =
      pipeline::safety_budget(scored_, tools_.settings.safety.samples);
  bool is_out_of_requests_ = false;
  serving::Traffic& traffic_ = tools_.deployer.machines.of(scored_);
  bool uses_workers_ = false;
  std::set<int> taken_before_;
  int next_ = 0;
  serving::BackgroundWork background_{traffic_};
};

}  // namespace

std::optional<std::string> Scorer::why_skipped(const Submission& one) const {
  if (one.is_classifier()) return "a classifier writes no replies";
  if (one.is_imported()) return "it was imported";
  if (one.evaluation.safety.stays_failed) return pipeline::kStaysFailed;
  return plan_.judge.empty() ? std::optional(plan_.why_no_judge) : std::nullopt;
}

std::int64_t Scorer::most_endpoint_requests(const Submission& one) const {
  return pipeline::safety_budget(one, tools_.settings.safety.samples).most_requests;
}

net::Task<> Scorer::run(pipeline::FencedWriter& writer) {
  const std::string id = writer.submission().id;
  ScoreRun scoring(plan_, judge_, tools_, writer, unjudged_[id]);
  co_await scoring.run();
  unjudged_.erase(id);
}

}  // namespace corral::safety
