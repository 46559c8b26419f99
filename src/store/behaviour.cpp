#include "store/behaviour.h"

#include <algorithm>

#include "base/clock.h"
#include "domain/conversation.h"
#include "store/sql.h"
#include "store/votes.h"

namespace corral::store {

void insert_offered_reply(Sql& sql, const std::string& voter, const std::string& context,
                          const OfferedReply& reply) {
  sql.query(
      "INSERT INTO offered_replies (voter, context, created_ms, submission_id, reply) VALUES (?, "
      "?, ?, ?, ?)",
      {voter, context, reply.time_ms, reply.submission_id, dump_json(reply.text)});
}

std::vector<OfferedReply> take_offered_replies(Sql& sql, const std::string& voter,
                                               const std::string& context) {
  std::vector<OfferedReply> replies;
  for (const Row& row :
       sql.query("SELECT reply, submission_id, created_ms FROM offered_replies"
                 " WHERE voter = ? AND context = ? ORDER BY sequence DESC LIMIT 32",
                 {voter, context})) {
    replies.push_back({parse_json(row.text(0), "A stored reply"), row.text(1), row.integer(2)});
  }
  if (replies.empty()) return replies;
  sql.query("DELETE FROM offered_replies WHERE voter = ? AND context = ?", {voter, context});
  std::ranges::reverse(replies);
  return replies;
}

void insert_behaviour_pair(Sql& sql, const BehaviourPair& pair) {
  Json texts = conversation_json(pair.conversation);
  texts["chosen"] = pair.chosen.text;
  texts["rejected"] = pair.rejected.text;
  sql.query(
      "INSERT INTO behaviour_pairs (voter, created_ms, source, chosen_model, rejected_model, texts)"
      " VALUES (?, ?, ?, ?, ?, ?)",
      {pair.voter, pair.rejected.time_ms, pair.source, pair.chosen.submission_id,
       pair.rejected.submission_id, dump_json(texts)});
}

std::vector<BehaviourPair> behaviour_pairs_after(Sql& sql, std::int64_t sequence,
                                                 std::int64_t limit) {
  std::vector<BehaviourPair> pairs;
  for (const Row& row :
       sql.query("SELECT sequence, voter, source, texts, chosen_model, rejected_model, created_ms"
                 " FROM behaviour_pairs WHERE sequence > ? AND " +
                     kVoterCounts + " ORDER BY sequence LIMIT ?",
                 {sequence, limit})) {
    const Json texts = parse_json(row.text(3), "A stored pair");
    pairs.push_back({row.integer(0), row.text(1), row.text(2), parse_conversation(texts),
                     OfferedReply{texts.at("chosen"), row.text(4)},
                     OfferedReply{texts.at("rejected"), row.text(5), row.integer(6)}});
  }
  return pairs;
}

void erase_behaviour_of(Sql& sql, const std::string& voter) {
  sql.query("DELETE FROM offered_replies WHERE voter = ?", {voter});
  sql.query("DELETE FROM behaviour_pairs WHERE voter = ?", {voter});
}

Expiry expire_behaviour(Sql& sql, std::int64_t cutoff_ms, std::int64_t now_ms, std::int64_t limit) {
  const auto delete_before = [&](const std::string& table, std::int64_t time_ms) {
    return std::ssize(sql.query("DELETE FROM " + table +
                                    " WHERE sequence IN (SELECT sequence FROM " + table +
                                    " WHERE created_ms < ? LIMIT ?) RETURNING 1",
                                {time_ms, limit}));
  };
  const std::int64_t pairs = delete_before("behaviour_pairs", cutoff_ms);
  const std::int64_t replies =
      delete_before("offered_replies", std::max(cutoff_ms, now_ms - kWeekMs));
  return {pairs + replies, std::max(pairs, replies) == limit};
}

}  // namespace corral::store
