// Which submission each name in a file stands for. Nothing here touches the database.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "domain/submission.h"

namespace corral::arena {

// Submissions' ids by the file's names. An empty id asks for a row of the name's own.
using Matches = std::map<std::string, std::string>;

enum class MatchKind { kChosen, kEarlier, kId, kName, kNew };

struct Match {
  MatchKind kind = MatchKind::kNew;
  std::string submission_id;            // empty if it needs a new row
  std::vector<std::string> candidates;  // the submissions that share its name, if there are several
};

// One for each name. The first of these decides: what was `chosen`, what an `earlier` import did, a
// submission's id, and the model_name or model_repo of exactly one submission. Throws an Error for
// a choice that names what is not there.
std::vector<Match> match_models(const std::vector<std::string>& names,
                                std::span<const Submission> submissions, const Matches& chosen,
                                const Matches& earlier);

}  // namespace corral::arena

template <>
struct corral::Names<corral::arena::MatchKind> {
  static constexpr std::array kAll{"chosen", "earlier", "id", "name", "new"};
};
