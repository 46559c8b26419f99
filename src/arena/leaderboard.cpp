#include "arena/leaderboard.h"

#include "base/clock.h"
#include "base/error.h"
#include "store/promotions.h"
#include "store/submissions.h"

namespace corral::arena {
namespace {

constexpr double kLookForVotesS = 0.5;
// A refit is slow past either of these. The first is known sooner, and the second catches the rest.
constexpr std::size_t kManyModels = 300;
constexpr double kLongRefitS = 1;

std::optional<rating::Anchor> parse_anchor(const std::string& text) {
  if (text.empty()) return std::nullopt;
  const std::size_t equals = text.rfind('=');
  const Json value = Json::parse(text.substr(equals + 1), nullptr, false);
  if (equals == text.npos || equals == 0 || !value.is_number()) {
    throw invalid("arena.anchor is written ID=RATING, not '" + text + "'.");
  }
  return rating::Anchor{text.substr(0, equals), value};
}

}  // namespace

Leaderboard::Leaderboard(const net::Executor& executor, const Settings& settings,
                         store::Database& database)
    : settings_(settings),
      database_(database),
      anchor_(parse_anchor(settings.arena.anchor)),
      rounds_(executor),
      locks_(executor) {}

net::Task<> Leaderboard::run() {
  return rounds_.run(kLookForVotesS, "Refitting the ratings", [this] { return refit(); });
}

net::Task<> Leaderboard::refit() {
  // Resting as long as the last one took leaves half a core for everything else.
  if (is_slow_) co_await net::sleep(std::exchange(last_refit_s_, 0));
  const bool is_current = co_await database_.read([this](store::Sql& sql) {
    return store::last_vote_sequence(sql) == book_.last_vote &&
           store::excluded_voters(sql) == book_.excluded;
  });
  if (is_current) co_return;
  const Stopwatch watch;
  latest_ = co_await update(book_, {});
  last_refit_s_ = watch.seconds();
  is_slow_ = last_refit_s_ > kLongRefitS || latest_->by_id.size() > kManyModels;
}

net::Task<StandingsPtr> Leaderboard::standings() {
  if (!is_slow_) co_await rounds_.catch_up();
  co_return latest_;
}

net::Task<StandingsPtr> Leaderboard::fresh_standings() {
  co_await rounds_.catch_up();
  co_return latest_;
}

net::Task<StandingsPtr> Leaderboard::standings_in(Window window) {
  // Anyone may ask for a window, so they take turns and leave the other threads to battles.
  const runtime::Locks::Guard turn = co_await locks_.lock("window");
  Book book;
  co_return co_await update(book, window);
}

net::Task<StandingsPtr> Leaderboard::update(Book& book, Window window) {
  rating::Options options{.anchor = anchor_};
  std::int64_t last_vote = 0;
  co_await database_.scan([&](store::Sql& sql) {
    if (auto excluded = store::excluded_voters(sql); excluded != book.excluded) {
      book = {.excluded = std::move(excluded)};
    }
    // The first battle's two models hold the scale still, whoever joins or leaves.
    if (const auto first = store::first_rated_vote(sql)) {
      options.reference = {first->model_a, first->model_b};
    }
    options.ranked.emplace();
    DeployedAfter deployed_after;
    for (const Submission& submission : store::all_submissions(sql)) {
      if (!ineligible_reason(submission, settings_)) options.ranked->insert(submission.id);
      deployed_after[submission.id] = submission.deployed_after_vote;
    }
    for (const store::Pair& pair : store::pairs_voted_after(sql, book.last_vote)) {
      book.pairs[pair] =
          sum_pair(store::tally_pair(sql, pair, window), deployed_after, settings_.arena.voter_cap);
    }
    last_vote = store::last_vote_sequence(sql);
  });
  StandingsPtr standings = co_await net::blocking(
      [&] { return std::make_shared<const Standings>(fit_standings(book.pairs, options)); });
  book.last_vote = last_vote;
  co_return standings;
}

std::optional<Submission> find_champion(store::Sql& sql, const Standings& standings,
                                        const Settings& settings) {
  const std::vector<Submission> serving = store::serving_submissions(sql);
  const std::string promoted =
      store::last_promotion(sql).value_or(store::Promotion{}).submission_id;
  const Submission* champion = champion_among(serving, standings, promoted, settings);
  if (champion == nullptr) return std::nullopt;
  return *champion;
}

}  // namespace corral::arena
