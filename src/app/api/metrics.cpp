#include "app/api/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "app/api/model_metrics.h"
#include "base/system.h"
#include "store/submissions.h"

namespace corral::api {
namespace {

using MetricValues = std::map<std::string, std::int64_t>;  // by the value of the one label

template <typename Builder>
void add_metric(prometheus::Registry& registry, Builder builder, const char* name, const char* help,
                const char* label, const MetricValues& values) {
  auto& family = builder.Name(name).Help(help).Register(registry);
  for (const auto& [key, value] : values) {
    family.Add({{label, key}}).Increment(static_cast<double>(value));
  }
}

// With a zero for each that is absent.
template <typename Enum>
MetricValues by_enum_name(std::map<Enum, std::int64_t> counts) {
  MetricValues values;
  for (const char* name : Names<Enum>::kAll) values[name] = counts[named<Enum>(name).value()];
  return values;
}

MetricValues workers_by_state(const runtime::Workers& workers) {
  MetricValues values{{"ready", 0}, {"starting", 0}};
  for (const std::string& name : workers.names()) {
    ++values[workers.is_ready(name) ? "ready" : "starting"];
  }
  return values;
}

}  // namespace

struct Metrics::Requests {
  prometheus::Counter& counter(const net::Router::Entry& route, int status) {
    return totals.Add(
        {{"method", route.method}, {"route", route.pattern}, {"status", std::to_string(status)}});
  }

  struct Series {
    prometheus::Counter* total = nullptr;
    prometheus::Histogram* duration = nullptr;
  };

  // Finding a series by its labels would cost every request several allocations and a lock.
  std::map<std::pair<const net::Router::Entry*, int>, Series> by_route_and_status;
  prometheus::Registry registry;
  prometheus::Family<prometheus::Counter>& totals = prometheus::BuildCounter()
                                                        .Name("corral_http_requests_total")
                                                        .Help("Requests answered")
                                                        .Register(registry);
  prometheus::Family<prometheus::Histogram>& durations =
      prometheus::BuildHistogram()
          .Name("corral_http_request_duration_seconds")
          .Help("From a whole request to the end of its reply")
          .Register(registry);
};

Metrics::Metrics(net::Router& router, const auth::Access& access, const Records& records,
                 const arena::Battles& battles, const runtime::Workers& workers)
    : router_(router),
      access_(access),
      records_(records),
      battles_(battles),
      workers_(workers),
      requests_(std::make_unique<Requests>()) {
  router.add("GET", "/metrics", [this](const net::Request& request) { return scrape(request); });
  for (const net::Router::Entry& route : router.table()) requests_->counter(route, 200);
}

Metrics::~Metrics() = default;

void Metrics::observe(const net::Request& request, int status, double seconds) {
  static const net::Router::Entry unmatched{"other", "other"};
  static const prometheus::Histogram::BucketBoundaries bounds_s{
      0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120};
  const net::Router::Entry* found = router_.find(request);
  const net::Router::Entry& route = found != nullptr ? *found : unmatched;
  Requests::Series& series = requests_->by_route_and_status[{&route, status}];
  if (series.total == nullptr) {
    series = {
        &requests_->counter(route, status),
        &requests_->durations.Add({{"method", route.method}, {"route", route.pattern}}, bounds_s)};
  }
  series.total->Increment();
  series.duration->Observe(seconds);
}

net::Task<net::Response> Metrics::scrape(const net::Request& request) const {
  Viewer viewer;
  if (records_.settings.access.public_metrics) {
    access_.rates().count_request(request, std::nullopt);
  } else {
    viewer = co_await access_.require(request, Role::kAdmin);
  }
  const std::string of_models = co_await model_metrics(records_, viewer);
  const auto submissions = co_await records_.directory.database.read(store::count_submissions);
  const arena::BattleCounts& battles = battles_.counts();

  prometheus::Registry now;
  add_metric(now, prometheus::BuildCounter(), "corral_battles_total", "Battles begun", "outcome",
             {{"opened", battles.opened}, {"failed", battles.failed}});
  add_metric(now, prometheus::BuildCounter(), "corral_votes_total", "Votes recorded", "winner",
             by_enum_name(battles.votes));
  add_metric(now, prometheus::BuildGauge(), "corral_submissions", "Submissions", "status",
             by_enum_name(submissions));
  add_metric(now, prometheus::BuildGauge(), "corral_workers", "Worker processes", "state",
             workers_by_state(workers_));
  add_metric(now, prometheus::BuildGauge(), "corral_build_info", "Always 1", "version",
             {{std::string(version()), 1}});

  const prometheus::TextSerializer serializer;
  co_return net::Response{.content_type = "text/plain; version=0.0.4; charset=utf-8",
                          .body = serializer.Serialize(requests_->registry.Collect()) +
                                  serializer.Serialize(now.Collect()) + of_models};
}

}  // namespace corral::api
