#include "store/battles.h"

#include "base/clock.h"
#include "domain/conversation.h"
#include "store/sqlite.h"

namespace corral::store {
namespace {

// From rows of (model_a, model_b, winner, count) that are sorted by pair.
std::vector<Tally> fold_tallies(const std::vector<Row>& rows) {
  constexpr std::array kCounts{&Tally::wins_a, &Tally::wins_b, &Tally::ties, &Tally::both_bad};
  std::vector<Tally> tallies;
  for (const Row& row : rows) {
    if (tallies.empty() || tallies.back().model_a != row.text(0) ||
        tallies.back().model_b != row.text(1)) {
      tallies.push_back({row.text(0), row.text(1)});
    }
    const auto winner = static_cast<std::size_t>(named<Winner>(row.text(2)).value());
    tallies.back().*kCounts.at(winner) = row.integer(3);
  }
  return tallies;
}

}  // namespace

void insert_battle(Sql& sql, const Battle& battle, const chat::Conversation& conversation,
                   const std::string& reply_a, const std::string& reply_b) {
  sql.query(
      "INSERT INTO battles VALUES (?, ?, ?, ?, ?, ?)",
      {battle.id, battle.opener, battle.voter, battle.model_a, battle.model_b, battle.created_ms});
  sql.query("INSERT INTO battle_texts VALUES (?, ?, ?, ?)",
            {battle.id, dump_json(conversation_json(conversation)), reply_a, reply_b});
}

std::optional<Battle> find_battle(Sql& sql, const std::string& id) {
  const std::vector<Row> rows = sql.query(
      "SELECT opener, voter, model_a, model_b, created_ms FROM battles WHERE id = ?", {id});
  if (rows.empty()) return std::nullopt;
  const Row& row = rows.front();
  return Battle{id, row.text(0), row.text(1), row.text(2), row.text(3), row.integer(4)};
}

Winner record_vote(Sql& sql, const Battle& battle, Winner winner) {
  const std::vector<Row> earlier =
      sql.query("SELECT winner FROM votes WHERE battle_id = ?", {battle.id});
  if (!earlier.empty()) return named<Winner>(earlier[0].text(0)).value();
  sql.query(
      "INSERT INTO votes (battle_id, voter, model_a, model_b, winner, created_ms)"
      " VALUES (?, ?, ?, ?, ?, ?)",
      {battle.id, battle.voter, battle.model_a, battle.model_b, name_of(winner), now_ms()});
  sql.query(
      "INSERT INTO tallies VALUES (?, ?, ?, 1)"
      " ON CONFLICT (model_a, model_b, winner) DO UPDATE SET count = tallies.count + 1",
      {battle.model_a, battle.model_b, name_of(winner)});
  return winner;
}

std::vector<Vote> votes_after(Sql& sql, std::int64_t sequence, std::int64_t limit) {
  std::vector<Vote> votes;
  for (const Row& row :
       sql.query("SELECT sequence, battle_id, voter, model_a, model_b, winner, created_ms"
                 " FROM votes WHERE sequence > ? ORDER BY sequence LIMIT ?",
                 {sequence, limit})) {
    votes.push_back({row.integer(0), row.text(1), row.text(2), row.text(3), row.text(4),
                     named<Winner>(row.text(5)).value(), row.integer(6)});
  }
  return votes;
}

std::int64_t last_vote_sequence(Sql& sql) {
  return sql.query("SELECT MAX(sequence) FROM votes")[0].integer(0);
}

std::vector<Tally> all_tallies(Sql& sql) {
  return fold_tallies(
      sql.query("SELECT model_a, model_b, winner, count FROM tallies ORDER BY model_a, model_b"));
}

std::vector<Tally> tallies_between(Sql& sql, std::int64_t from_ms, std::int64_t to_ms) {
  return fold_tallies(
      sql.query("SELECT model_a, model_b, winner, COUNT(*) FROM votes"
                " WHERE created_ms >= ? AND created_ms < ?"
                " GROUP BY model_a, model_b, winner ORDER BY model_a, model_b",
                {from_ms, to_ms}));
}

}  // namespace corral::store
