#include "arena/leaderboard.h"

#include "base/text.h"
#include "store/battles.h"
#include "store/submissions.h"

namespace corral::arena {
namespace {

void add_side(Standing& standing, const Tally& tally, std::int64_t wins) {
  standing.battles += tally.wins_a + tally.wins_b + tally.ties + tally.both_bad;
  standing.wins += wins;
  standing.ties += tally.ties + tally.both_bad;
  standing.both_bad += tally.both_bad;
}

std::shared_ptr<const Standings> standings_from(const std::vector<Tally>& tallies,
                                                const rating::Options& options) {
  auto standings = std::make_shared<Standings>();
  std::vector<rating::PairCount> counts;
  for (const Tally& tally : tallies) {
    add_side(standings->by_id[tally.model_a], tally, tally.wins_a);
    add_side(standings->by_id[tally.model_b], tally, tally.wins_b);
    counts.push_back({tally.model_a, tally.model_b, static_cast<double>(tally.wins_a),
                      static_cast<double>(tally.wins_b),
                      static_cast<double>(tally.ties + tally.both_bad)});
  }
  for (const rating::ModelRating& model : rating::fit_ratings(counts, options).models) {
    standings->by_id[model.model].rating = model;
  }
  return standings;
}

}  // namespace

std::optional<std::string> ineligible_reason(const Submission& submission,
                                             const Settings& settings) {
  const int required = settings.arena.required_output_tokens;
  if (required > 0 && submission.spec.params.max_output_tokens != required) {
    return concat("max_output_tokens!=", required);
  }
  return std::nullopt;
}

Standing Standings::of(const std::string& id) const {
  const auto found = by_id.find(id);
  return found == by_id.end() ? Standing{} : found->second;
}

net::Task<std::shared_ptr<const Standings>> Leaderboard::standings() {
  const std::int64_t last_vote = co_await database_.read(store::last_vote_sequence);
  while (latest_vote_ < last_vote) {
    if (refitting_) {
      co_await refitted_.wait();
      continue;
    }
    refitting_ = true;
    const std::shared_ptr<void> on_exit(this, [](Leaderboard* self) {
      self->refitting_ = false;
      self->refitted_.notify();
    });
    const std::int64_t covered = co_await database_.read(store::last_vote_sequence);
    latest_ = co_await fit(std::nullopt);
    latest_vote_ = covered;
  }
  co_return latest_;
}

net::Task<std::shared_ptr<const Standings>> Leaderboard::standings_in(Window window) {
  return fit(window);
}

net::Task<std::shared_ptr<const Standings>> Leaderboard::fit(std::optional<Window> window) {
  rating::Options options;
  const std::vector<Tally> tallies = co_await database_.read([&](store::Sql& sql) {
    // The first battle's two models hold the scale still, whoever joins or leaves.
    for (const Vote& first : store::votes_after(sql, 0, 1)) {
      options.reference = {first.model_a, first.model_b};
    }
    options.ranked.emplace();
    for (const Submission& submission : store::all_submissions(sql)) {
      if (!ineligible_reason(submission, settings_)) options.ranked->insert(submission.id);
    }
    return window ? store::tallies_between(sql, window->from_ms, window->to_ms)
                  : store::all_tallies(sql);
  });
  co_return co_await net::blocking([&] { return standings_from(tallies, options); });
}

}  // namespace corral::arena
