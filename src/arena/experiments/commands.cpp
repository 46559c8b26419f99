#include "arena/experiments/commands.h"

#include <algorithm>

#include "arena/experiments/stored.h"
#include "arena/leaderboard/standings.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "store/events.h"
#include "store/submissions.h"

namespace corral::experiments {
namespace {

void announce(store::Sql& sql, const Experiment& experiment, const std::string& type,
              const std::string& what, Json fields = Json::object()) {
  fields["experiment_id"] = experiment.id;
  fields["summary"] = concat("The experiment ", experiment.plan.name, " ", what, ".");
  store::append_event(sql, "experiment." + type, std::move(fields));
}

void check_can_serve(const Submission& submission, const Settings& settings) {
  check_can_answer_users(submission);
  if (!arena::meets_voters(submission, settings))
    throw conflict(submission.id + " has not reached safety.least_score.");
}

// A person cannot deactivate an arm, but its safety score or a failed redeployment can.
std::optional<std::string> why_out_of_service(store::Sql& sql, const Arm& arm) {
  const Submission submission = store::get_submission(sql, arm.submission_id);
  if (!arm.stop_reason.empty() || submission.is_available()) return std::nullopt;
  return "it is " + name_of(submission.lifecycle.status);
}

std::optional<std::string> why_to_stop(store::Sql& sql, const Experiment& experiment, int arm) {
  const std::optional<std::string> reason = why_out_of_service(sql, experiment.plan.arms[arm]);
  return reason ? reason : experiment.breach_by(arm);
}

// A verdict that comes and goes at the boundary is announced once.
std::optional<Json> new_verdict(const Experiment& experiment, int arm) {
  const Json metric = experiment.metrics_of(arm).at(experiment.plan.metric);
  const std::string verdict = metric.at("verdict");
  if (verdict == "undecided" || verdict == experiment.plan.arms[arm].announced_verdict)
    return std::nullopt;
  return std::optional<Json>(std::in_place, metric);
}

// The points grow with the logarithm of the users, and with the days.
bool is_point_due(const Experiment& experiment, std::int64_t now_ms) {
  constexpr std::int64_t kLongestGapMs = 43'200'000;
  const Progress& progress = experiment.progress;
  return experiment.users() > progress.charted_users + progress.charted_users / 10 ||
         now_ms - progress.charted_ms > kLongestGapMs;
}

void add_point(store::Sql& sql, Experiment& experiment, std::int64_t now_ms) {
  store::insert_experiment_point(sql, experiment.id, now_ms,
                                 dump_json(point_of(experiment, now_ms)));
  experiment.progress.charted_ms = now_ms;
  experiment.progress.charted_users = experiment.users();
}

}  // namespace

Experiment start(store::Sql& sql, Plan plan, const Settings& settings) {
  if (const auto running = store::running_experiment(sql)) {
    throw conflict("The experiment " + running->id + " is running; stop it first.");
  }
  Experiment experiment{.id = random_hex(8), .created_ms = now_ms(), .plan = std::move(plan)};
  Progress& progress = experiment.progress;
  progress.totals = Totals(experiment.arms());
  for (Arm& arm : experiment.plan.arms) {
    if (std::ranges::count(experiment.plan.arms, arm.submission_id, &Arm::submission_id) > 1) {
      throw invalid(arm.submission_id + " is in two arms. To test equal arms, submit it again.");
    }
    const Submission submission = store::get_submission(sql, arm.submission_id);
    check_can_serve(submission, settings);
    arm.name = submission.display_name();
  }
  progress.signal_names = {experiment.plan.metric};
  for (const Guardrail& rail : experiment.plan.guardrails)
    progress.signal_names.insert(rail.metric);
  std::erase_if(progress.signal_names,
                [](const auto& name) { return find_built_in(name) != nullptr; });
  save_whole(sql, experiment);
  announce(sql, experiment, "started", "has started");
  return experiment;
}

void change(store::Sql& sql, const std::string& id, const Json& body) {
  constexpr int kMostPhases = 30;
  Experiment experiment = get_experiment(sql, id);
  if (experiment.stopped_ms != 0) throw conflict("That experiment has ended.");
  const std::vector<int> shares = parse_shares(body, experiment);
  if (shares == experiment.plan.split.shares()) return;
  if (experiment.plan.split.phase() >= kMostPhases) {
    throw conflict(
        concat("Its shares have changed ", kMostPhases, " times; start a new experiment."));
  }
  add_point(sql, experiment, now_ms());
  experiment.change_shares(shares);
  Users(sql, experiment).advance(now_ms());
  save_whole(sql, experiment);
}

void stop(store::Sql& sql, const std::string& id, const std::string& reason) {
  Experiment experiment = get_experiment(sql, id);
  if (experiment.stopped_ms != 0) return;
  experiment.stopped_ms = now_ms();
  experiment.plan.stop_reason = reason;
  save_whole(sql, experiment);
  announce(sql, experiment, "stopped", "has ended, because " + reason);
}

void stop_running(store::Sql& sql, const std::string& reason) {
  if (const auto running = store::running_experiment(sql)) stop(sql, running->id, reason);
}

bool calls_for_action(store::Sql& sql, const Experiment& experiment, std::int64_t now_ms) {
  for (int arm = 0; arm < experiment.arms(); ++arm) {
    if (why_to_stop(sql, experiment, arm) || new_verdict(experiment, arm)) return true;
  }
  return is_point_due(experiment, now_ms);
}

void act(store::Sql& sql, Experiment& experiment, std::int64_t now_ms) {
  if (const auto reason = why_out_of_service(sql, experiment.plan.arms[0])) {
    return stop(sql, experiment.id, "its control cannot answer: " + *reason);
  }
  if (is_point_due(experiment, now_ms)) add_point(sql, experiment, now_ms);
  for (int number = 1; number < experiment.arms(); ++number) {
    Arm& arm = experiment.plan.arms[number];
    const Json about{{"submission_id", arm.submission_id}};
    if (const std::optional<Json> metric = new_verdict(experiment, number)) {
      arm.announced_verdict = metric->at("verdict");
      Json fields = about;
      fields["metric"] = experiment.plan.metric;
      fields["verdict"] = arm.announced_verdict;
      fields["difference"] = metric->at("difference");
      announce(
          sql, experiment, "verdict",
          concat("shows that ", experiment.plan.metric, " is ", arm.announced_verdict, " with ",
                 arm.submission_id, ", by ", describe_difference(metric->at("difference"))),
          fields);
    }
    if (const std::optional<std::string> reason = why_to_stop(sql, experiment, number)) {
      experiment.stop_arm(number, *reason);
      announce(sql, experiment, "guardrail_stop",
               concat("has returned the users of ", arm.submission_id, " to the control, since ",
                      *reason),
               about);
    }
  }
  save_whole(sql, experiment);
}

Json point_of(const Experiment& experiment, std::int64_t time_ms) {
  Json point{{"time_ms", time_ms}};
  for (int number = 0; number < experiment.arms(); ++number) {
    Json& arm = point["arms"].emplace_back();
    arm["users"] = experiment.progress.totals.users(number);
    const Json metrics = experiment.metrics_of(number);
    for (const auto& item : metrics.items()) {
      const Json& found = item.value().at("difference");
      if (!found.is_null())
        arm["metrics"][item.key()] = {found["value"], found["lower"], found["upper"]};
    }
  }
  return point;
}

}  // namespace corral::experiments
