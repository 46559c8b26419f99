// One conversation of a replay: its replies, which of them meet, and what the judge has said.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "arena/rating/pair_votes.h"
#include "domain/replay.h"
#include "store/database.h"

namespace corral::replay {

struct Match {
  std::size_t a = 0;  // places in Round::replies
  std::size_t b = 0;
  std::array<std::optional<Judgement>, 2> orders;  // with a shown first, then with b
};

// How a match was settled, or why it was not.
enum class Basis { kJudged, kFlipped, kIdentical, kForfeit, kUnreadable, kMissing };

struct Ruling {
  Basis basis = Basis::kMissing;
  std::optional<rating::Outcome> outcome;  // for a
};

struct Round {
  ReplayInput input;
  // One for each model. In a judge check, the chosen and then the rejected.
  std::vector<std::optional<ReplayReply>> replies;
  std::vector<Match> matches;

  // Whether both replies are there, and only a judge can choose between them.
  [[nodiscard]] bool needs_judge(const Match& match) const;
  [[nodiscard]] bool awaits_judge(const Match& match) const;
  [[nodiscard]] Ruling ruling(const Match& match) const;
  // The two texts, as they are shown in that order. Both must be there.
  [[nodiscard]] std::array<std::string, 2> shown(const Match& match, std::size_t order) const;
};

// The models stand in a ring, in an order that is drawn for each conversation, and each meets the
// two on either side. So up to five all meet, and the matches of more grow only with their number.
// A model's place depends on no other model, so adding one brings no new match between the rest.
std::vector<Match> schedule(const std::string& input_id, std::span<const ReplayModel> models);

// What a judgement of these two, in this order, is stored under.
std::string replies_digest(const std::array<std::string, 2>& shown);

// With all that is stored of it.
Round read_round(store::Sql& sql, const Replay& replay, ReplayInput input);
// Calls `take` on another thread, a few rounds to a transaction. Erased inputs are passed over.
net::Task<> for_each_round(store::Database& database, const Replay& replay,
                           std::span<const std::string> input_ids,
                           std::function<void(const Round&)> take);

}  // namespace corral::replay

template <>
struct corral::Names<corral::replay::Basis> {
  static constexpr std::array kAll{"judged",  "flipped",    "identical",
                                   "forfeit", "unreadable", "missing"};
};
