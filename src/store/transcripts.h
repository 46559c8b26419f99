// What was said in battles. A transcript is stored as a delta from an earlier one of the same
// opener and voter, so only this file may delete from the table battle_texts.
//
// The base is the newest battle that ended with one of the chat's last eight exchanges, or else the
// voter's newest. A conversation is stored whole when a delta would be no smaller, or when
// rebuilding its base would read over eight times its own size. Erasing a battle first rewrites
// whole any that stays and had it as its base.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "domain/battle.h"
#include "inference/chat/conversation.h"
#include "store/sql.h"

namespace corral::store {

struct Transcript {
  std::string battle_id;
  chat::Conversation conversation;
  std::string reply_a;
  std::string reply_b;
  std::size_t bytes = 0;  // as `transcript_bytes` counts them
};

// About what it takes when it is stored whole.
std::size_t transcript_bytes(const chat::Conversation& conversation, const std::string& reply_a,
                             const std::string& reply_b);

// The battle must have been inserted. It takes five statements at most.
void insert_transcript(Sql& sql, const Battle& battle, const chat::Conversation& conversation,
                       const std::string& reply_a, const std::string& reply_b);

// Nothing if the battle's texts were erased.
std::optional<Transcript> find_transcript(Sql& sql, const std::string& battle_id);

// The one with the next id, passing over excluded voters'. Ids are random, and so is this order.
std::optional<Transcript> transcript_after(Sql& sql, const std::string& battle_id,
                                           const Tags& filter = {});

struct Deletion {
  std::int64_t transcripts = 0;
  std::size_t rewritten_bytes = 0;  // of others, which had depended on them

  Deletion& operator+=(const Deletion& more);
  // Whether a transaction that may delete `limit` has done enough, since votes wait behind it.
  [[nodiscard]] bool fills_batch(std::int64_t limit) const;
};

// Deletes those of the battles whose ids `selection` gives, and leaves every other one readable.
// Their character tags go too.
// It is a SELECT that may call itself `selected (id)`, and must give the same rows when run twice.
Deletion delete_transcripts(Sql& sql, const std::string& selection,
                            const std::vector<Value>& values);

// Deletes one from the middle of a chat, whose next turns then follow its base.
Deletion drop_transcript(Sql& sql, const std::string& battle_id);

}  // namespace corral::store
