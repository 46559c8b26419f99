#include "arena/replay/run.h"

#include <algorithm>
#include <map>

#include "arena/replay/judge.h"
#include "arena/replay/judge_prompt.h"
#include "arena/replay/requests.h"
#include "arena/replay/tally.h"
#include "base/text.h"
#include "fleet/capacity/capacity.h"
#include "fleet/pipeline/lifecycle.h"
#include "store/experiments.h"
#include "store/promotions.h"
#include "store/replay_inputs.h"
#include "store/replays.h"
#include "store/submissions.h"
#include "store/titles.h"

namespace corral::replay {
namespace {

// The submission that was being asked has stopped serving.
struct Interrupted {};

// It goes one model at a time, and then to the judge, so that they need not fit in memory together.
class Run {
 public:
  Run(RunTools& tools, Replay& replay) : tools_(tools), replay_(replay) {}

  net::Task<> run() {
    input_ids_ = co_await database_.scan(
        [&](store::Sql& sql) { return store::input_ids_of(sql, replay_.id); });
    co_await survey();
    while (!owed_replies_.empty()) {
      state_.needs.clear();
      for (const auto& owed : owed_replies_) state_.needs.push_back(owed.first);
      const Submission model = co_await next_to_serve();
      co_await collect_replies(model, owed_replies_.extract(model.id).mapped());
    }
    co_await survey();
    if (!owed_verdicts_.empty()) {
      state_.needs = {definition_.judge.id};
      const Submission judge = co_await next_to_serve();
      co_await collect_verdicts(judge);
    }
    co_await finish();
  }

 private:
  net::Task<> survey() {
    owed_replies_.clear();
    owed_verdicts_.clear();
    state_.steps = state_.steps_done = 0;
    return for_each_round(database_, replay_, input_ids_, [this](const Round& round) {
      state_.steps += std::ssize(definition_.models) + std::ssize(round.matches);
      for (std::size_t model = 0; model < definition_.models.size(); ++model) {
        if (round.replies[model]) ++state_.steps_done;
        if (!round.replies[model])
          owed_replies_[definition_.models[model].id].push_back(round.input.id);
      }
      bool awaits_judge = false;
      for (const Match& match : round.matches) {
        if (round.ruling(match).basis != Basis::kMissing) ++state_.steps_done;
        awaits_judge = awaits_judge || round.awaits_judge(match);
      }
      if (awaits_judge) owed_verdicts_.push_back(round.input.id);
    });
  }

  // Stores the progress, in one transaction with whatever `work` writes.
  net::Task<> save(std::function<void(store::Sql&)> work = {}) {
    return database_.append([work = std::move(work), replay = replay_](store::Sql& sql) {
      if (work) work(sql);
      store::update_running_replay(sql, replay);
    });
  }

  net::Task<> announce(std::string step) {
    if (std::exchange(state_.step, step) != step) co_await save();
  }

  // Whichever of those that it needs serves first.
  net::Task<Submission> next_to_serve() {
    constexpr double kLookAgainS = 0.25;
    co_await save();
    while (true) {
      std::vector<Submission> needed = co_await database_.read([&](store::Sql& sql) {
        std::vector<Submission> found;
        found.reserve(state_.needs.size());
        for (const std::string& id : state_.needs) found.push_back(store::get_submission(sql, id));
        return found;
      });
      std::ranges::stable_sort(needed, {}, [](const Submission& one) {
        return std::tuple(one.is_available(), !one.is_serving(),
                          one.lifecycle.retired_for.has_value());
      });
      const Submission& next = needed.front();
      const Lifecycle& life = next.lifecycle;
      if (next.is_serving()) co_return next;
      if (!next.is_available()) {
        throw conflict(concat(next.id, life.status == Status::kFailed ? " " : " is ",
                              name_of(life.status), ": ", life.reason));
      }
      if (life.retired_for) co_await load_again(next.id);
      if (life.phase == Phase::kQueued) co_await check_can_fit(next);
      co_await announce(concat("Waiting for ", next.display_name(),
                               life.phase == Phase::kQueued ? " to get memory." : " to deploy."));
      co_await net::sleep(kLookAgainS);
    }
  }

  net::Task<> check_can_fit(const Submission& queued) {
    const capacity::Shortfall shortfall = co_await database_.read([&](store::Sql& sql) {
      Occupants lasting = store::read_occupants(sql);
      std::set<std::string> kept = store::submissions_in_experiment(sql);
      if (!store::last_promotion(sql)) kept.insert(store::read_titles(sql).holder);
      std::erase_if(lasting.active, [&](const Submission& one) {
        return !one.is_serving() || !(one.lifecycle.is_protected || kept.contains(one.id));
      });
      return capacity::shortfall_of(capacity::workers_of(queued), lasting, tools_.fleet.host);
    });
    if (!shortfall) co_return;
    throw conflict(concat(queued.id, " needs ", human_bytes(shortfall.bytes),
                          " more than is left in ", limit_of(shortfall.resource), " beside ",
                          "the champion and the other models that are never unloaded."));
  }

