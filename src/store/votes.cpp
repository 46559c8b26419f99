#include "store/votes.h"

#include <algorithm>

#include "base/clock.h"
#include "base/error.h"
#include "store/imports.h"
#include "store/sql.h"
#include "store/tags.h"

namespace corral::store {
namespace {

const std::string kLastSequence =
    "(SELECT COALESCE(MAX(last), 0) FROM (SELECT MAX(sequence) AS last FROM votes"
    " UNION ALL SELECT MAX(last_vote) FROM imports) AS ends)";

std::vector<Vote> select_votes(Sql& sql, const std::string& clause,
                               const std::vector<Value>& values) {
  const std::string statement =
      "SELECT sequence, battle_id, voter, model_a, model_b, winner, created_ms, " + kIsRated +
      ", style_length, style_markdown, competition_id, tags, character_tag FROM votes " + clause;
  std::vector<Vote> votes;
  for (const Row& row : sql.query(statement, values)) {
    votes.push_back({row.integer(0), row.text(1), row.text(2), row.text(3), row.text(4),
                     named<Winner>(row.text(5)).value(), row.integer(6), row.integer(7) != 0,
                     static_cast<int>(row.integer(8)), static_cast<int>(row.integer(9)),
                     row.text(10), tags_from(row.text(11), row.text(12))});
  }
  return votes;
}

// `conditions` are " AND ..." with these values. `take` gets the row too, which ends in `columns`.
void scan_rated_votes(Sql& sql, std::int64_t sequence, const std::string& columns,
                      const std::string& conditions, std::vector<Value> values,
                      const std::function<void(const RatedVote&, const Row&)>& take) {
  constexpr std::int64_t kVotesAtOnce = 1000;
  const std::string statement =
      "SELECT sequence, voter, model_a, model_b, winner, style_length, style_markdown" + columns +
      " FROM votes WHERE sequence > ? AND " + kIsRated + conditions + " ORDER BY sequence LIMIT ?";
  values.insert(values.begin(), sequence);
  values.emplace_back(kVotesAtOnce);
  for (bool has_more = true; has_more;) {
    const std::vector<Row> rows = sql.query(statement, values);
    for (const Row& row : rows) {
      values.front() = row.integer(0);
      take({row.integer(0), row.text(1), row.text(2), row.text(3),
            named<Winner>(row.text(4)).value(), static_cast<int>(row.integer(5)),
            static_cast<int>(row.integer(6))},
           row);
    }
    has_more = std::ssize(rows) == kVotesAtOnce;
  }
}

}  // namespace

std::optional<Winner> record_vote(Sql& sql, const Battle& battle, Winner winner) {
  const std::vector<Row> earlier =
      sql.query("SELECT winner FROM votes WHERE battle_id = ?", {battle.id});
  if (!earlier.empty()) {
    const Winner standing = named<Winner>(earlier[0].text(0)).value();
    return standing;
  }
  const TagColumns tagged = tag_columns(battle.tags);
  // PostgreSQL's own numbering would leave a gap after each rollback or crash.
  sql.query(
      "INSERT INTO votes (sequence, battle_id, voter, model_a, model_b, winner, created_ms,"
      " is_blind, style_length, style_markdown, competition_id, tags, character_tag)"
      " VALUES (" +
          kLastSequence +
          " + 1,"
          " ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {battle.id, battle.voter, battle.model_a, battle.model_b, name_of(winner), now_ms(),
       std::int64_t{battle.is_blind}, battle.style_length, battle.style_markdown,
       battle.competition_id, tagged.tags, tagged.character_tag});
  return std::nullopt;
}

std::vector<Vote> votes_after(Sql& sql, std::int64_t sequence, std::int64_t limit,
                              const Tags& filter) {
  std::vector<Value> values{sequence};
  const std::string conditions = tag_conditions(filter, values);
  values.emplace_back(limit);
  return select_votes(sql, "WHERE sequence > ?" + conditions + " ORDER BY sequence LIMIT ?",
                      values);
}

std::vector<Vote> all_votes_after(Sql& sql, std::int64_t sequence, std::int64_t limit,
                                  const Tags& filter) {
  std::vector<Vote> votes;
  std::ranges::merge(votes_after(sql, sequence, limit, filter),
                     imported_votes_after(sql, sequence, limit, filter), std::back_inserter(votes),
                     {}, &Vote::sequence, &Vote::sequence);
  if (std::ssize(votes) > limit) votes.resize(limit);
  return votes;
}

bool has_votes(Sql& sql, const std::string& id) {
  return !sql.query("SELECT 1 FROM votes WHERE model_a = ? OR model_b = ? LIMIT 1", {id, id})
              .empty();
}

std::int64_t last_vote_sequence(Sql& sql) {
  return sql.query("SELECT " + kLastSequence)[0].integer(0);
}

