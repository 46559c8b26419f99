#include "store/battles.h"

#include "store/keyless.h"
#include "store/sql.h"
#include "store/tags.h"

namespace corral::store {

namespace {

std::int64_t losses_number(ReplyLosses losses) {
  return (losses.is_truncated ? 1 : 0) + (losses.is_cut_off ? 2 : 0);
}

ReplyLosses losses_from(std::int64_t number) { return {number % 2 == 1, number >= 2}; }

std::string usage_text(const std::optional<ReplyUsage>& usage) {
  if (!usage) return "";
  Json stored{usage->latency_ms, usage->input_tokens, usage->output_tokens};
  if (usage->cost) stored.push_back(*usage->cost);
  return dump_json(stored);
}

std::optional<ReplyUsage> usage_from(const std::string& text) {
  if (text.empty()) return std::nullopt;
  const Json stored = parse_json(text, "A stored value");
  return ReplyUsage{stored.at(0), stored.at(1), stored.at(2),
                    stored.size() > 3 ? std::optional(stored[3].get<double>()) : std::nullopt};
}

}  // namespace

void insert_battle(Sql& sql, const Battle& battle, const chat::Conversation& conversation,
                   const std::string& reply_a, const std::string& reply_b) {
  const TagColumns tagged = tag_columns(battle.tags);
  sql.query(
      "INSERT INTO battles (id, opener, voter, model_a, model_b, created_ms, is_blind,"
      " style_length, style_markdown, competition_id, losses_a, losses_b, tags, character_tag,"
      " usage_a, usage_b) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {battle.id, battle.opener, battle.voter, battle.model_a, battle.model_b, battle.created_ms,
       std::int64_t{battle.is_blind}, battle.style_length, battle.style_markdown,
       battle.competition_id, losses_number(battle.losses_a), losses_number(battle.losses_b),
       tagged.tags, tagged.character_tag, usage_text(battle.usage_a), usage_text(battle.usage_b)});
  insert_transcript(sql, battle, conversation, reply_a, reply_b);
  if (battle.is_keyless) {
    admit_keyless_battle(sql, battle, transcript_bytes(conversation, reply_a, reply_b));
  }
}

std::optional<Battle> find_battle(Sql& sql, const std::string& id) {
  const std::vector<Row> rows = sql.query(
      "SELECT opener, voter, model_a, model_b, created_ms, is_blind, style_length, style_markdown,"
      " competition_id, losses_a, losses_b, tags, character_tag, usage_a, usage_b"
      " FROM battles WHERE id = ?",
      {id});
  if (rows.empty()) return std::nullopt;
  const Row& row = rows.front();
  return Battle{id,
                row.text(0),
                row.text(1),
                row.text(2),
                row.text(3),
                row.integer(4),
                row.integer(5) != 0,
                static_cast<int>(row.integer(6)),
                static_cast<int>(row.integer(7)),
                row.text(8),
                losses_from(row.integer(9)),
                losses_from(row.integer(10)),
                false,
                tags_from(row.text(11), row.text(12)),
                usage_from(row.text(13)),
                usage_from(row.text(14))};
}

}  // namespace corral::store
