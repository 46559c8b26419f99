#include "app/api/model_metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <cmath>
#include <limits>

#include "domain/cost.h"
#include "fleet/pipeline/reply_counter.h"
#include "store/submissions.h"
#include "store/usage.h"

namespace corral::api {
namespace {

prometheus::ClientMetric::Histogram latency_metric(const LatencyHistogram& latency) {
  constexpr int kShortest = -4;  // as powers of two seconds
  constexpr int kLongest = 7;
  prometheus::ClientMetric::Histogram metric;
  metric.sample_count = latency.count();
  metric.sample_sum = static_cast<double>(latency.sum_ms) / 1000;
  for (int power = kShortest; power <= kLongest; ++power) {
    const double bound_s = std::exp2(power);
    metric.bucket.push_back({static_cast<std::uint64_t>(latency.count_up_to(bound_s)), bound_s});
  }
  metric.bucket.push_back({metric.sample_count, std::numeric_limits<double>::infinity()});
  return metric;
}

class ModelFamilies {
 public:
  void add(const std::string& id, const LiveUsage& usage, std::optional<double> cost) {
    const auto series = [&](prometheus::MetricFamily& family) -> prometheus::ClientMetric& {
      family.metric.emplace_back().label = {{"submission_id", id}};
      return family.metric.back();
    };
    series(requests_).counter.value = static_cast<double>(usage.requests);
    series(failures_).counter.value = static_cast<double>(usage.failures);
    series(input_).counter.value = static_cast<double>(usage.input_tokens);
    series(output_).counter.value = static_cast<double>(usage.output_tokens);
    series(latency_).histogram = latency_metric(usage.latency);
    if (cost) series(cost_).gauge.value = *cost;
  }

  [[nodiscard]] std::string text() const {
    std::vector all{requests_, failures_, input_, output_, latency_, cost_};
    std::erase_if(all, [](const prometheus::MetricFamily& one) { return one.metric.empty(); });
    return prometheus::TextSerializer().Serialize(all);
  }

 private:
  using Family = prometheus::MetricFamily;
  using Type = prometheus::MetricType;
  Family requests_{"corral_model_requests_total", "Live requests for a reply", Type::Counter};
  Family failures_{"corral_model_failures_total", "Those that got no reply", Type::Counter};
  Family input_{"corral_model_input_tokens_total", "Tokens of live prompts", Type::Counter};
  Family output_{"corral_model_output_tokens_total", "Tokens generated for them", Type::Counter};
  Family latency_{"corral_model_reply_duration_seconds", "To a live reply's end", Type::Histogram};
  Family cost_{"corral_model_cost_per_1000_replies", "By its price or its hardware's", Type::Gauge};
};

}  // namespace

net::Task<std::string> model_metrics(const Records& records, Viewer viewer) {
  co_await records.reply_counter.catch_up();
  co_return co_await records.directory.database.scan([&](store::Sql& sql) {
    ModelFamilies families;
    for (const Submission& one : store::serving_submissions(sql)) {
      if (one.is_classifier()) continue;
      const LiveUsage usage = store::read_live_usage(sql, one.id);
      const Cost cost = viewer ? cost_of_replies(one, usage, records.settings) : Cost{};
      families.add(records.directory.id_seen_by(one, viewer), usage, cost.per_thousand_replies);
    }
    return families.text();
  });
}

}  // namespace corral::api
