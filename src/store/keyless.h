// Keyless visitors' battles that have no vote. Anyone can open them, so they are bounded for each
// address and they expire. One that is dropped is gone altogether, and can take no vote.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/clock.h"
#include "domain/battle.h"
#include "store/erasure.h"

namespace corral::store {

class Sql;

// For one address. Transcripts count at their whole size, however much of them is shared.
inline constexpr std::size_t kMaxUnvotedBattles = 200;
inline constexpr std::size_t kMaxUnvotedBytes = 2'000'000;
inline constexpr std::int64_t kUnvotedLifetimeMs = kDayMs;

// Counts a battle that has just been stored, and drops its address's oldest to make room for it.
void admit_keyless_battle(Sql& sql, const Battle& battle, std::size_t transcript_bytes);

// Drops at most `limit` of those whose lifetime has ended by `time_ms`.
Expiry expire_keyless_battles(Sql& sql, std::int64_t time_ms, std::int64_t limit);

}  // namespace corral::store
