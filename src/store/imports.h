// Votes that were cast elsewhere. They are kept apart from the arena's own log, and count only once
// their import is finished, when they take the next numbers of that log all at once.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "store/votes.h"

namespace corral::store {

// The start of an imported vote's battle id. Its fingerprint, a dash and its number follow.
inline constexpr std::string_view kImportedBattle = "imported-";

struct Import {
  std::int64_t id = 0;
  std::int64_t created_ms = 0;
  std::string imported_by;
  bool is_undone = false;
  std::int64_t digest = 0;             // of its file's votes
  std::int64_t series = 0;             // as arena/imports/overlap.h has it
  std::vector<std::string> model_ids;  // by the numbers that its votes use
  std::string report;                  // JSON
  std::int64_t after_vote = 0;         // the log's last number before its own
  std::int64_t rows = 0;
};

struct ImportedVote {
  std::int64_t fingerprint = 0;
  std::string voter;  // a pseudonym; empty if unknown
  std::int64_t model_a = 0;
  std::int64_t model_b = 0;
  Winner winner = Winner::kTie;
  std::int64_t count = 1;
  std::int64_t created_ms = 0;
  int style_length = 0;
  int style_markdown = 0;
  Tags tags;
};

// Returns its id. Only one runs at a time, among all servers, so any other is abandoned.
std::int64_t begin_import(Sql& sql, const std::string& imported_by);
// These two throw kConflict if it has been abandoned. `rows` is how many it has so far.
void add_imported_votes(Sql& sql, std::int64_t id, std::int64_t rows,
                        std::span<const ImportedVote> votes);
void finish_import(Sql& sql, const Import& import);
void abandon_import(Sql& sql, std::int64_t id);
// Throws kNotFound unless it is finished. It abandons one that is running, which may rely on it.
void undo_import(Sql& sql, std::int64_t id);
// Deletes some of the votes of abandoned and undone imports. False if there were none.
bool delete_dropped_votes(Sql& sql);

// Oldest first. The second has those that were undone too.
std::vector<Import> standing_imports(Sql& sql);
std::vector<Import> finished_imports(Sql& sql);

void for_each_fingerprint(
    Sql& sql, const Import& import,
    const std::function<void(std::int64_t fingerprint, std::int64_t count)>& take);

// As those of votes.h do for the arena's own votes.
std::vector<Vote> imported_votes_after(Sql& sql, std::int64_t sequence, std::int64_t limit,
                                       const Tags& filter);
void for_each_imported_vote(Sql& sql, std::int64_t sequence, const VoteScope& scope,
                            const std::function<void(const RatedVote&)>& take);
void for_each_imported_tagged_vote(Sql& sql, const std::string& model_a, const std::string& model_b,
                                   const Tags& filter, const TakeTaggedVote& take);

// These two may read every imported vote. A vote holds no text but its tags.
bool has_imported_votes(Sql& sql, const std::string& voter);
void erase_imported_tags_of(Sql& sql, const std::string& voter);

// A table of the `voter`, `repeats`, `tags` and `character_tag` of the imported votes that count.
inline const std::string kStandingImportedVotes =
    "imported_votes WHERE import_id IN (SELECT id FROM imports WHERE state = 'done')";

}  // namespace corral::store
