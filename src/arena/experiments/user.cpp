#include "arena/experiments/user.h"

#include <algorithm>

#include "base/clock.h"

namespace corral::experiments {
namespace {

// Counted in whole days from the user's own first request, which is on day 0.
constexpr std::array<std::int64_t, 2> kReturnDays{1, 7};
constexpr std::array kReturnMetrics{"next_day_return", "week_return"};

// The stored form is a list in this order, since there may be millions.
template <typename Self>
auto stored_fields(Self& user) {
  auto& done = user.activity;
  return std::tie(user.slot, user.first_phase, user.first_arm, user.phase, user.arm,
                  user.restarted_by, user.is_measured, done.entered_ms, done.turns,
                  done.regenerations, done.failures, done.latency_s, done.has_returned,
                  done.days_due, done.last_ms, done.last_context, done.signals);
}

}  // namespace

const BuiltInMetric* find_built_in(const std::string& name) {
  const auto* found = std::ranges::find(kBuiltInMetrics, name, &BuiltInMetric::name);
  return found == kBuiltInMetrics.end() ? nullptr : found;
}

bool is_signal_name(const std::string& name) {
  const BuiltInMetric* built_in = find_built_in(name);
  return built_in == nullptr || built_in->kind == BuiltInMetric::kSignal;
}

bool is_share_name(const std::string& name) {
  const BuiltInMetric* built_in = find_built_in(name);
  return built_in != nullptr && built_in->kind == BuiltInMetric::kShare;
}

User User::entering_with(const Turn& turn) {
  return {turn.slot, turn.phase, turn.arm, turn.phase,
          turn.arm,  0,          true,     {.entered_ms = turn.time_ms}};
}

void User::add(const Turn& turn, const Split& split) {
  const Slot& own = split.slot(slot);
  if (phase < own.since_phase && turn.phase >= own.since_phase) {
    phase = turn.phase;
    arm = turn.arm;
    restarted_by = own.since_phase;
    is_measured = own.restarts;
    activity = {.entered_ms = turn.time_ms};
  }
  advance(turn.time_ms, split);
  // A user who came back has come back, even if the model then failed.
  const std::int64_t day = (turn.time_ms - activity.entered_ms) / kDayMs;
  for (std::size_t i = 0; i < kReturnDays.size(); ++i) {
    if (day == kReturnDays.at(i)) activity.has_returned.at(i) = true;
  }
  if (turn.has_failed) {
    ++activity.failures;
    return;
  }
  const bool is_again =
      turn.context == activity.last_context && turn.time_ms - activity.last_ms < kRegenerationMs;
  ++(is_again ? activity.regenerations : activity.turns);
  activity.latency_s += turn.latency_s;
  activity.last_ms = turn.time_ms;
  activity.last_context = turn.context;
}

void User::advance(std::int64_t now_ms, const Split& split) {
  if (phase < split.slot(slot).since_phase) is_measured = false;
  while (due_ms() != 0 && due_ms() <= now_ms) ++activity.days_due;
}

std::int64_t User::due_ms() const {
  if (!is_measured || activity.days_due == std::ssize(kReturnDays)) return 0;
  return activity.entered_ms + (kReturnDays.at(activity.days_due) + 1) * kDayMs;
}

void User::for_each_figure(const std::function<void(const std::string&, double)>& take) const {
  const auto turns = static_cast<double>(activity.turns);
  const auto regenerations = static_cast<double>(activity.regenerations);
  const auto failures = static_cast<double>(activity.failures);
  const double replies = turns + regenerations;
  take("turns", turns);
  take("regenerations", regenerations);
  if (replies + failures > 0) take("failure_rate", failures / (replies + failures));
  if (replies > 0) {
    take("regeneration_rate", regenerations / replies);
    take("latency_s", activity.latency_s / replies);
  }
  // One who has returned does not count until the day is over either, or the rate would be high.
  for (int i = 0; i < activity.days_due; ++i) {
    take(kReturnMetrics.at(i), activity.has_returned.at(i) ? 1 : 0);
  }
  for (const auto& [name, sum] : activity.signals) take(name, sum);
}

std::string User::encoded() const {
  return dump_json(std::apply([](const auto&... field) { return Json::array({field...}); },
                              stored_fields(*this)));
}

User User::decode(const std::string& text) {
  const Json list = parse_json(text, "A stored user");
  User user;
  std::size_t place = 0;
  std::apply([&](auto&... field) { (list.at(place++).get_to(field), ...); }, stored_fields(user));
  return user;
}

}  // namespace corral::experiments
