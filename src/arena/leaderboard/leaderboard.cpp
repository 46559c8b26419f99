#include "arena/leaderboard/leaderboard.h"

#include <algorithm>
#include <cmath>

#include "arena/leaderboard/saved_standings.h"
#include "arena/leaderboard/segment_votes.h"
#include "arena/rating/anchor.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "store/saved_standings.h"

namespace corral::arena {
namespace {

constexpr double kLookForVotesS = 0.5;
// Past any of these a refit counts as slow: readers no longer wait for it, and it rests in between.
constexpr std::size_t kManyModels = 300;
constexpr double kManyVotesWeighed = 5000;
constexpr double kLongRefitS = 1;
// With fewer, the first fit after a start is too quick to need saved standings.
constexpr std::int64_t kVotesWorthSaving = 200'000;

// A slow refit takes a fifth of a core; but a long one half, or the ratings would grow too old.
double rest_after(double refit_s) { return std::min(4 * refit_s, refit_s + 10); }

const std::string kFitsOnDemand = "fits on demand";  // a lock's name
const std::string kUnreadVotes = "The votes could not be read; try again in a moment.";

std::optional<rating::Anchor> anchor_of(const Settings& settings) {
  if (settings.arena.anchor.empty()) return std::nullopt;
  return rating::parse_anchor(settings.arena.anchor, "arena.anchor");
}

std::string conditions_of(const std::vector<std::string>& excluded, const Settings& settings) {
  return sha256(concat(kSavedStandingsFormat, "\n", settings.arena.voter_cap, "\n",
                       settings.arena.anchor, "\n", join(excluded, " ")));
}

}  // namespace

Leaderboard::Leaderboard(const net::Executor& executor, const Settings& settings,
                         store::Database& database)
    : settings_(settings),
      database_(database),
      anchor_(anchor_of(settings)),
      log_(settings, {}),
      rounds_(executor),
      saves_(executor),
      locks_(executor) {}

net::Task<> Leaderboard::load_saved() {
  const std::optional<std::string> text = co_await database_.read([this](store::Sql& sql) {
    return store::find_saved_standings(sql, conditions_of(store::exclusions(sql), settings_));
  });
  if (!text) co_return;
  latest_ = std::make_shared<const Standings>(standings_from(*text));
  is_slow_ = true;
}

net::Task<> Leaderboard::run() {
  constexpr double kLookToSaveS = 1;
  std::vector<net::Task<>> tasks;
  tasks.push_back(rounds_.run(kLookForVotesS, "Refitting the ratings", [this] { return refit(); }));
  tasks.push_back(saves_.run(kLookToSaveS, "Saving the ratings", [this] { return save(); }));
  return net::all(std::move(tasks));
}

net::Task<> Leaderboard::refit() {
  if (is_slow_) co_await net::sleep(rest_after(std::exchange(last_refit_s_, 0)));
  if (co_await database_.read([this](store::Sql& sql) { return log_.is_current(sql); })) co_return;
  const Stopwatch watch;
  const bool is_first = latest_->fit == nullptr;
  latest_ = co_await update(log_);
  last_refit_s_ = is_first ? 0 : watch.seconds();
  is_slow_ = watch.seconds() > kLongRefitS || latest_->by_id.size() > kManyModels ||
             log_.votes_weighed() > kManyVotesWeighed;
}

net::Task<> Leaderboard::save() {
  constexpr double kLeastIntervalS = 60;
  constexpr double kIntervalPerCost = 50;
  const StandingsPtr standings = latest_;
  if (!standings->fit || standings == saved_.lock()) co_return;
  if (now_ms() < next_save_ms_ && standings->excluded == saved_exclusions_) co_return;
  std::int64_t battles = 0;
  for (const auto& [id, standing] : standings->by_id) battles += standing.battles;
  if (battles / 2 < kVotesWorthSaving) co_return;
  const Stopwatch watch;
  const std::string text = co_await net::blocking([&] { return standings_text(*standings); });
  co_await database_.append([&](store::Sql& sql) {
    store::save_standings(sql, conditions_of(standings->excluded, settings_), text);
  });
  saved_ = standings;
  saved_exclusions_ = standings->excluded;
  next_save_ms_ =
      now_ms() + std::llround(1000 * std::max(kLeastIntervalS, kIntervalPerCost * watch.seconds()));
}

net::Task<StandingsPtr> Leaderboard::standings() {
  if (!is_slow_) co_await rounds_.catch_up();
  if (!latest_->are_known()) throw unavailable(kUnreadVotes);
  co_return latest_;
}

net::Task<StandingsPtr> Leaderboard::fresh_standings() {
  co_await rounds_.catch_up();
  co_return latest_;
}

net::Task<StandingsPtr> Leaderboard::fitted_standings() {
  const StandingsPtr live = latest_->fit ? co_await standings() : co_await fresh_standings();
  if (!live->fit) throw unavailable(kUnreadVotes);
  co_return live;
}

net::Task<StandingsPtr> Leaderboard::standings_in(Window window, Tags tags) {
  const net::Guard turn = co_await locks_.lock(kFitsOnDemand);
  VoteLog log(settings_, {.window = window, .tags = tags});
  co_return co_await update(log);
}

net::Task<StandingsPtr> Leaderboard::standings_of(Competition competition, Tags tags) {
  const net::Guard turn = co_await locks_.lock(kFitsOnDemand);
  const store::VoteScope scope{.competition_id = competition.id, .tags = tags};
  if (!tags.empty()) {
    VoteLog tagged(settings_, scope);
    co_return co_await update(tagged, &competition);
  }
  VoteLog& log = competition_logs_.try_emplace(competition.id, settings_, scope).first->second;
  co_return co_await update(log, &competition);
}

net::Task<rules::Segments> Leaderboard::segments(StandingsPtr standings, std::string id,
                                                 std::string other, Tags tags) {
  const net::Guard turn = co_await locks_.lock(kFitsOnDemand);
  const rules::SegmentBook book = co_await database_.scan(
      [&](store::Sql& sql) { return read_segment_votes(sql, *standings, id, other, tags); });
  co_return co_await net::blocking(
      [&] { return book.compare(id, other, voter_cap_of(settings_)); });
}

net::Task<StandingsPtr> Leaderboard::update(VoteLog& log, const Competition* competition) {
  rating::Options options;
  co_await database_.scan([&](store::Sql& sql) {
    log.read(sql);
    if (competition != nullptr) {
      options.ranked.emplace(competition->enrolled.begin(), competition->enrolled.end());
    } else if (const auto first = store::first_rated_vote(sql)) {
      // The first battle's two models hold the scale still, whoever joins or leaves.
      options.reference = {first->model_a, first->model_b};
      options.anchor = anchor_;
    }
  });
  co_return co_await net::blocking(
      [&] { return std::make_shared<const Standings>(log.fit(options)); });
}

}  // namespace corral::arena