std::optional<Vote> first_rated_vote(Sql& sql) {
  const std::vector<Vote> votes =
      select_votes(sql, "WHERE " + kIsRated + " ORDER BY sequence LIMIT 1", {});
  if (votes.empty()) return std::nullopt;
  return votes.front();
}

void for_each_rated_vote(Sql& sql, std::int64_t sequence, const VoteScope& scope,
                         const std::function<void(const RatedVote&)>& take) {
  std::vector<Value> values{scope.window.from_ms, scope.window.to_ms, scope.competition_id,
                            scope.competition_id};
  const std::string conditions =
      " AND created_ms >= ? AND created_ms < ? AND (? = '' OR competition_id = ?)" +
      tag_conditions(scope.tags, values);
  scan_rated_votes(sql, sequence, "", conditions, values,
                   [&](const RatedVote& vote, const Row& /*row*/) { take(vote); });
}

void for_each_tagged_vote(Sql& sql, const std::string& model_a, const std::string& model_b,
                          const Tags& filter, const TakeTaggedVote& take) {
  std::vector<Value> values{model_a, model_b};
  const std::string conditions =
      " AND model_a = ? AND model_b = ? AND (tags <> '' OR character_tag <> '')" +
      tag_conditions(filter, values);
  scan_rated_votes(
      sql, 0, ", tags, character_tag", conditions, values,
      [&](const RatedVote& vote, const Row& row) { take(vote, row.text(7), row.text(8)); });
  for_each_imported_tagged_vote(sql, model_a, model_b, filter, take);
}

std::map<std::string, std::int64_t> last_votes_of(Sql& sql, const std::string& voter) {
  std::map<std::string, std::int64_t> last;
  for (const Row& row : sql.query("SELECT model_a, model_b, MAX(sequence) FROM votes"
                                  " WHERE voter = ? GROUP BY 1, 2 ORDER BY 3",
                                  {voter})) {
    last[row.text(0)] = last[row.text(1)] = row.integer(2);
  }
  for (const Import& import : standing_imports(sql)) {
    for (const Row& row : sql.query("SELECT DISTINCT model_a, model_b FROM imported_votes"
                                    " WHERE import_id = ? AND voter = ?",
                                    {import.id, voter})) {
      for (const int side : {0, 1}) last.try_emplace(import.model_ids.at(row.integer(side)), 0);
    }
  }
  return last;
}

std::vector<VoterCount> busiest_voters(Sql& sql, std::int64_t limit) {
  std::vector<VoterCount> voters;
  for (const Row& row : sql.query(
           "SELECT voter, CAST(SUM(cast_votes) AS BIGINT), voter IN (SELECT voter FROM "
           "excluded_voters)"
           " FROM (SELECT voter, COUNT(*) AS cast_votes FROM votes GROUP BY voter UNION ALL SELECT "
           "voter, repeats FROM " +
               kStandingImportedVotes +
               " AND voter <> '') AS counted GROUP BY voter ORDER BY 3 DESC, 2 DESC, 1 LIMIT ?",
           {limit})) {
    voters.push_back({row.text(0), row.integer(1), row.integer(2) != 0});
  }
  return voters;
}

std::vector<std::string> exclusions(Sql& sql) {
  std::vector<std::string> voters;
  for (const Row& row : sql.query("SELECT voter FROM excluded_voters ORDER BY voter")) {
    voters.push_back(row.text(0));
  }
  for (const Row& row : sql.query("SELECT id FROM imports WHERE state = 'undone' ORDER BY id")) {
    voters.push_back("import-" + std::to_string(row.integer(0)));
  }
  return voters;
}

std::vector<std::string> new_exclusions(Sql& sql) {
  std::vector<std::string> voters;
  for (const Row& row : sql.query("SELECT voter FROM excluded_voters WHERE is_new <> 0")) {
    voters.push_back(row.text(0));
  }
  return voters;
}

void settle_exclusion(Sql& sql, const std::string& voter) {
  sql.query("UPDATE excluded_voters SET is_new = 0 WHERE voter = ?", {voter});
}

void set_excluded(Sql& sql, const std::string& voter, bool excluded) {
  if (sql.query("SELECT 1 FROM votes WHERE voter = ? LIMIT 1", {voter}).empty() &&
      sql.query("SELECT 1 FROM excluded_voters WHERE voter = ?", {voter}).empty() &&
      !has_imported_votes(sql, voter)) {
    throw not_found("No vote has the voter " + voter + "; `corral voters` lists their pseudonyms.");
  }
  if (excluded) {
    sql.query("INSERT INTO excluded_voters VALUES (?, ?, 1) ON CONFLICT DO NOTHING",
              {voter, now_ms()});
  } else {
    sql.query("DELETE FROM excluded_voters WHERE voter = ?", {voter});
  }
}

}  // namespace corral::store