  net::Task<> load_again(std::string id) {
    co_await database_.write([&](store::Sql& sql) {
      const Submission stored = store::get_submission(sql, id);
      if (stored.lifecycle.retired_for != RetirementCause::kRoomNeeded) return;
      pipeline::bring_back(sql, stored, "a replay needs it");
    });
    tools_.wake_reconciler();
  }

  // Another replay may be paying for the same, so each round is read again under a lock.
  net::Task<> on_round(const Submission& asked, const std::string& input_id,
                       std::function<net::Task<>(const Round&)> work) {
    const net::Guard alone =
        co_await tools_.fleet.deployer.locks.lock("replaying " + input_id + asked.id);
    std::optional<Round> round;
    const bool is_serving = co_await database_.read([&](store::Sql& sql) {
      auto input = store::find_replay_input(sql, input_id);
      if (input) round = read_round(sql, replay_, *std::move(input));
      return store::get_submission(sql, asked.id).is_serving();
    });
    if (!is_serving) throw Interrupted();
    if (round) co_await work(*round);
  }

  // An empty reply is an answer too: the model was paid for it, and would give it again.
  net::Task<> ask(const Submission& speaker, serving::ChatModel model,
                  const chat::Conversation& conversation, std::int64_t seed, double timeout_s,
                  serving::Answer& answer) {
    const serving::ReplyOptions options{.seed = seed, .is_background = true, .may_be_empty = true};
    const int requests = speaker.remote() ? model.params.best_of : 1;
    answer =
        co_await tools_.fleet.replier.reply(std::move(model), conversation, timeout_s, options);
    state_.requests += requests;
    state_.cost += answer.usage.cost.value_or(0);
  }

  net::Task<> collect_replies(const Submission& model, std::vector<std::string> input_ids) {
    const auto place = std::ranges::find(definition_.models, model.id, &ReplayModel::id) -
                       definition_.models.begin();
    Requests requests(tools_.fleet, model, definition_.is_from_arena);
    std::size_t failures = 0;
    const auto answer = [&](const Round& round) -> net::Task<> {
      ++state_.steps_done;
      if (round.replies[place]) co_return;
      const std::int64_t seed = seed_of(round.input);
      const Submission& speaker = serving::pick_speaker(model, seed);
      serving::Answer got;
      const auto request = [&] {
        return ask(speaker, serving::chat_model_of(speaker), round.input.conversation, seed,
                   requests.timeout_s(), got);
      };
      if (co_await requests.send(speaker, request)) {
        co_await save([&](store::Sql& sql) {
          store::save_replay_reply(sql, round.input.id, model.id, {got.text, got.is_cut_off});
        });
      } else if (2 * ++failures > input_ids_.size()) {
        throw unavailable(requests.last_failure());
      }
    };
    co_await announce("Getting the replies of " + model.display_name() + ".");
    co_await requests.for_each(input_ids,
                               [&](const std::string& id) { return on_round(model, id, answer); });
  }

  net::Task<> collect_verdicts(const Submission& judge) {
    Requests requests(tools_.fleet, judge, definition_.is_from_arena);
    std::optional<ScoringModel> scorer;
    if (judge.is_classifier()) {
      scorer = co_await tools_.resolver.resolve_scoring_model(pipeline::kOperator, judge.id);
    }
    const auto judge_round = [&](const Round& round) -> net::Task<> {
      // Several models may have given one reply, and two matches are then the same.
      std::set<std::string> done;
      for (const Match& match : round.matches) {
        if (!round.awaits_judge(match)) continue;
        ++state_.steps_done;
        if (done.contains(replies_digest(round.shown(match, 0)))) continue;
        for (const std::size_t order : {0, 1})
          done.insert(replies_digest(round.shown(match, order)));
        net::Task<> judging = scorer ? score(requests, judge, *scorer, round, match)
                                     : compare(requests, judge, round, match);
        co_await std::move(judging);
      }
    };
    co_await announce("Judging with " + judge.display_name() + ".");
    co_await requests.for_each(
        owed_verdicts_, [&](const std::string& id) { return on_round(judge, id, judge_round); });
    judge_failure_ = requests.last_failure();
  }

