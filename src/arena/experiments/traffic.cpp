#include "arena/experiments/traffic.h"

#include <algorithm>

#include "arena/experiments/stored.h"
#include "arena/leaderboard/champion.h"
#include "base/clock.h"
#include "base/net/locks.h"
#include "store/submissions.h"

namespace corral::experiments {

net::Task<> Traffic::run() {
  constexpr double kIntervalS = 1;
  return saving_.run(kIntervalS, "Storing what users did", [this] { return save(); });
}

net::Task<> Traffic::catch_up() {
  if (is_saving_ || !turns_.empty() || !exchanges_.empty()) co_await saving_.catch_up();
}

net::Task<Assignment> Traffic::assign(std::string user) {
  std::shared_ptr<const Routing> routing = routing_;
  Assignment assignment{.turn = {.time_ms = now_ms()}};
  co_await database_.read([&](store::Sql& sql) {
    if (const auto running = store::running_experiment(sql)) {
      if (!routing || routing->experiment_id != running->id ||
          routing->plan.split.phase() != running->phase) {
        routing =
            std::make_shared<const Routing>(running->id, get_experiment(sql, running->id).plan);
      }
      Turn& turn = assignment.turn;
      assignment.experiment_id = running->id;
      turn.slot = slot_of(running->id, user);
      turn.phase = routing->plan.split.phase();
      turn.arm = routing->plan.split.slot(turn.slot).arm;
      for (const int arm : {turn.arm, 0}) {
        assignment.speaker = store::get_submission(sql, routing->plan.arms[arm].submission_id);
        if (assignment.speaker->is_serving()) return;
        turn.has_failed = true;
      }
    }
    assignment.speaker = arena::find_champion(sql, settings_);
  });
  routing_ = std::move(routing);
  co_return assignment;
}

void Traffic::record(const std::string& user, Assignment assignment,
                     const chat::Conversation& conversation) {
  if (assignment.experiment_id.empty()) return;
  assignment.turn.context = context_digest(vault_, conversation, conversation.chat_history.size());
  turns_[{std::move(assignment.experiment_id), user}].push_back(std::move(assignment.turn));
}

void Traffic::record_texts(const std::string& user, std::int64_t began_ms,
                           const chat::Conversation& conversation, const std::string& submission_id,
                           std::vector<std::string> replies) {
  if (!settings_.retention.behaviour_pairs) return;
  Exchange& exchange = exchanges_.emplace_back(Exchange{user, began_ms, conversation});
  for (std::string& text : replies)
    exchange.replies.push_back({std::move(text), submission_id, now_ms()});
}

// A write that fails may have been made, so its turns are dropped rather than added twice.
net::Task<> Traffic::save() {
  if (turns_.empty() && exchanges_.empty()) co_return;
  auto turns = std::exchange(turns_, {});
  const std::vector<Exchange> exchanges = std::exchange(exchanges_, {});
  is_saving_ = true;
  const net::Guard on_exit([this] { is_saving_ = false; });
  co_await database_.append([&](store::Sql& sql) {
    const auto is_erased = [erased = store::erased_users(sql)](const std::string& user,
                                                               std::int64_t began_ms) {
      return erased.contains(user) && began_ms <= erased.at(user);
    };
    for (const Exchange& exchange : exchanges) {
      if (!is_erased(exchange.user, exchange.began_ms)) learn_from(sql, vault_, exchange);
    }
    std::optional<Experiment> running = turns.empty() ? std::nullopt : find_running(sql);
    if (!running) return;
    Users users(sql, *running);
    for (auto& [key, own] : turns) {
      std::ranges::stable_sort(own, {}, &Turn::time_ms);
      const std::string& user = key.second;
      std::erase_if(own, [&](const Turn& turn) { return is_erased(user, turn.time_ms); });
      if (key.first == running->id && !own.empty()) users.add_turns(user, own);
    }
    users.save();
  });
}

net::Task<std::optional<Submission>> Traffic::last_arm_of(std::string user) {
  co_await catch_up();
  co_return co_await database_.read([&](store::Sql& sql) -> std::optional<Submission> {
    const std::optional<store::RunningExperiment> running = store::running_experiment(sql);
    const auto record =
        running ? store::find_experiment_user(sql, running->id, user) : std::nullopt;
    if (!record) return std::nullopt;
    const Experiment experiment = get_experiment(sql, running->id);
    return store::get_submission(sql,
                                 experiment.plan.arms.at(User::decode(*record).arm).submission_id);
  });
}

net::Task<SignalsTaken> Traffic::add_signals(std::vector<Signal> signals) {
  co_await catch_up();
  co_return co_await database_.append([&](store::Sql& sql) {
    std::optional<Experiment> running = find_running(sql);
    if (!running) return SignalsTaken{};
    SignalsTaken taken{running->id};
    Users users(sql, *running);
    for (const Signal& signal : signals)
      ++(users.add_signal(signal) ? taken.stored : taken.duplicates);
    users.save();
    return taken;
  });
}

net::Task<> Traffic::erase(std::string user) {
  co_await catch_up();
  co_await database_.append([&](store::Sql& sql) {
    if (std::optional<Experiment> running = find_running(sql)) {
      Users users(sql, *running);
      users.forget(user);
      users.save();
    }
    store::delete_experiment_user(sql, user, now_ms());
    store::erase_behaviour_of(sql, user);
  });
}

}  // namespace corral::experiments
