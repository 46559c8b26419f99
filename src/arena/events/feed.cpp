#include "arena/events/feed.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

namespace corral::events {
namespace {

void log_event(const store::Event& event) {
  Json rest = event.fields;
  rest.erase("summary");
  // The cause may be an endpoint's own words, which are kept out of the server's log.
  const std::string summary =
      event.type == "submission.failed"
          ? rest.value("submission_id", "") + " has failed; its log says why."
          : event.fields.value("summary", "");
  const std::string line = concat("Event ", event.sequence, ", ", event.type, ": ",
                                  summary.empty() ? dump_json(rest) : summary);
  if (event.type.ends_with(".failed") || event.type.ends_with(".guardrail_stop")) {
    log_warning(line);
  } else {
    log_info(line);
  }
}

}  // namespace

Json event_json(const store::Event& event) {
  Json json = event.fields;
  json["sequence"] = event.sequence;
  json["timestamp"] = iso_time(event.time_ms);
  json["type"] = event.type;
  return json;
}

net::Task<> Logger::run() {
  constexpr double kIntervalS = 0.5;
  return rounds_.run(kIntervalS, "Logging events", [this] { return round(); });
}

net::Task<> Logger::round() {
  constexpr std::int64_t kMostAtOnce = 1000;
  if (!lease_.is_held()) co_return;
  const std::vector<store::Event> events = co_await lease_.database().read([this](store::Sql& sql) {
    const std::int64_t after = std::max(logged_, store::last_logged_event(sql));
    return store::read_events(sql, {.after = after, .limit = kMostAtOnce});
  });
  if (events.empty()) co_return;
  for (const store::Event& event : events) log_event(event);
  logged_ = events.back().sequence;
  co_await lease_.database().append(
      [this](store::Sql& sql) { store::mark_events_logged(sql, logged_); });
}

}  // namespace corral::events
