#include "app/web/board.h"
#include "base/clock.h"
#include "base/text.h"
#include "store/competitions.h"

namespace corral::web {
namespace {

Json competition_summary(const Competition& competition) {
  const std::int64_t now = now_ms();
  return {{"id", competition.id},
          {"name", competition.display_name},
          {"status", name_of(competition.status_at(now))},
          {"is_open", competition.accepts_enrollment_at(now)},
          {"enrolling", date_range_json(competition.submitting)},
          {"battling", date_range_json(competition.evaluating)},
          {"percentage", concat(competition.percentage)},
          {"entrants", competition.enrolled.size()}};
}

// The viewer's submissions that they can enroll, and those that they can withdraw.
Json own_entries(const Visit& visit, const Competition& competition, const arena::Roster& roster) {
  Json entries{{"outside", Json::array()}, {"inside", Json::array()}};
  if (!visit.viewer) return entries;
  if (!visit.viewer->is_admin() && !competition.accepts_enrollment_at(now_ms())) return entries;
  for (const Submission& submission : roster.submissions) {
    if (!visit.manages(submission) || submission.is_classifier()) continue;
    if (competition.has_enrolled(submission.id)) {
      entries["inside"].push_back(visit.mention(submission));
    } else if (submission.is_serving() || submission.lifecycle.status == Status::kPending) {
      entries["outside"].push_back(visit.mention(submission));
    }
  }
  return entries;
}

}  // namespace

net::Task<Json> competitions_page(const Visit& visit, store::Database& database) {
  const std::vector<Competition> all = co_await database.read(store::all_competitions);
  const Paging paging(visit, all.size());
  Json data{{"title", "Competitions"}, {"competitions", Json::array()}, {"paging", paging.json()}};
  for (std::size_t i = paging.first; i < paging.end; ++i) {
    data["competitions"].push_back(competition_summary(all[all.size() - 1 - i]));
  }
  co_return data;
}

net::Task<Json> competition_page(const Visit& visit, store::Database& database) {
  const Competition competition = co_await database.read(
      [&](store::Sql& sql) { return store::get_competition(sql, visit.request.params.at("id")); });
  const Tags tags = co_await visit.tags();
  const arena::StandingsPtr standings = co_await visit.insights.standings_of(competition, tags);
  const auto roster = co_await visit.insights.roster();
  Json data = co_await board_of(visit, *standings, [&](const Entrant& entrant) {
    return competition.has_enrolled(entrant.submission->id);
  });
  data["entries"] =
      co_await net::blocking([&] { return own_entries(visit, competition, *roster); });
  data["title"] = competition.display_name;
  data["competition"] = competition_summary(competition);
  data["champion"] = "";  // the arena's would be taken for this one's winner
  co_return data;
}

}  // namespace corral::web
