// The feed of what has happened in the arena. docs/monitoring.md describes each type.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"

namespace corral {
struct Submission;
}

namespace corral::store {

class Sql;

// What a webhook or a reader may ask for.
inline constexpr std::array kEventTypes{"submission.deployed",
                                        "submission.failed",
                                        "submission.retired",
                                        "submission.torn_down",
                                        "challenger.proved_better",
                                        "challenger.proved_worse",
                                        "champion.changed",
                                        "champion.stand_in",
                                        "champion.promoted",
                                        "champion.rolled_back",
                                        "champion.away",
                                        "replay.finished",
                                        "replay.failed",
                                        "experiment.started",
                                        "experiment.verdict",
                                        "experiment.stopped",
                                        "experiment.guardrail_stop"};

struct Event {
  std::int64_t sequence = 0;  // from 1, with no gap, in the order in which they became visible
  std::int64_t time_ms = 0;
  std::string type;
  Json fields;
};

// Call it in the transaction that makes the change. `fields` is an object, which must hold no
// conversation text and no user's id. Its `summary` is a sentence for a person. Admins read every
// event, and the developer of that name, if one is given, reads this one.
void append_event(Sql& sql, const std::string& type, Json fields,
                  const std::string& developer = "");

// One that its developer reads too. Another submission may be private, so only `champion_id` may
// name one, and the summary none.
void append_event_about(Sql& sql, const std::string& type, const Submission& submission,
                        const std::string& summary, Json fields = Json::object());

// Throws an Error unless it is a type, or a group of them such as "champion".
void check_event_type(const std::string& name);

struct EventFilter {
  std::int64_t after = 0;
  std::int64_t before = 0;  // 0: no bound
  std::int64_t limit = 0;
  std::string type;  // or a group; empty for all
  std::optional<std::string> developer;
  bool is_newest_first = false;
};

std::vector<Event> read_events(Sql& sql, const EventFilter& filter);
// 0 if there is none.
std::int64_t last_event_sequence(Sql& sql);

// The last that a server has written in its log.
std::int64_t last_logged_event(Sql& sql);
void mark_events_logged(Sql& sql, std::int64_t sequence);

}  // namespace corral::store
