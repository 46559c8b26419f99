// Brings another arena's votes in, all of them or none, and takes them out again.
#pragma once

#include "arena/imports/import_plan.h"
#include "arena/leaderboard/leaderboard.h"

namespace corral::arena {

class Importer {
 public:
  Importer(const net::Executor& executor, store::Database& database, Leaderboard& leaderboard)
      : database_(database), leaderboard_(leaderboard), locks_(executor) {}

  // Returns the report, once the standings show the votes. Its import_id is null if nothing
  // changed.
  net::Task<Json> import(VoteHistory history, ImportOptions options, Principal admin);

  // Deletes the import's votes, and the rows of imported models that no other import has votes on.
  // Throws kNotFound.
  net::Task<> undo(std::int64_t id);

 private:
  net::Task<> store_votes(const ImportPlan& plan, const VoteHistory& history);
  net::Task<> delete_dropped_votes();

  store::Database& database_;
  Leaderboard& leaderboard_;
  net::Locks locks_;
};

// The reports of the finished imports, newest first.
Json import_reports(store::Sql& sql);

}  // namespace corral::arena
