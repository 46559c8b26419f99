#include "arena/rules/retirement.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <ranges>
#include <string_view>
#include <tuple>
#include <utility>

#include "base/text.h"

namespace corral::rules {
namespace {

using Cause = RetirementCause;

// A part of the stake that always risks the same fraction of itself on a loss. The fraction f grows
// fastest against a model that scores 50% - f / 2.
struct Bet {
  Bet(double fraction, double share)
      : stake(share), log_on_loss(std::log1p(fraction)), log_on_win(std::log1p(-fraction)) {}

  double stake;
  double log_on_loss;
  double log_on_win;
};

bool is_rated_and_eligible(const Contender& contender) {
  return contender.is_eligible && contender.rating;
}

// A lucky vote, or one visitor, can put a newcomer on top, and must not cost a veteran its place.
// So those whom a crowd has given at least `least_battles` battles are ranked among themselves.
bool is_among_the_best(const Contender& contender, std::span<const Contender> all,
                       const Policy& policy) {
  if (!is_rated_and_eligible(contender)) return false;
  const auto is_veteran = [&](const Contender& one) {
    return one.stint.crowd_battles >= policy.least_battles;
  };
  return policy.keep_best > std::ranges::count_if(all, [&](const Contender& other) {
           return is_rated_and_eligible(other) &&
                  (!is_veteran(contender) || (is_veteran(other) && other.has_crowd)) &&
                  std::tie(other.rating, contender.id) > std::tie(contender.rating, other.id);
         });
}

// "it scored 43.8% in 500 battles with 40 voters"
std::string record_of(const Contender& contender) {
  const Stint& stint = contender.stint;
  if (stint.battles() == 0) return "it had no battles";
  const double share = (stint.results.wins + stint.results.ties / 2) / stint.results.votes();
  return concat("it scored ", percent(share), " in ", stint.battles(),
                stint.battles() == 1 ? " battle with " : " battles with ", stint.voters,
                stint.voters == 1 ? " voter" : " voters");
}

std::string reason_on_merit(const Contender& contender, Cause cause, const Policy& policy) {
  if (cause == Cause::kBudgetSpent) {
    return concat("battle budget spent: ", record_of(contender), ", and the budget is ",
                  policy.battle_budget);
  }
  return concat("proved worse: ", record_of(contender), ", which is evidence of ",
                std::round(10 * evidence_of_worse(contender.stint.evidence)) / 10, " where ",
                1 / policy.alpha, " is needed");
}

// A worker, and the contenders that stay on it unless its memory is needed.
struct WorkerUse {
  std::string name;
  std::uint64_t bytes = 0;
  std::vector<const Contender*> contenders;
  std::optional<double> best_rating;
  bool can_be_freed = true;
};

// The worst-rated first.
std::vector<WorkerUse> freeable_workers(std::span<const Contender> contenders, const Policy& policy,
                                        const std::vector<Retirement>& leaving) {
  // Where there is no crowd, a few people's battles must do, or the queue would never move.
  const bool has_crowd = std::ranges::any_of(
      contenders, [](const Contender& one) { return one.stint.crowd_battles > 0; });
  std::map<std::string_view, WorkerUse> by_worker;
  for (const Contender& contender : contenders) {
    if (contender.worker.empty()) continue;
    WorkerUse& worker = by_worker[contender.worker];
    worker.name = contender.worker;
    worker.bytes = std::max(worker.bytes, contender.worker_bytes);
    if (std::ranges::count(leaving, contender.id, &Retirement::id) > 0) continue;
    worker.contenders.push_back(&contender);
    worker.best_rating = std::max(worker.best_rating, contender.rating);
    const Stint& stint = contender.stint;
    const bool needs_more_battles =
        contender.gets_battles &&
        (has_crowd ? stint.crowd_battles : stint.battles()) < policy.least_battles;
    if (contender.is_exempt || needs_more_battles) worker.can_be_freed = false;
  }
  std::vector<WorkerUse> workers;
  for (auto& [name, worker] : by_worker) {
    if (worker.can_be_freed) workers.push_back(std::move(worker));
  }
  std::ranges::stable_sort(workers, {}, [](const WorkerUse& worker) {
    return std::pair(!worker.contenders.empty(), worker.best_rating);
  });
  return workers;
}

std::vector<Retirement> free_memory(const std::vector<WorkerUse>& workers,
                                    std::uint64_t bytes_to_free, const SharedBytes& shared) {
  std::set<std::string> chosen;
  const auto freed_bytes = [&] {
    std::uint64_t bytes = 0;
    for (const WorkerUse& worker : workers)
      bytes += chosen.contains(worker.name) ? worker.bytes : 0;
    for (const auto& [users, size] : shared)
      bytes += std::ranges::includes(chosen, users) ? size : 0;
    return bytes;
  };
  for (const WorkerUse& worker : workers) {
    if (freed_bytes() < bytes_to_free) chosen.insert(worker.name);
  }
  if (freed_bytes() < bytes_to_free) return {};
  for (const WorkerUse& worker : std::views::reverse(workers)) {
    if (chosen.erase(worker.name) > 0 && freed_bytes() < bytes_to_free) chosen.insert(worker.name);
  }

  std::vector<Retirement> retirements;
  for (const WorkerUse& worker : workers) {
    if (!chosen.contains(worker.name)) continue;
    std::uint64_t held = worker.bytes;
    for (const auto& [users, size] : shared)
      held += users.contains(worker.name) && std::ranges::includes(chosen, users) ? size : 0;
    for (const Contender* contender : worker.contenders) {
      retirements.push_back(
          {contender->id, Cause::kRoomNeeded,
           concat("room needed: ", human_bytes(bytes_to_free),
                  " must be freed, and its worker holds ", human_bytes(held), "; ",
                  record_of(*contender),
                  contender->rating ? ", and is rated " + fixed(*contender->rating, 0) : "")});
    }
  }
  return retirements;
}

}  // namespace

// Against a model that scores 50% or more, no bet gains on average, so their sum is a
// supermartingale and Ville's inequality bounds its peak. A tie returns the stake.
double evidence_of_worse(const rating::Results& results) {
  // Most is staked on scores of 42% to 46%. A far worse model is soon caught by any bet. The
  // smallest bet catches one near 50% in the end, and until then is a margin of safety on alpha.
  static const std::array<Bet, 5> kBets{
      {{0.01, 0.3}, {0.04, 0.04}, {0.08, 0.3}, {0.15, 0.3}, {0.5, 0.06}}};
  constexpr double kLargestExponent = 700;
  double wealth = 0;
  for (const Bet& bet : kBets) {
    const double exponent = results.losses * bet.log_on_loss + results.wins * bet.log_on_win;
    wealth += bet.stake * std::exp(std::min(exponent, kLargestExponent));
  }
  return wealth;
}

std::optional<RetirementCause> cause_on_merit(const Stint& stint, const Policy& policy) {
  const rating::Results& evidence = stint.evidence;
  if (evidence.losses > evidence.wins && evidence_of_worse(evidence) * policy.alpha >= 1) {
    return Cause::kProvedWorse;
  }
  if (policy.battle_budget > 0 && stint.crowd_battles >= policy.battle_budget) {
    return Cause::kBudgetSpent;
  }
  return std::nullopt;
}

std::vector<Retirement> choose_retirements(std::span<const Contender> contenders,
                                           const Policy& policy, std::uint64_t bytes_to_free,
                                           const SharedBytes& shared) {
  std::vector<Retirement> retirements;
  for (const Contender& contender : contenders) {
    if (contender.is_exempt || contender.is_challenger) continue;
    const std::optional<Cause> cause = cause_on_merit(contender.stint, policy);
    if (!cause || is_among_the_best(contender, contenders, policy)) continue;
    // Only its rating is against it, and a few people may have made that.
    if (cause == Cause::kBudgetSpent && !contender.has_crowd) continue;
    retirements.push_back({contender.id, *cause, reason_on_merit(contender, *cause, policy)});
  }
  if (bytes_to_free == 0) return retirements;
  for (Retirement& retirement :
       free_memory(freeable_workers(contenders, policy, retirements), bytes_to_free, shared)) {
    retirements.push_back(std::move(retirement));
  }
  return retirements;
}

}  // namespace corral::rules
