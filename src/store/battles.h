// Battles, and the log of votes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "chat/conversation.h"
#include "domain/battle.h"

namespace corral::store {

class Sql;

void insert_battle(Sql& sql, const Battle& battle, const chat::Conversation& conversation,
                   const std::string& reply_a, const std::string& reply_b);
std::optional<Battle> find_battle(Sql& sql, const std::string& id);

// Appends the vote unless the battle has one, and returns the one that stands.
Winner record_vote(Sql& sql, const Battle& battle, Winner winner);

// At most `limit` votes that follow the one numbered `sequence`, in order.
std::vector<Vote> votes_after(Sql& sql, std::int64_t sequence, std::int64_t limit);
// 0 if there is no vote.
std::int64_t last_vote_sequence(Sql& sql);

std::vector<Tally> all_tallies(Sql& sql);
// Of the votes cast from `from_ms` up to but not at `to_ms`.
std::vector<Tally> tallies_between(Sql& sql, std::int64_t from_ms, std::int64_t to_ms);

}  // namespace corral::store
