#include "app/api/live.h"

#include "app/api/details.h"
#include "domain/cost.h"
#include "fleet/pipeline/reply_counter.h"
#include "store/usage.h"

namespace corral::api {

Json live_json(store::Sql& sql, const Submission& submission, const Viewer& viewer,
               const Settings& settings) {
  if (!may_see_details(submission, viewer, settings)) return nullptr;
  const LiveUsage usage = store::read_live_usage(sql, submission.id);
  const Cost cost = viewer && submission.is_managed_by(*viewer)
                        ? cost_of_replies(submission, usage, settings)
                        : Cost{.note = "only its developer and admins see it"};
  const auto ratio = [](std::int64_t part, std::int64_t whole) {
    return whole == 0 ? Json() : Json(static_cast<double>(part) / static_cast<double>(whole));
  };
  return {{"requests", usage.requests},
          {"failures", usage.failures},
          {"failure_rate", ratio(usage.chat_failures, usage.chat_requests)},
          {"latency_p50", usage.latency.percentile_s(0.5)},
          {"latency_p90", usage.latency.percentile_s(0.9)},
          {"latency_p99", usage.latency.percentile_s(0.99)},
          {"input_tokens", usage.input_tokens},
          {"output_tokens", usage.output_tokens},
          {"cost_per_1000_replies", cost.per_thousand_replies},
          {"cost_basis", cost.per_thousand_replies ? Json(cost.basis) : Json()},
          {"cost_note", cost.note}};
}

net::Task<Json> fresh_live_json(const Records& records, const Submission& submission,
                                const Viewer& viewer) {
  if (!may_see_details(submission, viewer, records.settings)) co_return Json();
  co_await records.reply_counter.catch_up();
  co_return co_await records.directory.database.read(
      [&](store::Sql& sql) { return live_json(sql, submission, viewer, records.settings); });
}

}  // namespace corral::api
