#include "arena/leaderboard/verdicts.h"

#include "arena/leaderboard/champion.h"
#include "base/clock.h"
#include "base/text.h"
#include "store/events.h"
#include "store/submissions.h"
#include "store/titles.h"

namespace corral::arena {
namespace {

bool is_proved(const rules::Comparison& comparison) {
  return comparison.verdict != rules::Verdict::kUndecided && comparison.spread.is_crowd();
}

// Those of which a comparison with the champion could tell something new.
std::vector<std::string> undecided_challengers(store::Sql& sql, const Standings& standings,
                                               const std::string& champion) {
  std::vector<std::string> ids;
  const auto reigning = standings.of(champion).rating;
  if (!reigning) return ids;
  for (const Submission& one : store::serving_submissions(sql)) {
    const auto rated = standings.of(one.id).rating;
    if (one.id == champion || !rated || rated->num_voters < rating::kLeastCrowd) continue;
    const bool leads = rated->rating.value > reigning->rating.value;
    if (!store::has_verdict(sql, leads ? one.id : champion, leads ? champion : one.id))
      ids.push_back(one.id);
  }
  return ids;
}

}  // namespace

void announce_verdict(store::Sql& sql, const std::string& id, const std::string& champion,
                      const rules::Comparison& comparison) {
  if (!is_proved(comparison)) return;
  const bool wins = comparison.verdict == rules::Verdict::kBetter;
  if (!store::add_verdict(sql, wins ? id : champion, wins ? champion : id)) return;
  const std::string verdict = wins ? "better" : "worse";
  const rating::Estimate& chance = comparison.chance;
  store::append_event_about(
      sql, "challenger.proved_" + verdict, store::get_submission(sql, id),
      concat(id, " is proved ", verdict, " than the champion: it takes ", percent(chance.value),
             " of the votes (", rating::percent_range(chance), ")."),
      {{"champion_id", champion},
       {"win_chance", chance},
       {"num_voters", comparison.spread.voters}});
}

net::Task<> VerdictWatch::run() {
  constexpr double kIntervalS = 0.5;
  return rounds_.run(kIntervalS, "Looking for verdicts", [this] { return round(); });
}

net::Task<> VerdictWatch::round() {
  constexpr double kIdleFactor = 20;
  StandingsPtr standings = leaderboard_.last_standings();
  if (!lease_.is_held() || !standings->fit) co_return;
  store::Database& database = lease_.database();
  const bool has_new_votes = standings_.lock() != standings;
  std::string champion;
  std::vector<std::string> challengers;
  double cost_s = co_await database.scan([&](store::Sql& sql) {
    const double start_s = thread_cpu_seconds();
    champion = champion_id(sql, settings_);
    if (has_new_votes || champion != champion_)
      challengers = undecided_challengers(sql, *standings, champion);
    return thread_cpu_seconds() - start_s;
  });
  std::map<std::string, rules::Comparison> proved;
  for (const std::string& id : challengers) {
    cost_s += co_await net::blocking([&] {
      const double start_s = thread_cpu_seconds();
      if (const std::optional<rating::Measurement> gap = standings->fit->gap(id, champion)) {
        const rules::Comparison found = rules::compare(*gap);
        if (is_proved(found)) proved[id] = found;
      }
      return thread_cpu_seconds() - start_s;
    });
  }
  if (!proved.empty()) {
    co_await database.append([&](store::Sql& sql) {
      // Either change makes the next round look again.
      if (champion_id(sql, settings_) != champion) return;
      if (store::exclusions(sql) != standings->excluded) return;
      for (const auto& [id, found] : proved) announce_verdict(sql, id, champion, found);
    });
  }
  standings_ = standings;
  champion_ = champion;
  standings.reset();  // a large arena's take much memory
  // Each comparison reads every vote, so a large arena is looked at less often.
  co_await net::sleep(kIdleFactor * cost_s);
}

}  // namespace corral::arena
