#include "domain/cost.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace corral {
namespace {

Cost unknown_cost(std::string reason) { return {.note = std::move(reason)}; }

Cost cost_by_price(const LiveUsage& usage) {
  if (usage.priced_replies == 0) return unknown_cost("it has given no live reply yet");
  return {1000 * usage.cost / static_cast<double>(usage.priced_replies), "price",
          "its price, for the tokens of its live replies"};
}

// A model that never reached the budget gets its best measured rate, and one that is over it even
// alone gets its rate with one request in flight.
double sustained_throughput(const std::vector<LatencyRow>& rows, double budget_s) {
  if (rows.front().latency_mean > budget_s) return rows.front().throughput;
  return throughput_at(rows, budget_s)
      .value_or(std::ranges::max(rows, {}, &LatencyRow::throughput).throughput);
}

Cost cost_by_hardware(const Submission& submission, const Settings& settings) {
  if (submission.remote()) return unknown_cost("it was submitted with no price");
  const double per_hour = settings.cost.hardware_per_hour;
  if (per_hour == 0) return unknown_cost("it has no price, and cost.hardware_per_hour is not set");
  const Profile& profile = submission.evaluation.profile;
  const bool is_profiled = profile.state == MeasurementState::kDone && !profile.latencies.empty();
  const double per_second =
      is_profiled ? sustained_throughput(profile.latencies, settings.profile.budget_s) : 0;
  if (per_second <= 0) return unknown_cost("it has no price, and its speed is not measured");
  return {1000 * per_hour / (3600 * per_second), "hardware",
          concat("hardware at ", per_hour, " an hour, always busy with this model alone, at the ",
                 fixed(per_second, 2), " replies a second of its profile")};
}

Cost cost_of_blend(const Submission& blend, const LiveUsage& usage, const Settings& settings) {
  Cost mean{0, "", "the mean of its members' costs"};
  for (const Submission& member : blend.members()) {
    // The blend's usage holds what all its priced members have cost it.
    const Cost own = member.spec.price ? cost_by_price(usage) : cost_by_hardware(member, settings);
    if (!own.per_thousand_replies) {
      return member.spec.price ? own : unknown_cost("the cost of one of its members is not known");
    }
    mean.per_thousand_replies =
        mean.per_thousand_replies.value_or(0) +
        *own.per_thousand_replies / static_cast<double>(blend.members().size());
    mean.basis = mean.basis.empty() || mean.basis == own.basis ? own.basis : "mixed";
  }
  return mean;
}

}  // namespace

Cost cost_of_replies(const Submission& submission, const LiveUsage& usage,
                     const Settings& settings) {
  if (submission.is_classifier()) return unknown_cost("a classifier writes no replies");
  if (submission.is_blend()) return cost_of_blend(submission, usage, settings);
  return submission.spec.price ? cost_by_price(usage) : cost_by_hardware(submission, settings);
}

std::string money(double amount) {
  const int places = amount > 0 ? 2 - static_cast<int>(std::floor(std::log10(amount))) : 0;
  return fixed(amount, std::clamp(places, 2, 9));
}

}  // namespace corral
