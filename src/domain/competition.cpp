#include "domain/competition.h"

#include <algorithm>

#include "base/clock.h"
#include "base/error.h"
#include "base/fields.h"
#include "base/text.h"
#include "domain/id.h"
#include "domain/time.h"

namespace corral {
namespace {

constexpr std::size_t kMaxCompetitionNameBytes = 100;

Window read_date_range(Fields& parent, const std::string& name, Problems& problems) {
  constexpr std::size_t kMaxDateBytes = 40;
  Fields fields(parent.take(name), name, problems);
  std::string start;
  std::string end;
  fields.read("start_date", start, kMaxDateBytes);
  fields.read("end_date", end, kMaxDateBytes);
  fields.refuse_unknown();
  Window window;
  try {
    if (!start.empty()) window.from_ms = parse_iso_time(start, name + ".start_date");
    if (!end.empty()) window.to_ms = parse_end_time(end, name + ".end_date");
  } catch (const Error& error) {
    problems.emplace_back(error.what());
  }
  if (window.from_ms > window.to_ms) problems.push_back(name + " ends before it starts.");
  return window;
}

std::vector<std::string> read_enrolled_ids(Fields& fields) {
  const Json& ids = fields.take("enrolled_submission_ids");
  if (ids.is_null()) return {};
  if (is_string_list(ids)) return ids;
  fields.refuse("enrolled_submission_ids", "a list of submissions' ids");
  return {};
}

// "winter-cup-2026" from "Winter Cup, 2026!"
std::string competition_id_from(const std::string& display_name) {
  std::vector<std::string> words = split(slug_of(display_name), '-');
  std::erase(words, "");
  return join(words, "-");
}

bool is_competition_id(const std::string& id) {
  constexpr std::string_view kAllowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
  return !id.empty() && id.find_first_not_of(kAllowed) == std::string::npos;
}

}  // namespace

CompetitionStatus Competition::status_at(std::int64_t time_ms) const {
  if (time_ms >= evaluating.to_ms) return CompetitionStatus::kEnded;
  if (time_ms >= evaluating.from_ms) return CompetitionStatus::kEvaluating;
  return accepts_enrollment_at(time_ms) ? CompetitionStatus::kSubmitting
                                        : CompetitionStatus::kUpcoming;
}

bool Competition::accepts_enrollment_at(std::int64_t time_ms) const {
  return time_ms >= submitting.from_ms && time_ms < std::min(submitting.to_ms, evaluating.to_ms);
}

bool Competition::has_enrolled(const std::string& submission_id) const {
  return std::ranges::find(enrolled, submission_id) != enrolled.end();
}

Competition parse_competition(const Json& body, const std::string& default_id) {
  Problems problems;
  Fields fields(body, "", problems);
  Competition competition{.id = default_id};
  fields.read("competition_id", competition.id, kMaxCompetitionNameBytes);
  std::string name = competition.id;
  fields.read("display_name", name, kMaxCompetitionNameBytes);
  competition.display_name = trim(name);
  if (competition.id.empty()) competition.id = competition_id_from(name);
  if (competition.display_name.empty() || printable_line(name) != name) {
    fields.refuse("display_name", "one line of text");
  } else if (!is_competition_id(competition.id)) {
    fields.refuse("competition_id", "letters, digits, - and _");
  }
  competition.submitting = read_date_range(fields, "submission_date_range", problems);
  competition.evaluating = read_date_range(fields, "evaluation_date_range", problems);
  Fields routing(fields.take("chat_routing"), "chat_routing", problems);
  routing.read("percentage", competition.percentage, 0, 100, "from 0 to 100");
  routing.refuse_unknown();
  competition.enrolled = read_enrolled_ids(fields);
  // What a reply adds, so that it can be sent back; then what Chai's client always sends.
  for (const char* ignored : {"status", "accepts_enrollment", "timestamp", "created_at",
                              "leaderboard_format", "leaderboard_should_use_feedback"}) {
    fields.take(ignored);
  }
  fields.refuse_unknown();
  throw_if_any(problems);
  return competition;
}

Json date_range_json(const Window& window) {
  const Window open;
  return {{"start_date", window.from_ms == open.from_ms ? Json() : Json(iso_time(window.from_ms))},
          {"end_date", window.to_ms == open.to_ms ? Json() : Json(iso_time(window.to_ms))}};
}

}  // namespace corral
