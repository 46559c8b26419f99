#include "arena/experiments/totals.h"

#include <algorithm>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>

namespace corral::experiments {

Moments Totals::Cell::of(const std::string& metric) const {
  const auto found = metrics.find(metric);
  Moments moments = found == metrics.end() ? Moments{} : found->second;
  if (is_signal_name(metric)) moments.count = users;
  return moments;
}

void Totals::count(const User& user, int sign) {
  const std::size_t arms = users_.size();
  users_.at(user.arm) += sign;
  arrivals_.try_emplace(user.first_phase, arms).first->second.at(user.first_arm) += sign;
  if (!user.is_measured) return;
  Cell& cell = cells_.try_emplace({user.phase, user.restarted_by}, arms).first->second.at(user.arm);
  cell.users += sign;
  user.for_each_figure([&](const std::string& metric, double figure) {
    Moments& moments = cell.metrics[metric];
    moments.add(figure, sign);
    if (moments.count == 0) cell.metrics.erase(metric);  // and its rounding errors with it
  });
}

std::vector<Stratum> Totals::strata(const std::string& metric, int arm) const {
  std::vector<Stratum> strata;
  strata.reserve(cells_.size());
  for (const auto& [key, cells] : cells_)
    strata.push_back({cells[0].of(metric), cells.at(arm).of(metric)});
  return strata;
}

std::optional<double> Totals::mean(const std::string& metric, int arm) const {
  // A stratum that lacks an arm would make the others' means unlike that one's.
  std::map<int, Moments> by_arms;
  for (const auto& [key, cells] : cells_) {
    const Moments own = cells.at(arm).of(metric);
    if (own.count == 0) continue;
    double weight = 0;
    int arms = 0;
    for (const Cell& cell : cells) {
      weight += cell.of(metric).count;
      arms += cell.of(metric).count > 0 ? 1 : 0;
    }
    by_arms[arms].add(own.mean(), weight);
  }
  return by_arms.empty() ? std::nullopt : std::optional(by_arms.rbegin()->second.mean());
}

// The likelihood of the arrivals under shares that are unknown, but near the planned ones, against
// that under the planned ones. If the plan holds, the product over the phases is a martingale.
bool Totals::fits(const Split& split) const {
  constexpr double kEvidence = 1000;
  constexpr double kPriorUsers = 200;
  double log_evidence = 0;
  for (const auto& [phase, arrived] : arrivals_) {
    double all = 0;
    for (std::size_t arm = 0; arm < arrived.size(); ++arm) {
      const double share = static_cast<double>(split.shares(phase).at(arm)) / kSlots;
      const auto users = static_cast<double>(arrived[arm]);
      if (share == 0) continue;
      all += users;
      log_evidence += boost::math::lgamma(kPriorUsers * share + users) -
                      boost::math::lgamma(kPriorUsers * share) - users * std::log(share);
    }
    log_evidence += boost::math::lgamma(kPriorUsers) - boost::math::lgamma(kPriorUsers + all);
  }
  return log_evidence < std::log(kEvidence);
}

void to_json(Json& json, const Totals& totals) {
  json["users"] = totals.users_;
  json["arrivals"] = totals.arrivals_;
  json["cells"] = totals.cells_;
}

void from_json(const Json& json, Totals& totals) {
  json.at("users").get_to(totals.users_);
  json.at("arrivals").get_to(totals.arrivals_);
  json.at("cells").get_to(totals.cells_);
}

}  // namespace corral::experiments
