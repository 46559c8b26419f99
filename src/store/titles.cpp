#include "store/titles.h"

#include "base/clock.h"
#include "store/sql.h"

namespace corral::store {

Titles read_titles(Sql& sql) {
  Titles titles;
  for (const Row& row :
       sql.query("SELECT submission_id, kind FROM titles ORDER BY sequence DESC LIMIT 3")) {
    const TitleKind kind = named<TitleKind>(row.text(1)).value();
    if (kind == TitleKind::kStandIn) {
      titles.stand_in = row.text(0);
    } else if (titles.holder.empty()) {
      titles.holder = row.text(0);
      titles.is_by_verdict = kind == TitleKind::kByVerdict;
    } else if (titles.former.empty()) {
      titles.former = row.text(0);
    }
  }
  return titles;
}

// Only the last row can be a stand-in.
void push_title(Sql& sql, const std::string& id, TitleKind kind) {
  sql.query("DELETE FROM titles WHERE kind = ?", {name_of(TitleKind::kStandIn)});
  sql.query("INSERT INTO titles (submission_id, kind, created_ms) VALUES (?, ?, ?)",
            {id, name_of(kind), now_ms()});
}

void pop_title(Sql& sql) {
  sql.query(
      "DELETE FROM titles WHERE sequence >= (SELECT MAX(sequence) FROM titles WHERE kind <> ?)",
      {name_of(TitleKind::kStandIn)});
}

bool add_verdict(Sql& sql, const std::string& better, const std::string& worse) {
  sql.query("DELETE FROM verdicts WHERE better_id = ? AND worse_id = ?", {worse, better});
  const char* statement = "INSERT INTO verdicts VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING 1";
  return !sql.query(statement, {better, worse}).empty();
}

bool has_verdict(Sql& sql, const std::string& better, const std::string& worse) {
  const char* statement = "SELECT 1 FROM verdicts WHERE better_id = ? AND worse_id = ?";
  return !sql.query(statement, {better, worse}).empty();
}

}  // namespace corral::store
