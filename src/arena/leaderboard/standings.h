// What the votes add up to. Nothing here waits or touches the database.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "arena/rating/ratings.h"
#include "arena/rules/stint.h"
#include "domain/settings.h"
#include "domain/submission.h"

namespace corral::arena {

// The first of the operator's rules that the submission fails. It still battles, but takes no rank.
std::optional<std::string> ineligible_reason(const Submission& submission,
                                             const Settings& settings);

// Whether it may battle, and be champion on its merits: it is serving, it chats, and it has the
// operator's least family-friendly score.
bool meets_voters(const Submission& submission, const Settings& settings);

struct Standing {
  std::int64_t battles = 0;
  std::int64_t wins = 0;
  std::int64_t ties = 0;  // "both bad" included
  std::int64_t both_bad = 0;
  rules::Stint stint;
  std::int64_t stint_after_vote = 0;           // its deployed_after_vote when the stint was summed
  std::optional<rating::ModelRating> rating;   // nothing before the first rated vote
  std::optional<rating::Estimate> controlled;  // for length, markdown and being shown first

  // A tie is half a win. It needs a battle.
  [[nodiscard]] double win_ratio() const {
    return static_cast<double>(2 * wins + ties) / static_cast<double>(2 * battles);
  }
};

struct Standings {
  std::map<std::string, Standing> by_id;
  std::optional<rating::Estimate> first_shown_advantage;
  std::optional<rating::StyleEffects> style_effects;
  // The plain fit and what it was given. Null before the first, and in standings that were saved.
  std::shared_ptr<const rating::Ratings> fit;
  rating::Options options;
  std::vector<std::string> excluded;  // as store::exclusions gives them
  bool has_imported_votes = false;
  std::map<std::string, rating::RankRange> saved_ranks;

  // False until the first fit after a start, unless some had been saved.
  [[nodiscard]] bool are_known() const { return fit || !by_id.empty(); }
  [[nodiscard]] Standing of(const std::string& id) const;
  // Nothing if it is unrated, which sorts lowest.
  [[nodiscard]] std::optional<double> rating_of(const std::string& id) const {
    const auto rated = of(id).rating;
    return rated ? std::optional(rated->rating.value) : std::nullopt;
  }
  // Empty if it has been deployed again since the fit.
  [[nodiscard]] rules::Stint stint_of(const Submission& submission) const;
  // Worked out on demand: to rank all the models takes time in the square of their number.
  [[nodiscard]] std::optional<rating::RankRange> rank_of(const std::string& id) const;
  // The votes between the two as the ratings weigh them, from `id`'s side. It needs `fit`.
  [[nodiscard]] rating::Results head_to_head(const std::string& id,
                                             const std::string& other) const {
    return fit->head_to_head(id, other);
  }
};

// `stints` has each model of the table. An anchor or a reference with no vote is left out.
Standings fit_standings(const rating::VoteTable& votes, std::map<std::string, Standing> stints,
                        rating::Options options);

}  // namespace corral::arena
