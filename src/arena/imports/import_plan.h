// What importing a history would add, and the report that says so.
#pragma once

#include <optional>

#include "arena/imports/matching.h"
#include "arena/imports/overlap.h"

namespace corral::arena {

struct ImportOptions {
  bool is_dry_run = false;
  Matches matches;
  std::optional<Repeats> repeats;
};

struct ImportPlan {
  struct Model {
    Match match;
    std::int64_t votes = 0;   // that would be added
    std::int64_t number = 0;  // by which those votes name it; two names for one submission share it
  };

  store::Import import;       // its model_ids are empty where a row must be made
  std::vector<Model> models;  // as in the history
  std::int64_t votes_added = 0;
  std::int64_t votes_already_here = 0;
  std::int64_t votes_against_itself = 0;  // between two names for one submission
  std::int64_t verdicts = 0;
  bool has_new_verdicts = false;

  [[nodiscard]] bool changes_nothing() const { return votes_added == 0 && !has_new_verdicts; }
};

// Leaves in the history only the votes to add. `id` is the import's. It may read every vote.
ImportPlan plan_import(store::Sql& sql, std::int64_t id, VoteHistory& history,
                       const ImportOptions& options);

// As docs/openapi.json has it.
Json import_report(const ImportPlan& plan, const VoteHistory& history);

}  // namespace corral::arena
