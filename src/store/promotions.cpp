#include "store/promotions.h"

#include "base/clock.h"
#include "store/sql.h"

namespace corral::store {
namespace {

std::vector<Promotion> newest_promotions(Sql& sql, const std::string& condition,
                                         const std::vector<Value>& values) {
  std::vector<Promotion> promotions;
  for (const Row& row :
       sql.query("SELECT submission_id, was_protected, promoted_by, note, evidence, is_forced,"
                 " created_ms, undone_ms FROM promotions WHERE " +
                     condition + " ORDER BY sequence DESC LIMIT ?",
                 values)) {
    promotions.push_back({row.text(0),
                          row.integer(1) != 0,
                          row.text(2),
                          {row.text(3), row.text(4), row.integer(5) != 0},
                          row.integer(6),
                          row.integer(7)});
  }
  return promotions;
}

}  // namespace

void push_promotion(Sql& sql, const Promotion& promotion) {
  const PromotionGrounds& grounds = promotion.grounds;
  sql.query(
      "INSERT INTO promotions (submission_id, was_protected, promoted_by, note, evidence,"
      " is_forced, created_ms) VALUES (?, ?, ?, ?, ?, ?, ?)",
      {promotion.submission_id, std::int64_t{promotion.was_protected}, promotion.promoted_by,
       grounds.note, grounds.evidence, std::int64_t{grounds.is_forced}, now_ms()});
}

void pop_promotion(Sql& sql) {
  sql.query(
      "UPDATE promotions SET undone_ms = ?"
      " WHERE sequence = (SELECT MAX(sequence) FROM promotions WHERE undone_ms = 0)",
      {now_ms()});
}

std::optional<Promotion> last_promotion(Sql& sql) {
  const std::vector<Promotion> last = newest_promotions(sql, "undone_ms = 0", {std::int64_t{1}});
  if (last.empty()) return std::nullopt;
  return last.front();
}

std::vector<Promotion> promotions_of(Sql& sql, const std::string& id, std::int64_t limit) {
  return newest_promotions(sql, "(? = '' OR submission_id = ?)", {id, id, limit});
}

}  // namespace corral::store
