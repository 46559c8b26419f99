#include "arena/rules/title.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

#include "base/text.h"

namespace corral::rules {
namespace {

// Losing the title takes more than being barred from it, so that it does not go back and forth.
constexpr double kDeviationsToBar = 2;
constexpr double kDeviationsToLose = 3;

bool fails_more_by(double deviations, const Reliability& own, const Reliability& other) {
  constexpr double kToleratedShare = 0.02;
  constexpr std::int64_t kLeastFailures = 3;
  const auto tries = [](const Reliability& one) {
    return static_cast<double>(std::max<std::int64_t>(1, one.answered + one.failures));
  };
  const double others_share = static_cast<double>(other.failures) / tries(other);
  const double expected = tries(own) * std::max(kToleratedShare, others_share);
  return own.failures >= kLeastFailures &&
         static_cast<double>(own.failures) > expected + deviations * std::sqrt(expected);
}

// One visitor can make a model fail as often as they like, so where failures would hand the title
// to another, each voter's count once.
Reliability once_a_voter(Reliability record) {
  record.failures = record.failed_voters;
  return record;
}

// Where there is no verdict to go by. The main group comes before any other, and the unrated last.
const Claimant* most_deserving(const std::vector<const Claimant*>& field,
                               std::int64_t least_battles) {
  if (field.empty()) return nullptr;
  return std::ranges::max(field, {}, [&](const Claimant* one) {
    const auto& rated = one->rating;
    return std::tuple(!fails_more(once_a_voter(one->reliability), {}), rated && rated->has_crowd,
                      rated && rated->num_battles >= static_cast<double>(least_battles),
                      rated.has_value(), rated ? -rated->group : 0,
                      rated ? rated->rating.value : 0.0);
  });
}

}  // namespace

bool fails_more(const Reliability& own, const Reliability& other) {
  return fails_more_by(kDeviationsToBar, own, other);
}

std::optional<Comparison> against_champion(const rating::Ratings& ratings, const std::string& id,
                                           const std::string& champion) {
  const rating::ModelRating* own = ratings.find(id);
  const rating::ModelRating* other = ratings.find(champion);
  if (own == nullptr || other == nullptr || own->rating.value <= other->rating.value) return {};
  const std::optional<rating::Measurement> gap = ratings.gap(id, champion);
  return gap ? std::optional(compare(*gap)) : std::nullopt;
}

std::optional<Succession> next_champion(std::span<const Claimant> claimants,
                                        const std::string& holder, std::int64_t least_battles) {
  std::vector<const Claimant*> others;
  for (const Claimant& one : claimants) {
    if (one.id != holder) others.push_back(&one);
  }
  const Claimant* heir = most_deserving(others, least_battles);
  if (heir == nullptr) return std::nullopt;
  const auto reigning = std::ranges::find(claimants, holder, &Claimant::id);
  if (reigning == claimants.end()) return Succession{heir->id, false, "the title was vacant"};

  std::erase_if(others, [&](const Claimant* one) {
    return !is_better(one->against_holder) || !one->against_holder->spread.is_crowd() ||
           fails_more(one->reliability, reigning->reliability);
  });
  if (!others.empty()) {
    const Claimant* winner = std::ranges::max(
        others, {}, [](const Claimant* one) { return one->against_holder->gap.value; });
    const rating::Estimate& chance = winner->against_holder->chance;
    return Succession{winner->id, true,
                      concat("it takes ", percent(chance.value), " of the votes (",
                             rating::percent_range(chance), ") from the champion before it")};
  }
  const Reliability& record = reigning->reliability;
  if (record.failed_voters < rating::kLeastCrowd ||
      !fails_more_by(kDeviationsToLose, once_a_voter(record), heir->reliability)) {
    return std::nullopt;
  }
  return Succession{
      heir->id, false,
      concat("the champion before it failed to answer ", record.failed_voters, " voters")};
}

}  // namespace corral::rules
