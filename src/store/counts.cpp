#include "store/counts.h"

#include "store/sql.h"

namespace corral::store {

std::map<Status, std::int64_t> count_submissions(Sql& sql) {
  std::map<Status, std::int64_t> counts;
  for (const Row& row : sql.query("SELECT status, COUNT(*) FROM submissions GROUP BY status")) {
    counts[named<Status>(row.text(0)).value()] = row.integer(1);
  }
  return counts;
}

std::int64_t count_live_submissions(Sql& sql, const std::string& owner) {
  return sql
      .query(
          "SELECT COUNT(*) FROM submissions"
          " WHERE status IN ('pending', 'deployed', 'protected', 'inactive') AND owner = ?",
          {owner})[0]
      .integer(0);
}

}  // namespace corral::store
