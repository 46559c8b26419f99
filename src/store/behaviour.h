// Replies that users may yet keep, ask for again or edit, and the pairs that come of that.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "inference/chat/conversation.h"
#include "store/erasure.h"

namespace corral::store {

struct OfferedReply {
  std::string text;
  std::string submission_id;  // empty for a user's own words
  std::int64_t time_ms = 0;
};

struct BehaviourPair {
  std::int64_t sequence = 0;
  std::string voter;
  std::string source;  // regeneration or edit
  chat::Conversation conversation;
  OfferedReply chosen;
  OfferedReply rejected;  // its time is the pair's
};

void insert_offered_reply(Sql& sql, const std::string& voter, const std::string& context,
                          const OfferedReply& reply);
// Deletes them, and returns the latest few, oldest first.
std::vector<OfferedReply> take_offered_replies(Sql& sql, const std::string& voter,
                                               const std::string& context);

void insert_behaviour_pair(Sql& sql, const BehaviourPair& pair);
// It passes over excluded voters'.
std::vector<BehaviourPair> behaviour_pairs_after(Sql& sql, std::int64_t sequence,
                                                 std::int64_t limit);

void erase_behaviour_of(Sql& sql, const std::string& voter);
// One batch of the pairs from before `cutoff_ms`, and of the replies from before that or a week
// ago.
Expiry expire_behaviour(Sql& sql, std::int64_t cutoff_ms, std::int64_t now_ms, std::int64_t limit);

}  // namespace corral::store
