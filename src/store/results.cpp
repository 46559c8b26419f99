#include "store/results.h"

#include "base/text.h"
#include "store/sql.h"
#include "store/tags.h"
#include "store/votes.h"

namespace corral::store {
namespace {

// Its values are appended to `values`.
std::string results_on_side(const std::string& own, const std::string& other, const std::string& id,
                            const ResultFilter& filter, std::vector<Value>& values) {
  const std::string outcome = concat("CASE winner WHEN '", own, "' THEN 'won' WHEN '", other,
                                     "' THEN 'lost'", " ELSE 'tied' END");
  std::string statement = concat(
      "SELECT sequence, created_ms, battle_id, model_", other, ", '", own, "', ", outcome,
      ", tags, character_tag FROM votes WHERE model_", own, " = ? AND sequence < ? AND ", kIsRated);
  values.insert(values.end(), {id, filter.before_sequence});
  if (filter.outcome) statement += concat(" AND ", outcome, " = '", name_of(*filter.outcome), "'");
  if (!filter.opponent.empty()) {
    statement += concat(" AND model_", other, " = ?");
    values.emplace_back(filter.opponent);
  }
  return statement + tag_conditions(filter.tags, values);
}

}  // namespace

std::vector<BattleResult> results_of(Sql& sql, const std::string& id, const ResultFilter& filter) {
  // Each side has an index in this order, so only the rows returned are read.
  std::vector<Value> values;
  std::string statement = results_on_side("a", "b", id, filter, values) + " UNION ALL ";
  statement += results_on_side("b", "a", id, filter, values) + " ORDER BY 1 DESC LIMIT ?";
  values.emplace_back(filter.limit);
  std::vector<BattleResult> results;
  for (const Row& row : sql.query(statement, values)) {
    results.push_back({row.integer(0), row.integer(1), row.text(2), row.text(3), row.text(4) == "a",
                       named<Outcome>(row.text(5)).value(), tags_from(row.text(6), row.text(7))});
  }
  return results;
}

}  // namespace corral::store
