// An experiment, and what its totals say. Nothing here waits or touches the database.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "arena/experiments/totals.h"

namespace corral::experiments {

// It stops an arm once that is proved to differ from the control by more than `margin`.
struct Guardrail {
  std::string metric;
  bool limits_increase = true;
  double margin = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Guardrail, metric, limits_increase, margin)

struct Arm {
  std::string submission_id;
  std::string name;
  std::string stop_reason;  // empty unless it was stopped for good
  Json last_metrics;        // as they were when it ceased to be compared; else null
  std::int64_t users_at_stop = 0;
  std::string announced_verdict = "undecided";
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Arm, submission_id, name, stop_reason, last_metrics,
                                   users_at_stop, announced_verdict)

// What changes seldom.
struct Plan {
  std::string name;
  std::string metric;
  bool is_lower_better = false;
  std::vector<Guardrail> guardrails;
  std::vector<Arm> arms;
  Split split;
  std::string stop_reason;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, name, metric, is_lower_better, guardrails, arms, split,
                                   stop_reason)

// What changes with the traffic.
struct Progress {
  Totals totals;
  std::set<std::string> signal_names;
  // After a change of shares, the users beyond this one may still be counted under the old ones.
  std::optional<std::string> swept_to;
  std::int64_t charted_ms = 0;
  std::int64_t charted_users = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress, totals, signal_names, swept_to, charted_ms,
                                   charted_users)

struct Experiment {
  std::string id;
  std::int64_t created_ms = 0;
  std::int64_t stopped_ms = 0;  // 0 while it runs
  Plan plan;
  Progress progress;

  [[nodiscard]] int arms() const { return static_cast<int>(plan.arms.size()); }
  [[nodiscard]] std::optional<int> arm_of(const std::string& submission_id) const;
  [[nodiscard]] std::int64_t users() const;

  // `{NAME: {mean, users, difference, verdict}}`
  [[nodiscard]] Json metrics_of(int arm) const;
  // 1 if the arm is proved better than the control on the primary metric, -1 if worse, else 0.
  [[nodiscard]] int standing_of(int arm) const;
  // Why a guardrail must stop the arm now, if one must.
  [[nodiscard]] std::optional<std::string> breach_by(int arm) const;
  // One sentence on how an arm has fared against the control.
  [[nodiscard]] std::string finding_on(int number) const;

  void change_shares(const std::vector<int>& shares);
  // Gives its share to the control.
  void stop_arm(int arm, std::string reason);
};

// "+0.031 (+0.012 to +0.05)"
std::string describe_difference(const Json& difference);

}  // namespace corral::experiments
