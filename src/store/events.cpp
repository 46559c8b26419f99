#include "store/events.h"

#include <algorithm>

#include "base/clock.h"
#include "base/text.h"
#include "domain/submission.h"
#include "store/facts.h"
#include "store/sql.h"
#include "store/webhooks.h"

namespace corral::store {

// Writes take turns, so the numbers have no gap. PostgreSQL's own would skip one at each rollback.
void append_event(Sql& sql, const std::string& type, Json fields, const std::string& developer) {
  if (!fields.contains("summary")) fields["summary"] = "";
  const std::int64_t sequence = last_event_sequence(sql) + 1;
  sql.query("INSERT INTO events VALUES (?, ?, ?, ?, ?)",
            {sequence, now_ms(), type, developer, dump_json(fields)});
  queue_deliveries(sql, sequence - 1);
}

void append_event_about(Sql& sql, const std::string& type, const Submission& submission,
                        const std::string& summary, Json fields) {
  fields["submission_id"] = submission.id;
  fields["summary"] = printable_line(summary + (summary.ends_with('.') ? "" : "."));
  append_event(sql, type, std::move(fields), submission.owner);
}

void check_event_type(const std::string& name) {
  const std::vector<std::string> types(kEventTypes.begin(), kEventTypes.end());
  const auto is_meant = [&](const std::string& type) {
    return type == name || split(type, '.').front() == name;
  };
  if (std::ranges::any_of(types, is_meant)) return;
  throw invalid(concat("There is no type of event ", in_quotes(name), did_you_mean(name, types),
                       "; name one of ", join(types, ", "), ", or the word before its dot."));
}

std::vector<Event> read_events(Sql& sql, const EventFilter& filter) {
  std::string statement = "SELECT sequence, time_ms, type, fields FROM events WHERE sequence > ?";
  std::vector<Value> values{filter.after};
  if (filter.before > 0) {
    statement += " AND sequence < ?";
    values.emplace_back(filter.before);
  }
  if (!filter.type.empty()) {
    statement += " AND (type = ? OR type LIKE ?)";
    values.insert(values.end(), {filter.type, filter.type + ".%"});
  }
  if (filter.developer) {
    statement += " AND developer = ?";
    values.emplace_back(*filter.developer);
  }
  statement += concat(" ORDER BY sequence", filter.is_newest_first ? " DESC" : "", " LIMIT ?");
  values.emplace_back(filter.limit);
  std::vector<Event> events;
  for (const Row& row : sql.query(statement, values)) {
    events.push_back(
        {row.integer(0), row.integer(1), row.text(2), parse_json(row.text(3), "A stored event")});
  }
  return events;
}

std::int64_t last_event_sequence(Sql& sql) {
  return sql.query("SELECT MAX(sequence) FROM events")[0].integer(0);
}

std::int64_t last_logged_event(Sql& sql) {
  return std::stoll(find_fact(sql, "logged_event").value_or("0"));
}

void mark_events_logged(Sql& sql, std::int64_t sequence) {
  set_fact(sql, "logged_event", std::to_string(sequence));
}

}  // namespace corral::store
