#include "fleet/pipeline/reply_counter.h"

#include "base/clock.h"
#include "fleet/pipeline/version_log.h"
#include "store/evaluations.h"
#include "store/usage.h"

namespace corral::pipeline {

net::Task<> ReplyCounter::run() {
  constexpr double kIntervalS = 2;
  return saving_.run(kIntervalS, "Counting replies", [this] { return save(); });
}

net::Task<> ReplyCounter::save() {
  co_await save_counts();
  co_await save_versions();
}

// A write that fails may have been made, so its counts are dropped rather than added twice.
net::Task<> ReplyCounter::save_counts() {
  const auto counts = replier_.take_counts();
  if (counts.empty()) co_return;
  co_await database_.append([&](store::Sql& sql) {
    for (const auto& [id, more] : counts) {
      store::add_reply_counts(sql, id, more.replies);
      store::add_live_usage(sql, id, more.usage);
    }
  });
}

net::Task<> ReplyCounter::save_versions() {
  const std::vector<serving::VersionSighting> due = replier_.versions().due();
  if (due.empty()) co_return;
  const std::int64_t now = now_ms();
  co_await database_.append([&](store::Sql& sql) {
    for (const serving::VersionSighting& sighting : due) record_version(sql, sighting, now);
  });
  for (const serving::VersionSighting& sighting : due)
    replier_.versions().mark_stored(sighting, now);
}

}  // namespace corral::pipeline
