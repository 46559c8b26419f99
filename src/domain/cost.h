// What a submission's replies cost. docs/monitoring.md says what each figure assumes.
#pragma once

#include <optional>
#include <string>

#include "domain/settings.h"
#include "domain/submission.h"
#include "domain/usage.h"

namespace corral {

struct Cost {
  std::optional<double> per_thousand_replies;
  std::string basis;  // "price", "hardware", or for a blend of both "mixed"
  std::string note;   // a clause: what the figure assumes, or why there is none
};

// A price comes before the hardware's. A blend costs the mean of its members.
Cost cost_of_replies(const Submission& submission, const LiveUsage& usage,
                     const Settings& settings);

// To three significant digits, and at least two places: "0.00412", "12.50".
std::string money(double amount);

}  // namespace corral
