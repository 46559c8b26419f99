// Who stops battling, and why. docs/matchmaking.md gives the method.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "arena/rules/stint.h"
#include "domain/status.h"

namespace corral::rules {

// What a stake of 1 has grown to by betting against the model. If it truly scores 50% or more, the
// chance that this ever reaches 1 / alpha is at most alpha, however often it is looked at. It is at
// most 1 unless the losses outnumber the wins, and always finite.
double evidence_of_worse(const rating::Results& results);

struct Policy {
  double alpha = 0.05;                // the chance of ever retiring an even model as worse
  std::int64_t battle_budget = 5000;  // 0: none
  int keep_best = 3;                  // this many of the best eligible retire only to free memory
  std::int64_t least_battles = 100;   // before a model can be retired to free memory
};

struct Contender {
  std::string id;
  Stint stint;
  std::optional<double> rating;
  bool has_crowd = true;  // as in rating::ModelRating
  bool is_eligible = true;
  bool is_exempt = false;  // protected, or the champion
  bool is_challenger =
      false;           // better than the champion, or in a replay: it retires only for memory
  std::string worker;  // empty if it takes no memory; contenders may share one
  std::uint64_t worker_bytes = 0;
  bool gets_battles = true;  // if not, it need not reach `least_battles` to be retired for memory
};

// Bytes that are freed only with all of some contenders' workers, such as their adapters' base.
using SharedBytes = std::map<std::set<std::string>, std::uint64_t>;

struct Retirement {
  std::string id;
  RetirementCause cause = RetirementCause::kProvedWorse;
  // A lower-case clause with the numbers. It starts "proved worse", "battle budget spent" or
  // "room needed".
  std::string reason;
};

// Whether these votes would retire a model that is not spared, and for what.
std::optional<RetirementCause> cause_on_merit(const Stint& stint, const Policy& policy);

// Each contender at most once, and never an exempt one. A worker that the first two causes empty
// counts towards `bytes_to_free`. For the rest, a worker is freed only if each contender left on it
// has fought `least_battles` battles, the worst-rated worker first, and only if that frees enough.
// One without which there is enough all the same stays.
std::vector<Retirement> choose_retirements(std::span<const Contender> contenders,
                                           const Policy& policy, std::uint64_t bytes_to_free,
                                           const SharedBytes& shared = {});

}  // namespace corral::rules
