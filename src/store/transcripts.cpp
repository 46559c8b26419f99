#include "store/transcripts.h"

#include <ranges>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "domain/conversation.h"
#include "store/delta.h"
#include "store/tags.h"
#include "store/votes.h"

namespace corral::store {
namespace {

// A chat is recognised by one of its last so many exchanges.
constexpr std::size_t kExchangesTried = 8;
// Reading a transcript reads at most so many times its size. Past that, it is stored whole.
constexpr std::size_t kMaxChainRatio = 8;
// Erasing a base rewrites each battle that follows it directly, so there are only so many.
constexpr std::int64_t kMaxFollowers = 4;
// About what a row and its index entries take besides their text.
constexpr std::size_t kRowBytes = 100;

// Hashes of the last exchanges, newest first, and 0 for each that is lacking. An exchange is a
// message of the bot's with the one before it, so an edit of the user's last message changes none.
std::vector<Value> last_exchanges(const Battle& battle, const chat::Conversation& conversation) {
  std::vector<Value> hashes;
  const chat::Message* later = nullptr;
  for (const chat::Message& message : conversation.chat_history | std::views::reverse) {
    if (hashes.size() == kExchangesTried) break;
    if (message.is_system) continue;
    if (later != nullptr && conversation.is_from_bot(*later)) {
      const std::string digest =
          sha256(join({battle.opener, battle.voter, message.message, later->message}, "\n"));
      hashes.emplace_back(std::int64_t{std::stoll(digest.substr(0, 15), nullptr, 16)});
    }
    later = &message;
  }
  hashes.resize(kExchangesTried, std::int64_t{0});
  return hashes;
}

// The newest battle that ended with one of these exchanges, then the voter's newest. This file uses
// subqueries where PostgreSQL would plan a join as a scan while the table is small, and keep to it.
std::vector<Row> likely_bases(Sql& sql, const Battle& battle, std::vector<Value> exchanges) {
  static const std::string kStatement =
      "WITH exchanges (hash) AS (VALUES " +
      join(std::vector<std::string>(kExchangesTried, "(?)"), ", ") +
      "), matches (matched) AS MATERIALIZED (SELECT (SELECT battle_id FROM battle_texts"
      " WHERE last_exchange = hash AND last_exchange <> 0 ORDER BY stored_ms DESC LIMIT 1)"
      " FROM exchanges WHERE hash <> 0), candidates (preference, candidate) AS (VALUES"
      " (0, (SELECT matched FROM matches WHERE matched IS NOT NULL"
      " ORDER BY (SELECT stored_ms FROM battle_texts WHERE battle_id = matched) DESC LIMIT 1)),"
      " (1, (SELECT id FROM battles WHERE voter = ? AND id <> ? ORDER BY created_ms DESC LIMIT 1)))"
      " SELECT candidate FROM candidates WHERE candidate IS NOT NULL ORDER BY preference";
  exchanges.insert(exchanges.end(), {battle.voter, battle.id});
  return sql.query(kStatement, exchanges);
}

struct Base {
  std::string battle_id;
  std::size_t chain_bytes = 0;
};

// A poor choice only makes the delta longer.
std::optional<Base> find_base(Sql& sql, const Battle& battle, const std::vector<Value>& exchanges) {
  for (const Row& candidate : likely_bases(sql, battle, exchanges)) {
    const std::string& id = candidate.text(0);
    const std::vector<Row> fit = sql.query(
        "SELECT chain_bytes FROM battle_texts WHERE battle_id = ?"
        " AND (SELECT opener = ? AND voter = ? FROM battles WHERE id = ?)"
        " AND (SELECT COUNT(*) FROM battle_texts WHERE base = ? AND base <> '') < ?",
        {id, battle.opener, battle.voter, id, id, kMaxFollowers});
    if (!fit.empty()) return Base{id, static_cast<std::size_t>(fit[0].integer(0))};
  }
  return std::nullopt;
}

std::optional<BattleText> read_chain(Sql& sql, const std::string& battle_id) {
  const std::vector<Row> rows = sql.query(
      "WITH RECURSIVE chain (link, depth) AS (SELECT battle_id, 0 FROM battle_texts"
      " WHERE battle_id = ? UNION ALL SELECT (SELECT base FROM battle_texts WHERE battle_id = "
      "link),"
      " depth + 1 FROM chain WHERE link <> '') SELECT base, conversation, reply_a, reply_b"
      " FROM chain CROSS JOIN battle_texts WHERE battle_id = link ORDER BY depth DESC",
      {battle_id});
  if (rows.empty()) return std::nullopt;
  if (!rows[0].text(0).empty()) {
    throw internal("The text of the battle " + battle_id + " follows one that is not stored.");
  }
  BattleText text(parse_conversation(parse_json(rows[0].text(1), "A stored battle")),
                  rows[0].text(2), rows[0].text(3));
  for (const Row& row : rows | std::views::drop(1)) {
    text.apply(row.text(1), row.text(2), row.text(3));
  }
  return text;
}

struct StoredForm {
  std::string base;  // empty if `conversation` is whole
  std::string conversation;
  std::size_t chain_bytes = 0;
};

// Nothing if it would save no space, or take too long to read.
std::optional<StoredForm> as_delta(Sql& sql, const Base& base,
                                   const chat::Conversation& conversation,
                                   std::size_t replies_bytes, std::size_t whole_bytes) {
  if (base.chain_bytes > kMaxChainRatio * whole_bytes) return std::nullopt;
  std::string delta = read_chain(sql, base.battle_id).value().delta_to(conversation);
  const std::size_t own_bytes = delta.size() + replies_bytes + kRowBytes;
  if (own_bytes >= whole_bytes) return std::nullopt;
  // Even an empty delta takes a little longer to apply to a long conversation.
  const std::size_t chain_bytes = base.chain_bytes + own_bytes + whole_bytes / 1000;
  return StoredForm{base.battle_id, std::move(delta), chain_bytes};
}

// Returns its size.
std::size_t store_whole(Sql& sql, const std::string& battle_id) {
  const Transcript transcript = find_transcript(sql, battle_id).value();
  sql.query(
      "UPDATE battle_texts SET base = '', conversation = ?, chain_bytes = ? WHERE battle_id = ?",
      {dump_json(conversation_json(transcript.conversation)),
       static_cast<std::int64_t>(transcript.bytes), battle_id});
  return transcript.bytes;
}

}  // namespace

std::size_t transcript_bytes(const chat::Conversation& conversation, const std::string& reply_a,
                             const std::string& reply_b) {
  constexpr std::size_t kJsonBytesPerMessage = 27;
  std::size_t bytes = kRowBytes + conversation.memory.size() + conversation.prompt.size() +
                      conversation.bot_name.size() + conversation.user_name.size() +
                      reply_a.size() + reply_b.size();
  for (const chat::Message& message : conversation.chat_history) {
    bytes += kJsonBytesPerMessage + message.sender.size() + message.message.size();
  }
  return bytes;
}

void insert_transcript(Sql& sql, const Battle& battle, const chat::Conversation& conversation,
                       const std::string& reply_a, const std::string& reply_b) {
  const std::size_t bytes = transcript_bytes(conversation, reply_a, reply_b);
  const std::vector<Value> exchanges = last_exchanges(battle, conversation);
  std::optional<StoredForm> form;
  if (const std::optional<Base> base = find_base(sql, battle, exchanges)) {
    form = as_delta(sql, *base, conversation, reply_a.size() + reply_b.size(), bytes);
  }
  if (!form) form = StoredForm{"", dump_json(conversation_json(conversation)), bytes};
  sql.query("INSERT INTO battle_texts VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            {battle.id, std::move(form->conversation), reply_a, reply_b, form->base,
             static_cast<std::int64_t>(form->chain_bytes), exchanges[0], battle.created_ms});
}

