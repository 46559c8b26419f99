// The texts that replays share: their inputs, and the replies and verdicts on each. Deleting an
// input deletes all that came of it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "domain/battle.h"
#include "domain/replay.h"
#include "store/erasure.h"

namespace corral::store {

class Sql;

struct SampledBattle {
  std::string id;
  std::string voter;
  std::optional<Winner> winner;  // only if decided ones were asked for
};

// Those that have their texts and follow that id, passing over excluded voters'. If `is_decided`,
// only those in which a rated vote chose a side.
std::vector<SampledBattle> sample_battles(Sql& sql, const std::string& after_id, bool is_decided,
                                          std::int64_t limit);

// Storing it again only marks it as recent. One whose battle has been erased is not stored.
void save_replay_input(Sql& sql, const std::string& account, const ReplayInput& input);
std::optional<ReplayInput> find_replay_input(Sql& sql, const std::string& id);
// Empty if there is no such input.
std::string replay_input_account(Sql& sql, const std::string& id);
std::int64_t replay_input_bytes(Sql& sql, const std::string& account);

// The first of each is kept, and none is stored once its input has been erased.
void save_replay_reply(Sql& sql, const std::string& input_id, const std::string& submission_id,
                       const ReplayReply& reply);
void save_judgement(Sql& sql, const std::string& input_id, const std::string& method,
                    const std::string& replies_digest, const Judgement& judgement);

std::optional<ReplayReply> find_replay_reply(Sql& sql, const std::string& input_id,
                                             const std::string& submission_id);
// By the digest of the two replies, in the order in which they were shown.
std::map<std::string, Judgement> read_judgements(Sql& sql, const std::string& input_id,
                                                 const std::string& method);

// Deletes one batch: those stored before `cutoff_ms`, and those stored before `unused_cutoff_ms`
// that no replay has.
Expiry expire_replay_inputs(Sql& sql, std::int64_t cutoff_ms, std::int64_t unused_cutoff_ms,
                            std::int64_t limit);

}  // namespace corral::store
