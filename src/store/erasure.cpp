#include "store/erasure.h"

#include <algorithm>

#include "base/text.h"
#include "store/connect.h"
#include "store/facts.h"

namespace corral::store {
namespace {

struct TextTables {
  std::string owners;  // has id, voter and created_ms
  std::string texts;
  std::string owner_id;  // the column of `texts`
};

TextTables tables_of(Texts texts) {
  if (texts == Texts::kOfBattles) return {"battles", "battle_texts", "battle_id"};
  return {"feedback", "feedback_texts", "feedback_id"};
}

// `ids` ends a SELECT from the owners.
std::int64_t delete_texts(Sql& sql, const TextTables& tables, const std::string& ids,
                          const std::vector<Value>& values) {
  const std::string statement =
      concat("DELETE FROM ", tables.texts, " WHERE ", tables.owner_id, " IN (SELECT id FROM ",
             tables.owners, " ", ids, ") RETURNING 1");
  return std::ssize(sql.query(statement, values));
}

}  // namespace

std::int64_t erase_texts_of(Sql& sql, Texts texts, const std::string& voter, std::int64_t limit) {
  const TextTables tables = tables_of(texts);
  return delete_texts(
      sql, tables,
      concat("JOIN ", tables.texts, " ON ", tables.owner_id, " = id WHERE voter = ? LIMIT ?"),
      {voter, limit});
}

Expiry erase_texts_before(Sql& sql, Texts texts, std::int64_t cutoff_ms, std::int64_t limit) {
  const TextTables tables = tables_of(texts);
  // The owners stay, so without this mark every round would read them all again.
  const std::string mark = tables.texts + "_erased_to_ms";
  const std::int64_t done_ms = std::stoll(settle_fact(sql, mark, "0"));
  const std::vector<Row> due = sql.query("SELECT created_ms FROM " + tables.owners +
                                             " WHERE created_ms > ? AND created_ms < ?"
                                             " ORDER BY created_ms LIMIT ?",
                                         {done_ms, cutoff_ms, limit});
  // A clock that has been set back takes the mark with it.
  const std::int64_t to_ms = due.empty() ? std::min(done_ms, cutoff_ms) : due.back().integer(0);
  if (to_ms == done_ms) return {};
  sql.query("UPDATE facts SET value = ? WHERE name = ?", {std::to_string(to_ms), mark});
  return {delete_texts(sql, tables, "WHERE created_ms > ? AND created_ms <= ?", {done_ms, to_ms}),
          std::ssize(due) == limit};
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