std::optional<Transcript> find_transcript(Sql& sql, const std::string& battle_id) {
  const std::optional<BattleText> text = read_chain(sql, battle_id);
  if (!text) return std::nullopt;
  Transcript transcript{battle_id, text->conversation(), text->reply_a(), text->reply_b()};
  transcript.bytes = transcript_bytes(transcript.conversation, text->reply_a(), text->reply_b());
  return transcript;
}

std::optional<Transcript> transcript_after(Sql& sql, const std::string& battle_id,
                                           const Tags& filter) {
  std::vector<Value> values{battle_id};
  const std::string conditions = tag_conditions(filter, values);
  const std::vector<Row> rows = sql.query(
      "SELECT battle_id FROM battle_texts JOIN battles ON id = battle_id WHERE battle_id > ?"
      " AND " +
          kVoterCounts + conditions + " ORDER BY battle_id LIMIT 1",
      values);
  if (rows.empty()) return std::nullopt;
  return find_transcript(sql, rows[0].text(0));
}

Deletion drop_transcript(Sql& sql, const std::string& battle_id) {
  const std::vector<Row> own =
      sql.query("SELECT base FROM battle_texts WHERE battle_id = ? AND base <> ''", {battle_id});
  Deletion deletion;
  if (!own.empty()) {
    const std::string& base = own[0].text(0);
    for (const Row& follower : sql.query(
             "SELECT battle_id FROM battle_texts WHERE base = ? AND base <> ''", {battle_id})) {
      const Transcript text = find_transcript(sql, follower.text(0)).value();
      sql.query("UPDATE battle_texts SET base = ?, conversation = ? WHERE battle_id = ?",
                {base, read_chain(sql, base).value().delta_to(text.conversation), text.battle_id});
      deletion.rewritten_bytes += text.bytes;
    }
  }
  return deletion += delete_transcripts(sql, "SELECT id FROM battles WHERE id = ?", {battle_id});
}

Deletion& Deletion::operator+=(const Deletion& more) {
  transcripts += more.transcripts;
  rewritten_bytes += more.rewritten_bytes;
  return *this;
}

bool Deletion::fills_batch(std::int64_t limit) const {
  constexpr std::size_t kRewrittenAtOnceBytes = 2'000'000;
  return transcripts >= limit || rewritten_bytes >= kRewrittenAtOnceBytes;
}

Deletion delete_transcripts(Sql& sql, const std::string& selection,
                            const std::vector<Value>& values) {
  const std::string with = "WITH RECURSIVE selected (id) AS (" + selection + ") ";
  Deletion deletion;
  for (const Row& follower :
       sql.query(with + "SELECT battle_id FROM selected CROSS JOIN battle_texts WHERE base = id"
                        " AND base <> '' AND battle_id NOT IN (SELECT id FROM selected)",
                 values)) {
    deletion.rewritten_bytes += store_whole(sql, follower.text(0));
  }
  for (const char* rows : {"battles SET character_tag = '' WHERE id",
                           "votes SET character_tag = '' WHERE battle_id"}) {
    sql.query(
        concat(with, "UPDATE ", rows, " IN (SELECT id FROM selected) AND character_tag <> ''"),
        values);
  }
  deletion.transcripts = std::ssize(sql.query(
      with + "DELETE FROM battle_texts WHERE battle_id IN (SELECT id FROM selected) RETURNING 1",
      values));
  return deletion;
}

}  // namespace corral::store
