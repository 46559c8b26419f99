#include "store/evaluations.h"

#include "store/sql.h"

namespace corral::store {

bool insert_safety_sample(Sql& sql, const std::string& id, int number, const Json& flagged) {
  return !sql.query(
                 "INSERT INTO safety_samples VALUES (?, ?, ?) ON CONFLICT DO NOTHING RETURNING 1",
                 {id, number, flagged.is_null() ? Value() : Value(dump_json(flagged))})
              .empty();
}

std::set<int> safety_sample_numbers(Sql& sql, const std::string& id) {
  std::set<int> numbers;
  for (const Row& row :
       sql.query("SELECT number FROM safety_samples WHERE submission_id = ?", {id})) {
    numbers.insert(static_cast<int>(row.integer(0)));
  }
  return numbers;
}

Json flagged_samples(Sql& sql, const std::string& id, int limit) {
  Json samples = Json::array();
  for (const Row& row : sql.query("SELECT flagged FROM safety_samples WHERE submission_id = ?"
                                  " AND flagged IS NOT NULL ORDER BY number LIMIT ?",
                                  {id, limit})) {
    samples.push_back(parse_json(row.text(0), "A stored sample"));
  }
  return samples;
}

void delete_safety_samples(Sql& sql, const std::string& id) {
  sql.query("DELETE FROM safety_samples WHERE submission_id = ?", {id});
}

void save_profile(Sql& sql, const std::string& conditions, const Profile& profile) {
  sql.query(
      "INSERT INTO profiles VALUES (?, ?)"
      " ON CONFLICT (conditions) DO UPDATE SET profile = excluded.profile",
      {conditions, dump_json(profile)});
}

std::optional<Profile> find_profile(Sql& sql, const std::string& conditions) {
  const auto rows = sql.query("SELECT profile FROM profiles WHERE conditions = ?", {conditions});
  if (rows.empty()) return std::nullopt;
  return parse_json(rows[0].text(0), "A stored profile").get<Profile>();
}

void save_judge(Sql& sql, const std::string& name, const ScoringModel& judge) {
  sql.query("DELETE FROM judges");
  sql.query("INSERT INTO judges VALUES (?, ?)", {name, dump_json(judge)});
}

void forget_judge_unless_named(Sql& sql, const std::string& name) {
  sql.query("DELETE FROM judges WHERE name <> ?", {name});
}

std::optional<ScoringModel> find_judge(Sql& sql) {
  const auto rows = sql.query("SELECT model FROM judges");
  if (rows.empty()) return std::nullopt;
  return parse_json(rows[0].text(0), "The stored judge").get<ScoringModel>();
}

void add_reply_counts(Sql& sql, const std::string& id, const ReplyCounts& more) {
  ReplyCounts sum = read_reply_counts(sql, id);
  sum += more;
  sql.query(
      "INSERT INTO reply_counts VALUES (?, ?, ?, ?, ?, '') ON CONFLICT (submission_id)"
      " DO UPDATE SET replies = excluded.replies, truncated = excluded.truncated,"
      " cut_off = excluded.cut_off, empty = excluded.empty",
      {id, sum.replies, sum.truncated, sum.cut_off, sum.empty});
}

ReplyCounts read_reply_counts(Sql& sql, const std::string& id) {
  const std::vector<Row> rows = sql.query(
      "SELECT replies, truncated, cut_off, empty FROM reply_counts WHERE submission_id = ?", {id});
  if (rows.empty()) return {};
  return {rows[0].integer(0), rows[0].integer(1), rows[0].integer(2), rows[0].integer(3)};
}

}  // namespace corral::store
