#include "store/replays.h"

#include <algorithm>

#include "base/text.h"
#include "store/events.h"
#include "store/sql.h"

namespace corral::store {
namespace {

std::vector<Replay> select_replays(Sql& sql, const std::string& rest,
                                   const std::vector<Value>& values = {}) {
  std::vector<Replay> replays;
  for (const Row& row : sql.query("SELECT id, account, created_ms, status, method, digest,"
                                  " definition, state FROM replays WHERE " +
                                      rest,
                                  values)) {
    const auto json = [&](int column) { return parse_json(row.text(column), "A stored value"); };
    replays.push_back({row.text(0), row.text(1), row.integer(2),
                       named<ReplayStatus>(row.text(3)).value(), row.text(4), row.text(5), json(6),
                       json(7)});
  }
  return replays;
}

// `rest` follows the condition that the reader may see it.
std::vector<Replay> select_readable(Sql& sql, const Principal& reader, const std::string& rest,
                                    std::vector<Value> values) {
  if (reader.is_admin()) return select_replays(sql, "1 = 1 " + rest, values);
  values.insert(values.begin(), reader.account());
  return select_replays(sql, "account = ? " + rest, values);
}

// The cause of a failure is left out, since an endpoint's complaint may quote a conversation.
void announce_end(Sql& sql, const Replay& replay) {
  const bool is_done = replay.status == ReplayStatus::kDone;
  Json models = Json::array();
  for (const ReplayModel& model : replay.definition.models) models.push_back(model.id);
  const std::string summary =
      concat(replay.definition.is_judge_check() ? "Judge check " : "Replay ", replay.id,
             is_done ? " has finished." : " ended with no result; its page says why.");
  const std::string prefix = Principal{.role = Role::kDeveloper}.account();
  append_event(sql, is_done ? "replay.finished" : "replay.failed",
               {{"replay_id", replay.id}, {"submission_ids", models}, {"summary", summary}},
               replay.account.starts_with(prefix) ? replay.account.substr(prefix.size()) : "");
}

}  // namespace

void insert_replay(Sql& sql, const Replay& replay, std::span<const std::string> input_ids) {
  sql.query("INSERT INTO replays VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            {replay.id, replay.account, replay.created_ms, name_of(replay.status), replay.method,
             replay.digest, dump_json(replay.definition), dump_json(replay.state)});
  for (const ReplayModel& model : replay.definition.models) {
    sql.query("INSERT INTO replay_models VALUES (?, ?)", {model.id, replay.id});
  }
  std::int64_t position = 0;
  for (const std::string& id : input_ids) {
    sql.query("INSERT INTO replay_items SELECT ?, ?, id FROM replay_inputs WHERE id = ?",
              {replay.id, position++, id});
    sql.query("UPDATE replay_inputs SET is_used = 1 WHERE id = ? AND is_used = 0", {id});
  }
}

void update_running_replay(Sql& sql, const Replay& replay) {
  const std::vector<Row> changed = sql.query(
      "UPDATE replays SET status = ?, state = ? WHERE id = ? AND status = 'running' RETURNING 1",
      {name_of(replay.status), dump_json(replay.state), replay.id});
  if (!changed.empty() && replay.status != ReplayStatus::kRunning) announce_end(sql, replay);
}

void delete_replay(Sql& sql, const std::string& id) {
  sql.query(
      "DELETE FROM replay_inputs WHERE id IN (SELECT input_id FROM replay_items WHERE"
      " replay_id = ?) AND NOT EXISTS (SELECT 1 FROM replay_items WHERE"
      " input_id = replay_inputs.id AND replay_id <> ?)",
      {id, id});
  sql.query("DELETE FROM replays WHERE id = ?", {id});
}

std::optional<Replay> find_replay(Sql& sql, const std::string& id) {
  std::vector<Replay> found = select_replays(sql, "id = ?", {id});
  if (found.empty()) return std::nullopt;
  return std::move(found.front());
}

std::vector<Replay> running_replays(Sql& sql) {
  return select_replays(sql, "status = 'running' ORDER BY created_ms");
}

std::set<std::string> needed_by_replays(Sql& sql) {
  std::set<std::string> ids;
  for (const Replay& replay : running_replays(sql)) {
    ids.insert(replay.state.needs.begin(), replay.state.needs.end());
  }
  return ids;
}

std::vector<Replay> list_replays(Sql& sql, const Principal& reader, std::int64_t skip,
                                 std::int64_t limit) {
  return select_readable(sql, reader, "ORDER BY created_ms DESC, id LIMIT ? OFFSET ?",
                         {limit, skip});
}

std::vector<Replay> replays_of(Sql& sql, const Principal& reader, const std::string& submission_id,
                               std::int64_t limit) {
  return select_readable(sql, reader,
                         "AND status = 'done' AND id IN (SELECT replay_id FROM replay_models"
                         " WHERE submission_id = ?) ORDER BY created_ms DESC LIMIT ?",
                         {submission_id, limit});
}

std::optional<Replay> best_judge_check(Sql& sql, const Principal& reader,
                                       const std::string& method) {
  const std::vector<Replay> checks =
      select_readable(sql, reader,
                      "AND status = 'done' AND method = ? AND NOT EXISTS (SELECT 1 FROM"
                      " replay_models WHERE replay_id = replays.id) ORDER BY created_ms DESC",
                      {method});
  const auto best = std::ranges::max_element(checks, {}, [](const Replay& check) {
    return std::pair(check.definition.is_from_arena, check.definition.conversations);
  });
  return best == checks.end() ? std::nullopt : std::optional(*best);
}

std::vector<std::string> input_ids_of(Sql& sql, const std::string& replay_id) {
  std::vector<std::string> ids;
  for (const Row& row :
       sql.query("SELECT input_id FROM replay_items WHERE replay_id = ? ORDER BY position",
                 {replay_id})) {
    ids.push_back(row.text(0));
  }
  return ids;
}

}  // namespace corral::store
