// What one user has done in an experiment, and the figures that follow from it.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "arena/experiments/split.h"

namespace corral::experiments {

// Every user has a figure for these. For any other name, it is the sum of that signal, or 0.
struct BuiltInMetric {
  const char* name;
  bool is_lower_better;
  enum Kind { kAmount, kShare, kSignal } kind = kAmount;  // an app may add to a signal
};
inline constexpr std::array<BuiltInMetric, 9> kBuiltInMetrics{{
    {"turns", false},
    {"next_day_return", false, BuiltInMetric::kShare},
    {"week_return", false, BuiltInMetric::kShare},
    {"regenerations", true},
    {"regeneration_rate", true, BuiltInMetric::kShare},
    {"thumbs_up", false, BuiltInMetric::kSignal},
    {"thumbs_down", true, BuiltInMetric::kSignal},
    {"failure_rate", true, BuiltInMetric::kShare},
    {"latency_s", true},
}};
const BuiltInMetric* find_built_in(const std::string& name);
bool is_signal_name(const std::string& name);
// Whether its figures are from 0 to 1.
bool is_share_name(const std::string& name);

// A request that is the same as the last, within this time, asks for its reply again.
inline constexpr std::int64_t kRegenerationMs = 1'800'000;

// One request for `champion`.
struct Turn {
  int slot = 0;
  int phase = 0;
  int arm = 0;
  std::int64_t time_ms = 0;
  std::string context;  // a keyed digest of what was to be answered
  bool has_failed = false;
  double latency_s = 0;
};

struct User {
  // Since the user entered or, after a change of shares, started afresh.
  struct Activity {
    std::int64_t entered_ms = 0;
    std::int64_t turns = 0;
    std::int64_t regenerations = 0;
    std::int64_t failures = 0;
    double latency_s = 0;  // of all replies together
    std::array<bool, 2> has_returned{};
    int days_due = 0;  // how many of those two days are over
    std::int64_t last_ms = 0;
    std::string last_context;
    std::map<std::string, double> signals;
  };

  int slot = 0;
  int first_phase = 0;
  int first_arm = 0;
  int phase = 0;  // in which `activity` began
  int arm = 0;
  int restarted_by = 0;  // the phase whose change of shares made the user start afresh, if any
  bool is_measured = true;
  Activity activity;

  // Each brings the user in line with the split first. A turn may start `activity` afresh.
  static User entering_with(const Turn& turn);
  void add(const Turn& turn, const Split& split);
  void advance(std::int64_t now_ms, const Split& split);
  // When `advance` next has a day of return to close; 0 if never.
  [[nodiscard]] std::int64_t due_ms() const;

  // A figure that the user cannot have yet is left out, and so is a signal that was never sent.
  void for_each_figure(const std::function<void(const std::string&, double)>& take) const;

  [[nodiscard]] std::string encoded() const;
  static User decode(const std::string& text);
};

}  // namespace corral::experiments
