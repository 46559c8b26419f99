#include "arena/leaderboard/insights.h"

#include "base/text.h"
#include "store/submissions.h"

namespace corral::arena {
namespace {

// An arena past either is large.
constexpr std::size_t kLargeRoster = 300;
constexpr std::int64_t kLargeVoteLog = 50'000;

// Reads are short, since battles wait behind them.
constexpr std::int64_t kSubmissionsInRead = 50;
constexpr std::int64_t kVotesInRead = 1000;

// A window's standings can be as big as the live ones.
constexpr std::size_t kWindowsKept = 6;
constexpr std::size_t kCompetitionsKept = 32;
constexpr std::size_t kSegmentsKept = 32;
constexpr std::size_t kRenderingsKept = 3;
constexpr std::size_t kSmallAnswersKept = 1000;

}  // namespace

Insights::Insights(const net::Executor& executor, store::Database& database,
                   Leaderboard& leaderboard, Champion& champion)
    : database_(database),
      leaderboard_(leaderboard),
      champion_(champion),
      rosters_(executor, 1),
      windows_(executor, kWindowsKept),
      competitions_(executor, kCompetitionsKept),
      histories_(executor, kSmallAnswersKept),
      gaps_(executor, kSmallAnswersKept),
      segments_(executor, kSegmentsKept),
      renderings_(executor, kRenderingsKept) {}

net::Task<Cache::Question> Insights::question(std::string key) {
  const std::int64_t votes = co_await database_.read(store::last_vote_sequence);
  const StandingsPtr live = co_await leaderboard_.standings();
  co_return Cache::Question{std::move(key), live,
                            votes > kLargeVoteLog || live->by_id.size() > kLargeRoster};
}

// Tags are erased with no refit, so an answer that depends on them has no basis.
net::Task<Cache::Question> Insights::question_on_tags(std::string key, Tags tags) {
  Cache::Question asked = co_await question(concat(key, "\n", join(tag_texts(tags), "\n")));
  asked.basis = nullptr;
  co_return asked;
}

net::Task<std::shared_ptr<const Roster>> Insights::roster() {
  const auto read = [&]() -> net::Task<Cache::Answer> {
    const auto roster = std::make_shared<Roster>();
    for (std::string last_id;;) {
      std::vector<Submission> batch = co_await database_.read([&](store::Sql& sql) {
        return store::submissions_after(sql, last_id, kSubmissionsInRead);
      });
      for (Submission& submission : batch) {
        last_id = std::max(last_id, submission.id);
        roster->submissions.push_back(std::move(submission));
      }
      if (std::ssize(batch) < kSubmissionsInRead) break;
    }
    co_await net::blocking(
        [&] { std::ranges::stable_sort(roster->submissions, {}, &Submission::created_ms); });
    roster->champion = co_await champion_.current_id();
    roster_size_ = roster->submissions.size();
    roster->number = ++rosters_read_;
    co_return roster;
  };
  // A status changes with no refit, so a roster has no basis.
  const Cache::Question asked{.may_be_old = roster_size_ > kLargeRoster};
  co_return std::static_pointer_cast<const Roster>(co_await rosters_.get(asked, read));
}

net::Task<StandingsPtr> Insights::standings(std::optional<Window> window, Tags tags) {
  if (!window && tags.empty()) co_return co_await leaderboard_.standings();
  if (!window) window.emplace();
  const auto fit = [&]() -> net::Task<Cache::Answer> {
    co_return co_await leaderboard_.standings_in(*window, tags);
  };
  const std::string key = concat(window->from_ms, " ", window->to_ms);
  const Cache::Question asked =
      co_await (tags.empty() ? question(key) : question_on_tags(key, tags));
  co_return std::static_pointer_cast<const Standings>(co_await windows_.get(asked, fit));
}

net::Task<bool> Insights::has_standings_within(double seconds) {
  if (leaderboard_.last_standings()->are_known()) co_return true;
  StandingsPtr fitted;
  co_await net::finishes_within(seconds, net::into(leaderboard_.fresh_standings(), fitted));
  co_return leaderboard_.last_standings()->are_known();
}

net::Task<StandingsPtr> Insights::standings_of(Competition competition, Tags tags) {
  const auto fit = [&]() -> net::Task<Cache::Answer> {
    co_return co_await leaderboard_.standings_of(competition, tags);
  };
  // Who is enrolled decides the ranks.
  const std::string key = competition.id + " " + join(competition.enrolled, " ");
  const Cache::Question asked =
      co_await (tags.empty() ? question(key) : question_on_tags(key, tags));
  co_return std::static_pointer_cast<const Standings>(co_await competitions_.get(asked, fit));
}

net::Task<std::shared_ptr<const History>> Insights::history(std::string id) {
  const Cache::Question asked = co_await question(id);
  const auto live = std::static_pointer_cast<const Standings>(asked.basis);
  const auto replay = [&]() -> net::Task<Cache::Answer> {
    std::vector<store::BattleResult> results;
    store::ResultFilter filter{.limit = kVotesInRead};
    while (std::ssize(results) < kMostReplayed) {
      const std::vector<store::BattleResult> page = co_await database_.read(
          [&](store::Sql& sql) { return store::results_of(sql, id, filter); });
      results.insert(results.end(), page.begin(), page.end());
      if (std::ssize(page) < filter.limit) break;
      filter.before_sequence = page.back().sequence;
    }
    co_return co_await net::blocking(
        [&] { return std::make_shared<const History>(replay_history(id, results, *live)); });
  };
  co_return std::static_pointer_cast<const History>(co_await histories_.get(asked, replay));
}

net::Task<std::optional<rules::Comparison>> Insights::comparison(StandingsPtr live, std::string id,
                                                                 std::string other) {
  using Answer = std::optional<rules::Comparison>;
  const auto measure = [&]() -> net::Task<Cache::Answer> {
    co_return co_await net::blocking([&] {
      const auto gap = live->fit->gap(id, other);
      return std::make_shared<const Answer>(gap ? Answer(rules::compare(*gap)) : std::nullopt);
    });
  };
  // An answer that was begun later will do only if it is of the same votes.
  const Cache::Question asked{concat(id, " ", other, " ", live.get()), live};
  co_return *std::static_pointer_cast<const Answer>(co_await gaps_.get(asked, measure));
}

net::Task<std::shared_ptr<const rules::Segments>> Insights::segments(StandingsPtr standings,
                                                                     std::string id,
                                                                     std::string other, Tags tags,
                                                                     bool is_fresh) {
  const auto compare = [&]() -> net::Task<Cache::Answer> {
    rules::Segments found = co_await leaderboard_.segments(standings, id, other, tags);
    co_return std::make_shared<const rules::Segments>(std::move(found));
  };
  Cache::Question asked = co_await question_on_tags(id + " " + other, tags);
  if (is_fresh) asked.may_be_old = false;
  co_return std::static_pointer_cast<const rules::Segments>(co_await segments_.get(asked, compare));
}

net::Task<std::string> Insights::rendering(std::string key, StandingsPtr standings,
                                           const Roster& roster,
                                           std::function<std::string()> render) {
  const auto make = [&]() -> net::Task<Cache::Answer> {
    co_return std::make_shared<const std::string>(co_await net::blocking(render));
  };
  // An answer that was begun later will do only if it is of the same votes.
  const Cache::Question asked{concat(key, " ", roster.number, " ", standings.get()), standings};
  co_return *std::static_pointer_cast<const std::string>(co_await renderings_.get(asked, make));
}

}  // namespace corral::arena
