// What a submission's live traffic has taken, in time, tokens and money.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "base/json.h"

namespace corral {

// Of one request that a model answered.
struct ReplyUsage {
  std::int64_t latency_ms = 0;
  std::int64_t input_tokens = 0;
  std::int64_t output_tokens = 0;  // of every candidate
  std::optional<double> cost;      // if the model that wrote it has a price
};

// Counts times in buckets that grow by 2^(1/16), so that any number of them takes little room, and
// the counts of several servers add up.
struct LatencyHistogram {
  std::map<int, std::int64_t> buckets;  // number n holds the times up to 2^(n/16) s
  std::int64_t sum_ms = 0;

  void add(std::int64_t latency_ms);
  LatencyHistogram& operator+=(const LatencyHistogram& more);

  [[nodiscard]] std::int64_t count() const;
  // Exact if `seconds` is a power of two.
  [[nodiscard]] std::int64_t count_up_to(double seconds) const;
  // The time that this share of them did not exceed, within 2.2%. Nothing if there are none.
  [[nodiscard]] std::optional<double> percentile_s(double share) const;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LatencyHistogram, buckets, sum_ms)

struct LiveUsage {
  std::int64_t requests = 0;
  std::int64_t failures = 0;
  // Those of them that were not for a battle. A battle's replies count only if it gets a vote, but
  // its failures always do, so only these two give a fair rate.
  std::int64_t chat_requests = 0;
  std::int64_t chat_failures = 0;
  // An empty reply is a failure, but its tokens are paid for.
  std::int64_t input_tokens = 0;
  std::int64_t output_tokens = 0;
  double cost = 0;
  std::int64_t priced_replies = 0;  // what that cost has bought
  LatencyHistogram latency;         // of the replies

  void count_reply(const ReplyUsage& usage, bool is_battle);
  void count_failure(const ReplyUsage& usage, bool is_battle);
  LiveUsage& operator+=(const LiveUsage& more);

 private:
  void count_request(const ReplyUsage& usage, bool is_battle);
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LiveUsage, requests, failures, chat_requests, chat_failures,
                                   input_tokens, output_tokens, cost, priced_replies, latency)

}  // namespace corral
