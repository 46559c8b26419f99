// Where a replay's conversations come from: a request, or the arena.
#pragma once

#include <string>
#include <vector>

#include "domain/replay.h"
#include "store/database.h"

namespace corral::replay {

// An input's id is a digest of its texts and of the account. So an upload finds the replies to an
// earlier one, and nobody can learn what another has uploaded.
ReplayInput input_of(const std::string& account, chat::Conversation conversation,
                     const std::string& conversation_id, std::optional<LabelledPair> pair = {});

// Each is a conversation, with `chosen` and `rejected` if it is labelled. Throws an Error that
// names the one at fault.
std::vector<ReplayInput> parse_inputs(const std::string& account, const Json& list,
                                      const std::string& field);

// At random: one turn from each chat or, with `is_labelled`, any battles that a rated vote
// decided, each with its two replies. The arena may have fewer than `count`.
net::Task<std::vector<ReplayInput>> sample_inputs(store::Database& database, int count,
                                                  bool is_labelled);

// Returns their ids. Throws kConflict if a developer would then keep too much.
net::Task<std::vector<std::string>> save_inputs(store::Database& database, Principal owner,
                                                const std::vector<ReplayInput>& inputs);

}  // namespace corral::replay
