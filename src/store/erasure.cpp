#include "store/erasure.h"

#include <algorithm>

#include "store/connect.h"
#include "store/facts.h"
#include "store/transcripts.h"

namespace corral::store {
namespace {

// `ids` ends a SELECT from the table feedback.
std::int64_t delete_feedback_texts(Sql& sql, const std::string& ids,
                                   const std::vector<Value>& values) {
  return std::ssize(
      sql.query("DELETE FROM feedback_texts WHERE feedback_id IN"
                " (SELECT id FROM feedback " +
                    ids + ") RETURNING 1",
                values));
}

// The newest go first, so that none is rewritten only to be deleted next.
std::int64_t delete_transcripts_by(Sql& sql, const std::string& column, const std::string& person,
                                   std::int64_t limit) {
  const std::string selection =
      "SELECT id FROM battles JOIN battle_texts ON battle_id = id WHERE " + column +
      " = ? ORDER BY created_ms DESC, id LIMIT ?";
  return delete_transcripts(sql, selection, {person, limit}).transcripts;
}

// The later turns of its chat go with it if they are due too, for the same reason.
Deletion delete_chat_before(Sql& sql, const std::string& battle_id, std::int64_t cutoff_ms) {
  return delete_transcripts(
      sql,
      "SELECT battle_id FROM battle_texts WHERE battle_id = ? UNION ALL"
      " SELECT battle_id FROM selected JOIN battle_texts ON base = selected.id WHERE base <> ''"
      " AND (SELECT created_ms FROM battles WHERE battles.id = battle_id) < ?",
      {battle_id, cutoff_ms});
}

// One batch of those from after `done_ms` and before `cutoff_ms`.
struct DueBatch {
  Expiry expiry;
  std::int64_t done_ms = 0;  // all up to this time are now erased
};

DueBatch erase_due_feedback(Sql& sql, std::int64_t done_ms, std::int64_t cutoff_ms,
                            std::int64_t limit) {
  const std::vector<Row> due = sql.query(
      "SELECT created_ms FROM feedback WHERE created_ms > ? AND created_ms < ?"
      " ORDER BY created_ms LIMIT ?",
      {done_ms, cutoff_ms, limit});
  if (due.empty()) return {{}, done_ms};
  const std::int64_t to_ms = due.back().integer(0);
  return {{delete_feedback_texts(sql, "WHERE created_ms > ? AND created_ms <= ?", {done_ms, to_ms}),
           std::ssize(due) == limit},
          to_ms};
}

DueBatch erase_due_transcripts(Sql& sql, std::int64_t done_ms, std::int64_t cutoff_ms,
                               std::int64_t limit) {
  const std::vector<Row> due = sql.query(
      "SELECT created_ms, id, (SELECT COUNT(*) FROM battle_texts WHERE base = id AND base <> '')"
      " FROM battles WHERE created_ms > ? AND created_ms < ? ORDER BY created_ms LIMIT ?",
      {done_ms, cutoff_ms, limit});
  if (due.empty()) return {{}, done_ms};
  Deletion deletion;
  std::int64_t to_ms = done_ms;
  for (const Row& row : due) {
    if (deletion.fills_batch(limit)) break;
    to_ms = row.integer(0);
    if (row.integer(2) > 0) deletion += delete_chat_before(sql, row.text(1), cutoff_ms);
  }
  deletion += delete_transcripts(
      sql, "SELECT id FROM battles WHERE created_ms > ? AND created_ms <= ?", {done_ms, to_ms});
  return {{deletion.transcripts, std::ssize(due) == limit || to_ms < due.back().integer(0)}, to_ms};
}

}  // namespace

std::int64_t erase_texts_of(Sql& sql, Texts texts, const std::string& person, std::int64_t limit) {
  if (texts == Texts::kOfFeedback) {
    return delete_feedback_texts(
        sql, "JOIN feedback_texts ON feedback_id = id WHERE voter = ? LIMIT ?", {person, limit});
  }
  const std::int64_t as_voter = delete_transcripts_by(sql, "voter", person, limit);
  return as_voter + delete_transcripts_by(sql, "opener", person, limit - as_voter);
}

Expiry erase_texts_before(Sql& sql, Texts texts, std::int64_t cutoff_ms, std::int64_t limit) {
  const bool of_battles = texts == Texts::kOfBattles;
  // The battles and thumbs stay, so without this mark every round would read them all again.
  const std::string mark = of_battles ? "battle_texts_erased_to_ms" : "feedback_texts_erased_to_ms";
  const std::int64_t done_ms = std::stoll(settle_fact(sql, mark, "0"));
  const DueBatch batch =
      (of_battles ? erase_due_transcripts : erase_due_feedback)(sql, done_ms, cutoff_ms, limit);
  // A clock that has been set back takes the mark with it.
  if (const std::int64_t to_ms = std::min(batch.done_ms, cutoff_ms); to_ms != done_ms) {
    set_fact(sql, mark, std::to_string(to_ms));
  }
  return batch.expiry;
}

bool purge_deleted_text(const std::filesystem::path& sqlite_file) {
  const std::unique_ptr<Sql> sql = open_sqlite(sqlite_file);
  sql->run_script("PRAGMA busy_timeout = 200");
  // A passive checkpoint holds up no one. If it can never finish, a long read is in the way, and
  // the other kind would stop all writes for nothing.
  for (int tries = 0; tries < 3; ++tries) {
    const Row passive = sql->query("PRAGMA wal_checkpoint(PASSIVE)").at(0);
    if (passive.integer(0) != 0 || passive.integer(1) != passive.integer(2)) continue;
    return sql->query("PRAGMA wal_checkpoint(TRUNCATE)").at(0).integer(0) == 0;
  }
  return false;
}

}  // namespace corral::store
