#include "arena/experiments/experiment.h"

#include <algorithm>
#include <iomanip>

#include "base/text.h"

namespace corral::experiments {
namespace {

Json metric_json(const Experiment& experiment, const std::string& metric, int arm) {
  const Totals& totals = experiment.progress.totals;
  const std::vector<Stratum> strata = totals.strata(metric, arm);
  double users = 0;
  for (const Stratum& stratum : strata) users += stratum.arm.count;
  Json json{{"mean", totals.mean(metric, arm)},
            {"users", std::llround(users)},
            {"difference", nullptr},
            {"verdict", "undecided"}};
  auto effect = arm == 0 ? std::nullopt : effect_of(strata, experiment.arms() - 1);
  if (!effect) return json;
  if (is_share_name(metric))
    effect = {effect->value, std::max(effect->lower, -1.0), std::min(effect->upper, 1.0)};
  json["difference"] = *effect;
  if (effect->lower > 0) json["verdict"] = "higher";
  if (effect->upper < 0) json["verdict"] = "lower";
  return json;
}

}  // namespace

std::optional<int> Experiment::arm_of(const std::string& submission_id) const {
  const auto found = std::ranges::find(plan.arms, submission_id, &Arm::submission_id);
  if (found == plan.arms.end()) return std::nullopt;
  return static_cast<int>(found - plan.arms.begin());
}

std::int64_t Experiment::users() const {
  std::int64_t users = 0;
  for (int arm = 0; arm < arms(); ++arm) users += progress.totals.users(arm);
  return users;
}

Json Experiment::metrics_of(int arm) const {
  if (!plan.arms.at(arm).last_metrics.is_null()) return plan.arms[arm].last_metrics;
  Json metrics;
  for (const BuiltInMetric& one : kBuiltInMetrics)
    metrics[one.name] = metric_json(*this, one.name, arm);
  for (const std::string& name : progress.signal_names)
    metrics[name] = metric_json(*this, name, arm);
  return metrics;
}

int Experiment::standing_of(int arm) const {
  const std::string verdict = metrics_of(arm).at(plan.metric).at("verdict");
  if (verdict == "undecided") return 0;
  return (verdict == "lower") == plan.is_lower_better ? 1 : -1;
}

std::optional<std::string> Experiment::breach_by(int arm) const {
  if (!plan.split.is_compared(arm)) return std::nullopt;
  for (const Guardrail& rail : plan.guardrails) {
    const Json difference = metric_json(*this, rail.metric, arm).at("difference");
    if (difference.is_null()) continue;
    if (rail.limits_increase ? difference["lower"] > rail.margin
                             : difference["upper"] < -rail.margin) {
      return concat("its ", rail.metric, " differs from the control's by ",
                    describe_difference(difference), ", and the guardrail allows ",
                    rail.limits_increase ? "a rise of " : "a fall of ", rail.margin);
    }
  }
  return std::nullopt;
}

std::string Experiment::finding_on(int number) const {
  const Arm& arm = plan.arms[number];
  if (!arm.stop_reason.empty())
    return concat(arm.name, " was stopped, since ", arm.stop_reason, ".");
  const Json difference = metrics_of(number).at(plan.metric).at("difference");
  if (difference.is_null())
    return concat(arm.name, " has no users to compare on ", plan.metric, " yet.");
  const int standing = standing_of(number);
  return concat(arm.name,
                standing == 0  ? " is not shown to differ from"
                : standing > 0 ? " is better than"
                               : " is worse than",
                " the control on ", plan.metric, ": ", describe_difference(difference), ".");
}

void Experiment::change_shares(const std::vector<int>& shares) {
  const Experiment before = *this;
  plan.split.change(shares);
  progress.swept_to = "";
  for (int arm = 0; arm < arms(); ++arm) {
    Json& kept = plan.arms[arm].last_metrics;
    if (plan.split.is_compared(arm)) {
      kept = nullptr;
    } else if (before.plan.split.is_compared(arm)) {
      kept = before.metrics_of(arm);
    }
  }
}

void Experiment::stop_arm(int arm, std::string reason) {
  std::vector<int> shares = plan.split.shares();
  shares[0] += std::exchange(shares.at(arm), 0);
  change_shares(shares);
  plan.arms[arm].stop_reason = std::move(reason);
  plan.arms[arm].users_at_stop = progress.totals.users(arm);
}

std::string describe_difference(const Json& difference) {
  const auto part = [&](const char* name) {
    const double value = difference.at(name);
    return std::abs(value) >= 100 ? (value > 0 ? "+" : "") + fixed(value, 0)
                                  : concat(std::showpos, std::setprecision(3), value);
  };
  return concat(part("value"), " (", part("lower"), " to ", part("upper"), ")");
}

}  // namespace corral::experiments
