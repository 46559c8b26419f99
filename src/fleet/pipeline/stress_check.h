// A few real requests, to see that a newly deployed model answers.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/net/async.h"
#include "inference/chat/conversation.h"

namespace corral::pipeline {

// By linear interpolation between the sorted values, of which there is at least one.
double percentile(std::vector<double> values, double percent);

// The lines that end a round: the count, the failures, the percentiles and the mean.
std::vector<std::string> stress_summary(const std::vector<double>& seconds, int failures);

struct StressTarget {
  std::function<net::Task<>(const chat::Conversation&)> ask;  // fails with an Error
  std::function<net::Task<>(std::vector<std::string> lines, std::string level)> log;
  std::function<void(double share, std::string detail)> on_progress;
};

// Sends the requests one after another. A round with a failure that may pass is tried again, three
// rounds in all. Throws a kInvalid Error, with the last cause, if no round is clean. A round
// may have empty replies, unless its first twelve all are.
net::Task<> stress_check(StressTarget target, int requests, double retry_delay_s);

}  // namespace corral::pipeline
