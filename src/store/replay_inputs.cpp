#include "store/replay_inputs.h"

#include "base/clock.h"
#include "domain/conversation.h"
#include "store/sql.h"
#include "store/votes.h"

namespace corral::store {

std::vector<SampledBattle> sample_battles(Sql& sql, const std::string& after_id, bool is_decided,
                                          std::int64_t limit) {
  const std::string from = is_decided ? "winner FROM battle_texts JOIN votes USING (battle_id)"
                                        " WHERE winner IN ('a', 'b') AND " +
                                            kIsRated
                                      : "'' FROM battle_texts JOIN battles ON id = battle_id"
                                        " WHERE " +
                                            kVoterCounts;
  std::vector<SampledBattle> battles;
  for (const Row& row : sql.query(
           "SELECT battle_id, voter, " + from + " AND battle_id > ? ORDER BY battle_id LIMIT ?",
           {after_id, limit})) {
    battles.push_back({row.text(0), row.text(1), named<Winner>(row.text(2))});
  }
  return battles;
}

// Texts are stored as JSON, since PostgreSQL's text cannot hold a NUL.
void save_replay_input(Sql& sql, const std::string& account, const ReplayInput& input) {
  const std::string& battle = input.battle_id;
  if (!battle.empty() &&
      sql.query("SELECT 1 FROM battle_texts WHERE battle_id = ?", {battle}).empty()) {
    return;
  }
  Json json = conversation_json(input.conversation);
  if (input.pair) json["pair"] = {input.pair->chosen, input.pair->rejected};
  const std::string texts = dump_json(json);
  sql.query(
      "INSERT INTO replay_inputs VALUES (?, ?, NULLIF(?, ''), ?, 0, ?, ?, ?)"
      " ON CONFLICT (id) DO UPDATE SET stored_ms = excluded.stored_ms",
      {input.id, account, battle, now_ms(), std::ssize(texts), input.chat_id, texts});
}

std::optional<ReplayInput> find_replay_input(Sql& sql, const std::string& id) {
  const std::vector<Row> rows = sql.query(
      "SELECT chat_id, texts, COALESCE(battle_id, '') FROM replay_inputs WHERE id = ?", {id});
  if (rows.empty()) return std::nullopt;
  const Json texts = parse_json(rows[0].text(1), "A stored conversation");
  ReplayInput input{id, rows[0].text(0), parse_conversation(texts), {}, rows[0].text(2)};
  if (const Json& pair = member(texts, "pair"); !pair.is_null()) {
    input.pair = LabelledPair{pair.at(0), pair.at(1)};
  }
  return input;
}

std::string replay_input_account(Sql& sql, const std::string& id) {
  const std::vector<Row> rows = sql.query("SELECT account FROM replay_inputs WHERE id = ?", {id});
  return rows.empty() ? "" : rows[0].text(0);
}

std::int64_t replay_input_bytes(Sql& sql, const std::string& account) {
  const char* statement = "SELECT CAST(SUM(bytes) AS BIGINT) FROM replay_inputs WHERE account = ?";
  return sql.query(statement, {account})[0].integer(0);
}

void save_replay_reply(Sql& sql, const std::string& input_id, const std::string& submission_id,
                       const ReplayReply& reply) {
  sql.query(
      "INSERT INTO replay_replies SELECT id, ?, ?, ? FROM replay_inputs WHERE id = ?"
      " ON CONFLICT DO NOTHING",
      {submission_id, std::int64_t{reply.is_cut_off}, dump_json(reply.text), input_id});
}

void save_judgement(Sql& sql, const std::string& input_id, const std::string& method,
                    const std::string& replies_digest, const Judgement& judgement) {
  sql.query(
      "INSERT INTO judgements SELECT id, ?, ?, ?, ? FROM replay_inputs WHERE id = ?"
      " ON CONFLICT DO NOTHING",
      {method, replies_digest, name_of(judgement.pick), dump_json(judgement.reasons), input_id});
}

std::optional<ReplayReply> find_replay_reply(Sql& sql, const std::string& input_id,
                                             const std::string& submission_id) {
  const std::vector<Row> rows = sql.query(
      "SELECT reply, is_cut_off FROM replay_replies WHERE input_id = ? AND submission_id = ?",
      {input_id, submission_id});
  if (rows.empty()) return std::nullopt;
  return ReplayReply{parse_json(rows[0].text(0), "A stored reply"), rows[0].integer(1) != 0};
}

std::map<std::string, Judgement> read_judgements(Sql& sql, const std::string& input_id,
                                                 const std::string& method) {
  std::map<std::string, Judgement> judgements;
  for (const Row& row : sql.query(
           "SELECT replies_digest, pick, reasons FROM judgements WHERE input_id = ? AND method = ?",
           {input_id, method})) {
    judgements[row.text(0)] = {named<Pick>(row.text(1)).value(),
                               parse_json(row.text(2), "A stored verdict")};
  }
  return judgements;
}

Expiry expire_replay_inputs(Sql& sql, std::int64_t cutoff_ms, std::int64_t unused_cutoff_ms,
                            std::int64_t limit) {
  const std::int64_t erased = std::ssize(sql.query(
      "DELETE FROM replay_inputs WHERE id IN (SELECT id FROM replay_inputs WHERE stored_ms < ?"
      " UNION SELECT id FROM replay_inputs WHERE is_used = 0 AND stored_ms < ? LIMIT ?)"
      " RETURNING 1",
      {cutoff_ms, unused_cutoff_ms, limit}));
  return {erased, erased == limit};
}

}  // namespace corral::store
