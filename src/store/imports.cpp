#include "store/imports.h"

#include <algorithm>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "store/sql.h"
#include "store/tags.h"
#include "store/votes.h"

namespace corral::store {
namespace {

// What `rated_vote_in` reads.
constexpr const char* kRatedColumns =
    "voter, model_a, model_b, winner, style_length, style_markdown, repeats";

void abandon_running_import(Sql& sql) {
  sql.query("UPDATE imports SET state = 'abandoned' WHERE state = 'running'");
}

void check_is_running(Sql& sql, std::int64_t id) {
  if (!sql.query("SELECT 1 FROM imports WHERE id = ? AND state = 'running'", {id}).empty()) return;
  throw conflict(
      "Another import was begun or undone meanwhile, so this one added nothing; run it again.");
}

std::vector<Import> select_imports(Sql& sql, const std::string& condition,
                                   const std::vector<Value>& values = {}) {
  std::vector<Import> imports;
  for (const Row& row :
       sql.query("SELECT id, created_ms, imported_by, state = 'undone', digest, series, model_ids,"
                 " report, after_vote, last_vote - after_vote FROM imports WHERE " +
                     condition + " ORDER BY id",
                 values)) {
    imports.push_back({row.integer(0), row.integer(1), row.text(2), row.integer(3) != 0,
                       row.integer(4), row.integer(5),
                       parse_json(row.text(6), "A stored value").get<std::vector<std::string>>(),
                       row.text(7), row.integer(8), row.integer(9)});
  }
  return imports;
}

// Those with a vote that follows the one numbered `sequence`.
std::vector<Import> imports_after(Sql& sql, std::int64_t sequence) {
  return select_imports(sql, "state = 'done' AND last_vote > ?", {sequence});
}

// Gives the rows whose numbers follow `sequence`, in order, until `take` returns false. A row is
// its position and then `columns`. `conditions` are " AND ..." with these values.
void scan_import(Sql& sql, const Import& import, std::int64_t sequence, const std::string& columns,
                 const std::string& conditions, std::vector<Value> values,
                 const std::function<bool(const Row&)>& take) {
  constexpr std::int64_t kPositionsAtOnce = 2000;
  const std::string statement =
      concat("SELECT position, ", columns,
             " FROM imported_votes WHERE import_id = ? AND position > ? AND position <= ?",
             conditions, " ORDER BY position");
  values.insert(values.begin(), 3, import.id);
  for (auto from = std::max<std::int64_t>(0, sequence - import.after_vote); from < import.rows;
       from += kPositionsAtOnce) {
    values[1] = from;
    values[2] = from + kPositionsAtOnce;
    for (const Row& row : sql.query(statement, values)) {
      if (!take(row)) return;
    }
  }
}

RatedVote rated_vote_in(const Import& import, const Row& row) {
  return {import.after_vote + row.integer(0),  row.text(1),
          import.model_ids.at(row.integer(2)), import.model_ids.at(row.integer(3)),
          named<Winner>(row.text(4)).value(),  static_cast<int>(row.integer(5)),
          static_cast<int>(row.integer(6)),    row.integer(7)};
}

}  // namespace

std::int64_t begin_import(Sql& sql, const std::string& imported_by) {
  abandon_running_import(sql);
  const char* statement =
      "INSERT INTO imports (id, created_ms, imported_by, state)"
      " SELECT COALESCE(MAX(id), 0) + 1, ?, ?, 'running' FROM imports RETURNING id";
  return sql.query(statement, {now_ms(), imported_by})[0].integer(0);
}

void add_imported_votes(Sql& sql, std::int64_t id, std::int64_t rows,
                        std::span<const ImportedVote> votes) {
  // Two sizes only, since each statement is compiled once and kept.
  constexpr std::size_t kRowsInStatement = 100;
  check_is_running(sql, id);
  while (!votes.empty()) {
    const std::size_t size = votes.size() >= kRowsInStatement ? kRowsInStatement : 1;
    std::vector<Value> values;
    for (const ImportedVote& vote : votes.first(size)) {
      const TagColumns tagged = tag_columns(vote.tags);
      values.insert(values.end(),
                    {id, ++rows, vote.fingerprint, vote.voter, vote.model_a, vote.model_b,
                     name_of(vote.winner), vote.count, vote.created_ms, vote.style_length,
                     vote.style_markdown, tagged.tags, tagged.character_tag});
    }
    sql.query(
        "INSERT INTO imported_votes VALUES " +
            join(std::vector<std::string>(size, "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"), ", "),
        values);
    votes = votes.subspan(size);
  }
}

void finish_import(Sql& sql, const Import& import) {
  check_is_running(sql, import.id);
  const std::int64_t after_vote = last_vote_sequence(sql);
  sql.query(
      "UPDATE imports SET state = 'done', digest = ?, series = ?, model_ids = ?, report = ?,"
      " after_vote = ?, last_vote = ? WHERE id = ?",
      {import.digest, import.series, dump_json(import.model_ids), import.report, after_vote,
       after_vote + import.rows, import.id});
}

void abandon_import(Sql& sql, std::int64_t id) {
  sql.query("UPDATE imports SET state = 'abandoned' WHERE id = ? AND state = 'running'", {id});
}

void undo_import(Sql& sql, std::int64_t id) {
  if (sql.query("UPDATE imports SET state = 'undone' WHERE id = ? AND state IN ('done', 'undone') "
                "RETURNING 1",
                {id})
          .empty()) {
    throw not_found(concat("There is no import ", id, "; `corral import list` shows them."));
  }
  abandon_running_import(sql);
}

bool delete_dropped_votes(Sql& sql) {
  constexpr std::int64_t kDeletedAtOnce = 5000;
  for (const Row& import :
       sql.query("SELECT id FROM imports WHERE state IN ('abandoned', 'undone')")) {
    const std::int64_t last =
        sql.query("SELECT MAX(position) FROM imported_votes WHERE import_id = ?", import.values)[0]
            .integer(0);
    if (last == 0) continue;
    sql.query("DELETE FROM imported_votes WHERE import_id = ? AND position > ?",
              {import.integer(0), last - kDeletedAtOnce});
    return true;
  }
  return false;
}

std::vector<Import> standing_imports(Sql& sql) { return select_imports(sql, "state = 'done'"); }

std::vector<Import> finished_imports(Sql& sql) {
  return select_imports(sql, "state IN ('done', 'undone')");
}

void for_each_fingerprint(Sql& sql, const Import& import,
                          const std::function<void(std::int64_t, std::int64_t)>& take) {
  scan_import(sql, import, 0, "fingerprint, repeats", "", {}, [&](const Row& row) {
    take(row.integer(1), row.integer(2));
    return true;
  });
}

std::vector<Vote> imported_votes_after(Sql& sql, std::int64_t sequence, std::int64_t limit,
                                       const Tags& filter) {
  std::vector<Value> values;
  const std::string conditions = tag_conditions(filter, values);
  const std::string columns =
      concat(kRatedColumns, ", fingerprint, created_ms, ", kVoterCounts, ", tags, character_tag");
  std::vector<Vote> votes;
  for (const Import& import : imports_after(sql, sequence)) {
    if (std::ssize(votes) == limit) break;
    scan_import(sql, import, sequence, columns, conditions, values, [&](const Row& row) {
      const RatedVote vote = rated_vote_in(import, row);
      votes.push_back({.sequence = vote.sequence,
                       .battle_id = concat(kImportedBattle, row.integer(8), "-", vote.sequence),
                       .voter = std::string(vote.voter),
                       .model_a = std::string(vote.model_a),
                       .model_b = std::string(vote.model_b),
                       .winner = vote.winner,
                       .created_ms = row.integer(9),
                       .is_rated = row.integer(10) != 0,
                       .style_length = vote.style_length,
                       .style_markdown = vote.style_markdown,
                       .tags = tags_from(row.text(11), row.text(12)),
                       .count = vote.count});
      return std::ssize(votes) < limit;
    });
  }
  return votes;
}

void for_each_imported_vote(Sql& sql, std::int64_t sequence, const VoteScope& scope,
                            const std::function<void(const RatedVote&)>& take) {
  if (!scope.competition_id.empty()) return;
  std::vector<Value> values{scope.window.from_ms, scope.window.to_ms};
  const std::string conditions = concat(" AND created_ms >= ? AND created_ms < ? AND ",
                                        kVoterCounts, tag_conditions(scope.tags, values));
  for (const Import& import : imports_after(sql, sequence)) {
    scan_import(sql, import, sequence, kRatedColumns, conditions, values, [&](const Row& row) {
      take(rated_vote_in(import, row));
      return true;
    });
  }
}

void for_each_imported_tagged_vote(Sql& sql, const std::string& model_a, const std::string& model_b,
                                   const Tags& filter, const TakeTaggedVote& take) {
  for (const Import& import : standing_imports(sql)) {
    const auto number_of = [&](const std::string& id) -> std::int64_t {
      return std::ranges::find(import.model_ids, id) - import.model_ids.begin();
    };
    if (std::max(number_of(model_a), number_of(model_b)) == std::ssize(import.model_ids)) continue;
    std::vector<Value> values{number_of(model_a), number_of(model_b)};
    const std::string conditions =
        concat(" AND model_a = ? AND model_b = ? AND (tags <> '' OR character_tag <> '') AND ",
               kVoterCounts, tag_conditions(filter, values));
    scan_import(sql, import, 0, concat(kRatedColumns, ", tags, character_tag"), conditions, values,
                [&](const Row& row) {
                  take(rated_vote_in(import, row), row.text(8), row.text(9));
                  return true;
                });
  }
}

bool has_imported_votes(Sql& sql, const std::string& voter) {
  return !voter.empty() &&
         !sql.query("SELECT 1 FROM imported_votes WHERE voter = ? LIMIT 1", {voter}).empty();
}

void erase_imported_tags_of(Sql& sql, const std::string& voter) {
  sql.query(
      "UPDATE imported_votes SET tags = '', character_tag = '' WHERE voter = ? AND (tags <> '' OR "
      "character_tag <> '')",
      {voter});
}

}  // namespace corral::store