  net::Task<> score(Requests& requests, const Submission& judge, const ScoringModel& scorer,
                    const Round& round, const Match& match) {
    const std::array<std::string, 2> replies = round.shown(match, 0);
    const int tokens = tools_.fleet.settings.reward.max_input_tokens;
    std::vector<serving::Scored> scored;
    const auto request = [&] {
      return net::into(
          serving::score_replies(tools_.fleet.workers, scorer, round.input.conversation,
                                 {replies[0], replies[1]}, tokens),
          scored);
    };
    if (!co_await requests.send(judge, request)) co_return;
    ++state_.requests;
    const std::vector<std::string>& labels = scorer.weights.model.labels;
    const std::array<Judgement, 2> orders =
        judgements_from(serving::reward_from(labels, scored[0].scores),
                        serving::reward_from(labels, scored[1].scores));
    for (std::size_t order = 0; order < 2; ++order)
      co_await keep(round, match, order, orders.at(order));
  }

  net::Task<> compare(Requests& requests, const Submission& judge, const Round& round,
                      const Match& match) {
    const std::int64_t seed = seed_of(round.input);
    const Submission& speaker = serving::pick_speaker(judge, seed);
    const serving::ChatModel model = judging_model(speaker);
    const std::optional<std::size_t> bytes =
        co_await context_bytes_for(tools_.fleet.replier, model, definition_.rubric, round, match);
    for (std::size_t order = 0; order < 2; ++order) {
      if (match.orders.at(order)) continue;
      Judgement judgement{.reasons =
                              "(The two replies do not fit in the judge's max_input_tokens.)"};
      if (bytes) {
        const chat::Conversation question = question_of(judge_prompt(
            definition_.rubric, round.input.conversation, round.shown(match, order), *bytes));
        serving::Answer got;
        const auto request = [&] {
          return ask(speaker, model, question, seed, requests.timeout_s(), got);
        };
        if (!co_await requests.send(speaker, request)) co_return;
        judgement = judgement_in(got);
      }
      co_await keep(round, match, order, judgement);
    }
  }

  net::Task<> keep(const Round& round, const Match& match, std::size_t order,
                   const Judgement& judgement) {
    // This many answers with no verdict among them show a judge that will give none.
    constexpr int kHopelessAnswers = 24;
    const std::string digest = replies_digest(round.shown(match, order));
    co_await save([&](store::Sql& sql) {
      store::save_judgement(sql, round.input.id, replay_.method, digest, judgement);
    });
    has_verdict_ = has_verdict_ || judgement.pick != Pick::kUnreadable;
    if (!has_verdict_ && ++unreadable_ >= kHopelessAnswers) throw no_verdict();
  }

  // It quotes no answer, since a failure is kept after the conversations are erased.
  [[nodiscard]] Error no_verdict() const {
    return invalid(
        concat(definition_.judge.id, " gave no readable verdict. A judge must end its ",
               "answer with [[A]], [[B]] or [[C]]; its answers are on the replay's page."));
  }

  net::Task<> finish() {
    Tally tally(definition_);
    co_await for_each_round(database_, replay_, input_ids_,
                            [&](const Round& round) { tally.add(round); });
    if (tally.pairs(Basis::kJudged) + tally.pairs(Basis::kFlipped) == 0) {
      if (tally.pairs(Basis::kUnreadable) > 0) throw no_verdict();
      if (!judge_failure_.empty()) throw unavailable(judge_failure_);
      const bool has_outcome = tally.pairs(Basis::kIdentical) + tally.pairs(Basis::kForfeit) > 0;
      if (!has_outcome || definition_.is_judge_check())
        throw conflict("There was no pair to judge.");
    }
    state_.result = co_await net::blocking([&] { return tally.result(); });
    state_.steps_done = state_.steps;
    replay_.status = ReplayStatus::kDone;
    co_await save();
  }

  RunTools& tools_;
  store::Database& database_ = tools_.database;
  Replay& replay_;
  const ReplayDefinition& definition_ = replay_.definition;
  ReplayState& state_ = replay_.state;
  std::vector<std::string> input_ids_;
  std::map<std::string, std::vector<std::string>> owed_replies_;  // inputs, by model
  std::vector<std::string> owed_verdicts_;
  bool has_verdict_ = false;
  int unreadable_ = 0;
  std::string judge_failure_;
};

}  // namespace

net::Task<> run_replay(RunTools tools, Replay replay) {
  while (replay.status == ReplayStatus::kRunning) {
    try {
      Run run(tools, replay);
      co_await run.run();
      co_return;
    } catch (const Interrupted&) {
      continue;  // the next run waits for it, or says why it will not serve
    } catch (const store::Outage&) {
      throw;
    } catch (const std::exception& error) {
      if (net::is_cancellation(error)) throw;
      replay.status = ReplayStatus::kFailed;
      replay.state.failure = error.what();
    }
  }
  co_await tools.database.append(
      [&](store::Sql& sql) { store::update_running_replay(sql, replay); });
}

}  // namespace corral::replay
