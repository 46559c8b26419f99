#include "arena/experiments/stored.h"

#include "base/text.h"

namespace corral::experiments {
namespace {

constexpr std::size_t kMostSignalNames = 50;

void count_signal(User& user, const store::SignalRow& signal, int sign) {
  if (signal.time_ms >= user.activity.entered_ms)
    user.activity.signals[signal.name] += sign * signal.value;
}

}  // namespace

Experiment experiment_in(const store::ExperimentRow& row) {
  return {row.id, row.created_ms, row.stopped_ms, parse_json(row.plan, "A stored experiment"),
          parse_json(row.progress, "A stored experiment")};
}

Experiment get_experiment(store::Sql& sql, const std::string& id) {
  const std::optional<store::ExperimentRow> row = store::find_experiment(sql, id);
  if (!row) throw not_found("There is no experiment " + in_quotes(id) + ".");
  return experiment_in(*row);
}

std::optional<Experiment> find_running(store::Sql& sql) {
  const std::optional<store::RunningExperiment> running = store::running_experiment(sql);
  return running ? std::optional(get_experiment(sql, running->id)) : std::nullopt;
}

void save_whole(store::Sql& sql, const Experiment& experiment) {
  std::set<std::string> serving;
  for (const Arm& arm : experiment.plan.arms) {
    if (arm.stop_reason.empty()) serving.insert(arm.submission_id);
  }
  store::save_experiment(sql,
                         {experiment.id, experiment.created_ms, experiment.stopped_ms,
                          dump_json(experiment.plan), dump_json(experiment.progress)},
                         experiment.plan.split.phase(), serving);
}

std::optional<User> Users::find(const std::string& voter) {
  const std::optional<std::string> record =
      store::find_experiment_user(sql_, experiment_.id, voter);
  return record ? std::optional(User::decode(*record)) : std::nullopt;
}

void Users::replace(const std::string& voter, const std::optional<User>& before,
                    const User& after) {
  Totals& totals = experiment_.progress.totals;
  if (before) totals.take_out(*before);
  totals.put_in(after);
  const bool is_as_due = before && before->due_ms() == after.due_ms();
  store::save_experiment_user(sql_, experiment_.id, {voter, after.encoded()},
                              is_as_due ? std::nullopt : std::optional(after.due_ms()));
}

void Users::add_turns(const std::string& voter, std::span<const Turn> turns) {
  const std::optional<User> before = find(voter);
  User user = before ? *before : User::entering_with(turns.front());
  for (const Turn& turn : turns) user.add(turn, experiment_.plan.split);
  if (!before || before->phase != user.phase) {
    for (const auto& signal : store::signals_of(sql_, experiment_.id, voter))
      count_signal(user, signal, 1);
  }
  replace(voter, before, user);
}

bool Users::add_signal(const Signal& signal) {
  std::set<std::string>& names = experiment_.progress.signal_names;
  if (find_built_in(signal.name) == nullptr && names.insert(signal.name).second &&
      names.size() > kMostSignalNames) {
    throw invalid(concat("An experiment takes ", kMostSignalNames, " names of signals, and ",
                         in_quotes(signal.name), " is one more."));
  }
  std::optional<store::SignalRow> replaced;
  if (signal.replaces)
    replaced = store::delete_signal(sql_, experiment_.id, signal.user, signal.digest);
  const store::SignalRow row{signal.name, signal.value, signal.time_ms};
  if (!store::insert_signal(sql_, experiment_.id, signal.user, signal.digest, row)) return false;
  if (const std::optional<User> before = find(signal.user)) {
    User user = *before;
    user.advance(0, experiment_.plan.split);
    if (replaced) count_signal(user, *replaced, -1);
    count_signal(user, row, 1);
    replace(signal.user, before, user);
  }
  return true;
}

void Users::forget(const std::string& voter) {
  if (const std::optional<User> user = find(voter)) experiment_.progress.totals.take_out(*user);
}

bool Users::advance(std::int64_t now_ms) {
  constexpr std::int64_t kAtOnce = 1000;
  std::optional<std::string>& swept_to = experiment_.progress.swept_to;
  const std::vector<store::UserRow> batch =
      swept_to ? store::experiment_users_after(sql_, experiment_.id, *swept_to, kAtOnce)
               : store::experiment_users_due(sql_, experiment_.id, now_ms, kAtOnce);
  for (const store::UserRow& row : batch) {
    const User before = User::decode(row.record);
    User user = before;
    user.advance(now_ms, experiment_.plan.split);
    if (user.is_measured != before.is_measured || user.due_ms() != before.due_ms()) {
      replace(row.voter, before, user);
    }
  }
  if (swept_to)
    swept_to = std::ssize(batch) < kAtOnce ? std::nullopt : std::optional(batch.back().voter);
  return owes_advance(now_ms);
}

bool Users::owes_advance(std::int64_t now_ms) const {
  return experiment_.progress.swept_to ||
         !store::experiment_users_due(sql_, experiment_.id, now_ms, 1).empty();
}

void Users::save() {
  store::save_experiment_progress(sql_, experiment_.id, dump_json(experiment_.progress));
}

}  // namespace corral::experiments
