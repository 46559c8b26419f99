#include "domain/usage.h"

#include <algorithm>
#include <cmath>

namespace corral {
namespace {

constexpr double kBucketsPerDoubling = 16;

int latency_bucket(double seconds) {
  return static_cast<int>(std::ceil(kBucketsPerDoubling * std::log2(seconds)));
}

}  // namespace

void LatencyHistogram::add(std::int64_t latency_ms) {
  ++buckets[latency_bucket(static_cast<double>(std::max<std::int64_t>(latency_ms, 1)) / 1000)];
  sum_ms += latency_ms;
}

LatencyHistogram& LatencyHistogram::operator+=(const LatencyHistogram& more) {
  for (const auto& [bucket, times] : more.buckets) buckets[bucket] += times;
  sum_ms += more.sum_ms;
  return *this;
}

std::int64_t LatencyHistogram::count() const {
  std::int64_t total = 0;
  for (const auto& [bucket, times] : buckets) total += times;
  return total;
}

std::int64_t LatencyHistogram::count_up_to(double seconds) const {
  const int last = latency_bucket(seconds);
  std::int64_t total = 0;
  for (const auto& [bucket, times] : buckets) total += bucket <= last ? times : 0;
  return total;
}

std::optional<double> LatencyHistogram::percentile_s(double share) const {
  const double wanted = share * static_cast<double>(count());
  std::int64_t seen = 0;
  for (const auto& [bucket, times] : buckets) {
    seen += times;
    if (static_cast<double>(seen) >= wanted) return std::exp2((bucket - 0.5) / kBucketsPerDoubling);
  }
  return std::nullopt;
}

void LiveUsage::count_request(const ReplyUsage& usage, bool is_battle) {
  ++requests;
  if (!is_battle) ++chat_requests;
  input_tokens += usage.input_tokens;
  output_tokens += usage.output_tokens;
  cost += usage.cost.value_or(0);
}

void LiveUsage::count_reply(const ReplyUsage& usage, bool is_battle) {
  count_request(usage, is_battle);
  if (usage.cost) ++priced_replies;
  latency.add(usage.latency_ms);
}

void LiveUsage::count_failure(const ReplyUsage& usage, bool is_battle) {
  count_request(usage, is_battle);
  ++failures;
  if (!is_battle) ++chat_failures;
}

LiveUsage& LiveUsage::operator+=(const LiveUsage& more) {
  requests += more.requests;
  failures += more.failures;
  chat_requests += more.chat_requests;
  chat_failures += more.chat_failures;
  input_tokens += more.input_tokens;
  output_tokens += more.output_tokens;
  cost += more.cost;
  priced_replies += more.priced_replies;
  latency += more.latency;
  return *this;
}

}  // namespace corral
