// Whether a submission may be promoted, and the evidence that is kept.
#pragma once

#include <string>

#include "base/json.h"
#include "domain/settings.h"
#include "store/promotions.h"

namespace corral::arena {

struct PromotionCase {
  std::string id;
  std::string champion;  // when the two were compared; empty if the title was vacant
  Json comparison;       // as `GET /compare` has it; null if there was no other champion
  std::string note;
  bool is_forced = false;
};

// For the transaction that promotes. Throws kConflict if the champion has changed or, unless it is
// forced, if votes prove the submission worse or it did harm in its last experiment.
store::PromotionGrounds grounds_for(store::Sql& sql, const Settings& settings,
                                    const PromotionCase& asked);

}  // namespace corral::arena
