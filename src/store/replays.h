// Replays, and which inputs each has.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "domain/replay.h"

namespace corral::store {

class Sql;

void insert_replay(Sql& sql, const Replay& replay, std::span<const std::string> input_ids);
// Writes its status and state, unless it has ended or been deleted.
void update_running_replay(Sql& sql, const Replay& replay);
// Also deletes the inputs that no other replay has.
void delete_replay(Sql& sql, const std::string& id);

std::optional<Replay> find_replay(Sql& sql, const std::string& id);
std::vector<Replay> running_replays(Sql& sql);
// The submissions that running replays cannot go on without.
std::set<std::string> needed_by_replays(Sql& sql);

// Each list has only what the reader may see, newest first.
std::vector<Replay> list_replays(Sql& sql, const Principal& reader, std::int64_t skip,
                                 std::int64_t limit);
// The finished ones in which it was a model.
std::vector<Replay> replays_of(Sql& sql, const Principal& reader, const std::string& submission_id,
                               std::int64_t limit);
// Of the finished checks of that method, the one with the most pairs. The arena's own votes come
// before any file.
std::optional<Replay> best_judge_check(Sql& sql, const Principal& reader,
                                       const std::string& method);

// In the order in which they were given, less those that have been erased.
std::vector<std::string> input_ids_of(Sql& sql, const std::string& replay_id);

}  // namespace corral::store
