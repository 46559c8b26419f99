#include "arena/leaderboard/vote_log.h"

#include <algorithm>

#include "store/imports.h"
#include "store/submissions.h"

namespace corral::arena {
namespace {

rating::Outcome outcome_of(Winner winner) {
  if (winner == Winner::kA) return rating::Outcome::kWin;
  if (winner == Winner::kB) return rating::Outcome::kLoss;
  return winner == Winner::kTie ? rating::Outcome::kTie : rating::Outcome::kBothBad;
}

// Only a safety score can change who is eligible between their votes.
std::vector<Submission> may_be_rescored(store::Sql& sql, const Settings& settings) {
  if (settings.safety.least_score == 0) return {};
  return store::unfinished_submissions(sql);
}

}  // namespace

rating::CastVotes cast_votes_of(const store::RatedVote& vote) {
  return {vote.model_a,
          vote.model_b,
          outcome_of(vote.winner),
          static_cast<double>(vote.count),
          vote.voter,
          {vote.style_length, vote.style_markdown},
          vote.sequence};
}

std::optional<double> voter_cap_of(const Settings& settings) {
  const int cap = settings.arena.voter_cap;
  return cap > 0 ? std::optional<double>(cap) : std::nullopt;
}

void VoteLog::read(store::Sql& sql) {
  is_fitted_ = false;
  if (auto excluded = store::exclusions(sql); excluded != contents_.excluded) {
    contents_ = {.excluded = std::move(excluded)};
  }
  const auto note_eligibility = [&](const Submission& submission) {
    contents_.eligible.erase(submission.id);
    if (!ineligible_reason(submission, settings_)) contents_.eligible.insert(submission.id);
  };
  // The rest, who may be thousands, are as they were at their last vote.
  for (const Submission& submission : may_be_rescored(sql, settings_)) note_eligibility(submission);
  store::for_each_rated_vote(sql, contents_.last_vote, scope_, [&](const store::RatedVote& vote) {
    contents_.book.add(cast_votes_of(vote));
    contents_.last_vote = vote.sequence;
  });
  store::for_each_imported_vote(
      sql, contents_.last_imported, scope_, [&](const store::RatedVote& vote) {
        rating::CastVotes cast = cast_votes_of(vote);
        cast.sequence = 0;  // which is in no stint, and so retires nothing
        contents_.book.add(cast);
        contents_.last_imported = vote.sequence;
        contents_.has_imported_votes = true;
      });
  for (const std::string& id : contents_.book.models_to_weigh()) {
    const Submission submission = store::get_submission(sql, id);
    note_eligibility(submission);
    contents_.to_sum[id] = submission.lifecycle.deployed_after_vote;
  }
  contents_.last_imported = contents_.last_vote = store::last_vote_sequence(sql);
}

Standings VoteLog::fit(rating::Options options) {
  for (const auto& [id, after_vote] : std::exchange(contents_.to_sum, {})) {
    contents_.stints[id] = {
        .stint = rules::sum_stint(contents_.book.results_by_voter(id, after_vote)),
        .stint_after_vote = after_vote};
  }
  if (!options.ranked) options.ranked = contents_.eligible;
  std::erase_if(*options.ranked, [&](const auto& id) { return !contents_.eligible.contains(id); });
  votes_weighed_ = contents_.book.votes_to_weigh();
  Standings standings = fit_standings(contents_.book.table(voter_cap_of(settings_)),
                                      contents_.stints, std::move(options));
  standings.excluded = contents_.excluded;
  standings.has_imported_votes = contents_.has_imported_votes;
  is_fitted_ = true;
  return standings;
}

bool VoteLog::is_current(store::Sql& sql) const {
  const auto has_changed = [&](const Submission& submission) {
    return contents_.book.has_votes(submission.id) &&
           contents_.eligible.contains(submission.id) ==
               ineligible_reason(submission, settings_).has_value();
  };
  return is_fitted_ && store::last_vote_sequence(sql) == contents_.last_vote &&
         store::exclusions(sql) == contents_.excluded &&
         std::ranges::none_of(may_be_rescored(sql, settings_), has_changed);
}

}  // namespace corral::arena
