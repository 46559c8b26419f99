#include "arena/leaderboard/standings.h"

#include "base/text.h"

namespace corral::arena {

std::optional<std::string> ineligible_reason(const Submission& submission,
                                             const Settings& settings) {
  if (submission.is_imported()) return std::nullopt;  // nothing is known against it
  if (submission.is_classifier()) return "model is a classifier";
  for (const Submission& member : submission.members()) {
    if (auto reason = ineligible_reason(member, settings)) return reason;
  }
  const int required = settings.arena.required_output_tokens;
  if (required > 0 && submission.spec.params.max_output_tokens != required) {
    return concat("max_output_tokens!=", required);
  }
  const double least = settings.safety.least_score;
  if (submission.evaluation.safety.last_finished.value_or(least) < least) {
    return concat("family_friendly_score<", least);
  }
  return std::nullopt;
}

bool meets_voters(const Submission& submission, const Settings& settings) {
  return submission.is_serving() && !submission.is_classifier() && !submission.spec.is_staged &&
         submission.evaluation.safety.last_finished.value_or(0) >= settings.safety.least_score;
}

Standing Standings::of(const std::string& id) const {
  const auto found = by_id.find(id);
  return found == by_id.end() ? Standing{} : found->second;
}

rules::Stint Standings::stint_of(const Submission& submission) const {
  const Standing standing = of(submission.id);
  const bool is_current = standing.stint_after_vote == submission.lifecycle.deployed_after_vote;
  return is_current ? standing.stint : rules::Stint{};
}

std::optional<rating::RankRange> Standings::rank_of(const std::string& id) const {
  if (fit) return fit->rank_of(id);
  const auto found = saved_ranks.find(id);
  return found == saved_ranks.end() ? std::nullopt : std::optional(found->second);
}

Standings fit_standings(const rating::VoteTable& votes, std::map<std::string, Standing> stints,
                        rating::Options options) {
  Standings standings{std::move(stints)};
  std::vector<Standing*> by_number;
  by_number.reserve(votes.models.size());
  for (const std::string& id : votes.models) by_number.push_back(&standings.by_id.at(id));
  for (const auto& pair : votes.pairs) {
    for (const auto& [model, results] : {std::pair(pair->first, pair->results),
                                         std::pair(pair->second, pair->results.reversed())}) {
      Standing& standing = *by_number[model];
      standing.battles += std::llround(results.votes());
      standing.wins += std::llround(results.wins);
      standing.ties += std::llround(results.ties);
      standing.both_bad += std::llround(pair->both_bad);
    }
  }
  const auto is_unrated = [&](const std::string& id) { return !standings.by_id.contains(id); };
  std::erase_if(options.reference, is_unrated);
  if (options.anchor && is_unrated(options.anchor->model)) options.anchor.reset();
  standings.options = options;
  standings.fit = std::make_shared<const rating::Ratings>(votes, options);

  options.style_control = options.first_shown_advantage = true;
  options.ranked.emplace();
  const rating::Ratings controlled(votes, options);
  for (auto& [id, standing] : standings.by_id) {
    standing.rating = *standings.fit->find(id);
    standing.controlled = controlled.find(id)->rating;
  }
  standings.first_shown_advantage = controlled.first_shown_advantage();
  standings.style_effects = controlled.style_effects();
  return standings;
}

}  // namespace corral::arena
