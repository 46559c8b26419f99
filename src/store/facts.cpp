#include "store/facts.h"

#include "store/sql.h"

namespace corral::store {

std::string settle_fact(Sql& sql, const std::string& name, const std::string& value) {
  sql.query("INSERT INTO facts VALUES (?, ?) ON CONFLICT DO NOTHING", {name, value});
  return find_fact(sql, name).value();
}

std::optional<std::string> find_fact(Sql& sql, const std::string& name) {
  const std::vector<Row> rows = sql.query("SELECT value FROM facts WHERE name = ?", {name});
  return rows.empty() ? std::nullopt : std::optional(rows[0].text(0));
}

void set_fact(Sql& sql, const std::string& name, const std::string& value) {
  sql.query(
      "INSERT INTO facts VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value",
      {name, value});
}

}  // namespace corral::store
