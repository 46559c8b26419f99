#include "store/copy.h"

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "store/connect.h"

namespace corral::store {
namespace {

constexpr std::int64_t kRowsAtOnce = 500;

// In the order of their making, which puts each after those that it refers to.
std::vector<std::string> tables_to_copy(Sql& sqlite) {
  std::vector<std::string> tables;
  for (const Row& row :
       sqlite.query("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN"
                    " ('migrations', 'leases') AND name NOT LIKE 'sqlite%' ORDER BY rowid")) {
    tables.push_back(row.text(0));
  }
  return tables;
}

void copy_rows_to_postgres(Sql& from, Sql& to, const std::string& table) {
  for (std::int64_t after = 0;;) {
    const std::vector<Row> rows =
        from.query("SELECT rowid, * FROM " + table + " WHERE rowid > ? ORDER BY rowid LIMIT ?",
                   {after, kRowsAtOnce});
    if (rows.empty()) return;
    after = rows.back().integer(0);
    std::vector<std::string> tuples;
    std::vector<Value> values;
    for (const Row& row : rows) {
      // NULL is spelt out, since a missing value has no type to send.
      std::vector<std::string> marks;
      for (auto value = row.values.begin() + 1; value != row.values.end(); ++value) {
        const bool is_null = std::holds_alternative<std::monostate>(*value);
        marks.emplace_back(is_null ? "NULL" : "?");
        if (!is_null) values.push_back(*value);
      }
      tuples.push_back("(" + join(marks, ", ") + ")");
    }
    to.query("INSERT INTO " + table + " VALUES " + join(tuples, ", "), values);
  }
}

void copy_rows_to_sqlite(Sql& from, Sql& to, const std::string& table) {
  from.query(concat("DECLARE all_", table, " NO SCROLL CURSOR FOR SELECT * FROM ", table));
  while (true) {
    const std::vector<Row> rows = from.query(concat("FETCH ", kRowsAtOnce, " FROM all_", table));
    if (rows.empty()) return;
    const std::vector<std::string> marks(rows[0].values.size(), "?");
    const std::string insert = "INSERT INTO " + table + " VALUES (" + join(marks, ", ") + ")";
    for (const Row& row : rows) to.query(insert, row.values);
  }
}

void copy_to_sqlite(Sql& from, const fs::path& file, Migrations known) {
  const std::unique_ptr<Sql> to = open_sqlite(file);
  from.begin(false);
  migrate(*to, known.first(format_of(from, known)));
  to->begin(true);
  for (const std::string& table : tables_to_copy(*to)) copy_rows_to_sqlite(from, *to, table);
  to->query("COMMIT");
  from.query("COMMIT");
}

void continue_numbering(Sql& sql) {
  for (const Row& row :
       sql.query("SELECT table_name::TEXT, column_name::TEXT FROM information_schema.columns"
                 " WHERE is_identity = 'YES' AND table_schema = current_schema()")) {
    sql.query(concat("SELECT setval(pg_get_serial_sequence(?, ?), MAX(", row.text(1), ")) FROM ",
                     row.text(0)),
              row.values);
  }
}

}  // namespace

std::int64_t row_count(Sql& sql, const std::string& table) {
  return sql.query("SELECT COUNT(*) FROM " + table)[0].integer(0);
}

std::map<std::string, std::int64_t> copy_to_postgres(const std::filesystem::path& sqlite_file,
                                                     const std::string& url) {
  if (!std::filesystem::exists(sqlite_file))
    throw invalid("There is no " + sqlite_file.string() + ".");
  const std::unique_ptr<Sql> from = read_sqlite(sqlite_file);
  const std::unique_ptr<Sql> to = connect_postgres({url});
  // A server migrates the copy when it starts.
  migrate(*to, all_migrations().first(format_of(*from)));
  from->begin(false);
  to->begin(true);
  std::map<std::string, std::int64_t> counts;
  for (const std::string& table : tables_to_copy(*from)) {
    if (row_count(*to, table) > 0) {
      throw invalid("The PostgreSQL database already holds an arena; give an empty one.");
    }
    copy_rows_to_postgres(*from, *to, table);
    counts[table] = row_count(*to, table);
    if (counts[table] != row_count(*from, table))
      throw internal("The copy of " + table + " lacks rows.");
  }
  continue_numbering(*to);
  to->query("COMMIT");
  return counts;
}

void back_up(Sql& sql, const fs::path& file, Migrations known) {
  if (format_of(sql, known) == 0) throw invalid("The database holds no arena.");
  const fs::path part = file.string() + ".part";
  fs::remove(part.string() + "-journal");
  try {
    {
      const File made(part, File::Mode::kCreate, fs::perms::owner_read | fs::perms::owner_write);
    }
    if (sql.is_sqlite()) {
      sql.query("VACUUM INTO ?", {part.string()});
    } else {
      copy_to_sqlite(sql, part, known);
    }
    File(part, File::Mode::kRead).sync();
  } catch (...) {
    fs::remove(part);
    throw;
  }
  rename_durably(part, file);
}

void back_up_if_old(Sql& sql, const fs::path& folder, Migrations known) {
  const std::size_t format = format_of(sql, known);
  if (format == 0 || format == known.size()) return;
  const fs::path file = folder / concat("format-", format, ".db");
  log_info("Backing the database up to " + file.string() + " before its format changes.");
  fs::create_directories(folder);
  back_up(sql, file, known);
}

}  // namespace corral::store
