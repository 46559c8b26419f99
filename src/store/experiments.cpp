#include "store/experiments.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "store/sql.h"

namespace corral::store {
namespace {

std::vector<ExperimentRow> select_experiments(Sql& sql, const std::string& rest,
                                              const std::vector<Value>& values) {
  std::vector<ExperimentRow> rows;
  for (const Row& row : sql.query(
           "SELECT id, created_ms, stopped_ms, plan, progress FROM experiments " + rest, values)) {
    rows.push_back({row.text(0), row.integer(1), row.integer(2), row.text(3), row.text(4)});
  }
  return rows;
}

std::vector<UserRow> select_users(Sql& sql, const std::string& rest,
                                  const std::vector<Value>& values) {
  std::vector<UserRow> users;
  for (const Row& row :
       sql.query("SELECT voter, record FROM experiment_users WHERE experiment_id = ? AND " + rest,
                 values)) {
    users.push_back({row.text(0), row.text(1)});
  }
  return users;
}

SignalRow signal_in(const Row& row) {
  return {row.text(0), parse_double(row.text(1)).value(), row.integer(2)};
}

}  // namespace

void save_experiment(Sql& sql, const ExperimentRow& row, std::int64_t phase,
                     const std::set<std::string>& serving) {
  sql.query(
      "INSERT INTO experiments VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET"
      " stopped_ms = excluded.stopped_ms, phase = excluded.phase, serving = excluded.serving,"
      " progress = excluded.progress, plan = excluded.plan",
      {row.id, row.created_ms, row.stopped_ms, phase, dump_json(serving), row.progress, row.plan});
}

void save_experiment_progress(Sql& sql, const std::string& id, const std::string& progress) {
  sql.query("UPDATE experiments SET progress = ? WHERE id = ?", {progress, id});
}

std::optional<ExperimentRow> find_experiment(Sql& sql, const std::string& id) {
  std::vector<ExperimentRow> found = select_experiments(sql, "WHERE id = ?", {id});
  if (found.empty()) return std::nullopt;
  return std::move(found.front());
}

std::vector<ExperimentRow> list_experiments(Sql& sql, std::int64_t skip, std::int64_t limit) {
  return select_experiments(sql, "ORDER BY created_ms DESC, id LIMIT ? OFFSET ?", {limit, skip});
}

std::optional<RunningExperiment> running_experiment(Sql& sql) {
  const std::vector<Row> rows = sql.query("SELECT id, phase FROM experiments WHERE stopped_ms = 0");
  if (rows.empty()) return std::nullopt;
  return RunningExperiment{rows[0].text(0), rows[0].integer(1)};
}

std::set<std::string> submissions_in_experiment(Sql& sql) {
  const std::vector<Row> rows = sql.query("SELECT serving FROM experiments WHERE stopped_ms = 0");
  if (rows.empty()) return {};
  return parse_json(rows[0].text(0), "A stored value");
}

std::optional<std::string> find_experiment_user(Sql& sql, const std::string& id,
                                                const std::string& voter) {
  std::vector<UserRow> found = select_users(sql, "voter = ?", {id, voter});
  if (found.empty()) return std::nullopt;
  return std::move(found.front().record);
}

void save_experiment_user(Sql& sql, const std::string& id, const UserRow& user,
                          std::optional<std::int64_t> due_ms) {
  if (!due_ms) {
    sql.query("UPDATE experiment_users SET record = ? WHERE experiment_id = ? AND voter = ?",
              {user.record, id, user.voter});
    return;
  }
  sql.query(
      "INSERT INTO experiment_users VALUES (?, ?, ?, ?) ON CONFLICT (experiment_id, voter)"
      " DO UPDATE SET due_ms = excluded.due_ms, record = excluded.record",
      {id, user.voter, *due_ms, user.record});
}

std::vector<UserRow> experiment_users_due(Sql& sql, const std::string& id, std::int64_t now,
                                          std::int64_t limit) {
  return select_users(sql, "due_ms > 0 AND due_ms <= ? ORDER BY due_ms LIMIT ?", {id, now, limit});
}

std::vector<UserRow> experiment_users_after(Sql& sql, const std::string& id,
                                            const std::string& voter, std::int64_t limit) {
  return select_users(sql, "voter > ? ORDER BY voter LIMIT ?", {id, voter, limit});
}

bool insert_signal(Sql& sql, const std::string& id, const std::string& voter,
                   const std::string& digest, const SignalRow& signal) {
  return !sql.query(
                 "INSERT INTO signals VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING 1",
                 {id, voter, digest, signal.name, dump_json(signal.value), signal.time_ms})
              .empty();
}

std::optional<SignalRow> delete_signal(Sql& sql, const std::string& id, const std::string& voter,
                                       const std::string& digest) {
  const std::vector<Row> rows = sql.query(
      "DELETE FROM signals WHERE experiment_id = ? AND voter = ? AND digest = ?"
      " RETURNING name, value, time_ms",
      {id, voter, digest});
  return rows.empty() ? std::nullopt : std::optional(signal_in(rows[0]));
}

std::vector<SignalRow> signals_of(Sql& sql, const std::string& id, const std::string& voter) {
  std::vector<SignalRow> signals;
  for (const Row& row :
       sql.query("SELECT name, value, time_ms FROM signals WHERE experiment_id = ? AND voter = ?",
                 {id, voter})) {
    signals.push_back(signal_in(row));
  }
  return signals;
}

std::map<std::string, std::int64_t> erased_users(Sql& sql) {
  std::map<std::string, std::int64_t> times;
  for (const Row& row : sql.query("SELECT voter, erased_ms FROM erased_users"))
    times[row.text(0)] = row.integer(1);
  return times;
}

void delete_experiment_user(Sql& sql, const std::string& voter, std::int64_t now_ms) {
  sql.query("DELETE FROM erased_users WHERE erased_ms < ? OR voter = ?", {now_ms - kHourMs, voter});
  sql.query("INSERT INTO erased_users VALUES (?, ?)", {voter, now_ms});
  for (const std::string table : {"experiment_users", "signals"}) {
    sql.query("DELETE FROM " + table +
                  " WHERE experiment_id IN (SELECT id FROM experiments) AND voter = ?",
              {voter});
  }
}

void insert_experiment_point(Sql& sql, const std::string& id, std::int64_t time_ms,
                             const std::string& point) {
  sql.query("INSERT INTO experiment_points VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
            {id, time_ms, point});
}

std::vector<std::string> experiment_points(Sql& sql, const std::string& id) {
  std::vector<std::string> points;
  for (const Row& row : sql.query(
           "SELECT point FROM experiment_points WHERE experiment_id = ? ORDER BY time_ms", {id})) {
    points.push_back(row.text(0));
  }
  return points;
}

}  // namespace corral::store
