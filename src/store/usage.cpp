#include "store/usage.h"

#include "store/sql.h"

namespace corral::store {

void add_live_usage(Sql& sql, const std::string& id, const LiveUsage& more) {
  LiveUsage sum = read_live_usage(sql, id);
  sum += more;
  sql.query(
      "INSERT INTO reply_counts VALUES (?, 0, 0, 0, 0, ?)"
      " ON CONFLICT (submission_id) DO UPDATE SET live_usage = excluded.live_usage",
      {id, dump_json(sum)});
}

LiveUsage read_live_usage(Sql& sql, const std::string& id) {
  const auto rows = sql.query("SELECT live_usage FROM reply_counts WHERE submission_id = ?", {id});
  if (rows.empty() || rows[0].text(0).empty()) return {};
  return parse_json(rows[0].text(0), "A stored value").get<LiveUsage>();
}

}  // namespace corral::store
