#include "app/api/experiment_json.h"

#include "app/api/live.h"
#include "base/clock.h"
#include "store/submissions.h"

namespace corral::api {

Json experiment_json(const experiments::Experiment& experiment) {
  const experiments::Plan& plan = experiment.plan;
  const bool is_running = experiment.stopped_ms == 0;
  const bool is_mismatched = !experiment.progress.totals.fits(plan.split);
  Json json;
  json["experiment_id"] = experiment.id;
  json["name"] = plan.name;
  json["status"] = is_running ? "running" : "stopped";
  json["timestamp"] = iso_time(experiment.created_ms);
  json["stopped"] = is_running ? Json() : Json(iso_time(experiment.stopped_ms));
  json["stop_reason"] = is_running ? Json() : Json(plan.stop_reason);
  json["metric"] = plan.metric;
  json["lower_is_better"] = plan.is_lower_better;
  json["sample_ratio_mismatch"] = is_mismatched;
  for (const experiments::Guardrail& rail : plan.guardrails) {
    json["guardrails"].push_back(
        {{"metric", rail.metric},
         {rail.limits_increase ? "max_increase" : "max_decrease", rail.margin}});
  }
  json["warnings"] = Json::array();
  if (is_mismatched) {
    json["warnings"].push_back(
        "The arms' numbers of users depart from their percentages by more than chance explains, so "
        "the results may be biased. Look for users who are erased, or given new ids, in one arm.");
  }
  for (int number = 0; number < experiment.arms(); ++number) {
    const experiments::Arm& arm = plan.arms[number];
    Json& shown = json["arms"].emplace_back();
    shown["submission_id"] = arm.submission_id;
    shown["model_name"] = arm.name;
    shown["percentage"] = 100.0 * plan.split.shares()[number] / experiments::kSlots;
    shown["users"] =
        arm.stop_reason.empty() ? experiment.progress.totals.users(number) : arm.users_at_stop;
    shown["stop_reason"] = arm.stop_reason.empty() ? Json() : Json(arm.stop_reason);
    shown["is_frozen"] = !arm.last_metrics.is_null();
    shown["metrics"] = experiment.metrics_of(number);
    if (number > 0) json["findings"].push_back(experiment.finding_on(number));
  }
  return json;
}

Json experiment_with_costs(store::Sql& sql, const experiments::Experiment& experiment,
                           const Principal& admin, const Settings& settings) {
  Json json = experiment_json(experiment);
  for (Json& arm : json["arms"]) {
    arm["live"] = live_json(sql, store::get_submission(sql, arm["submission_id"]), admin, settings);
  }
  return json;
}

}  // namespace corral::api
