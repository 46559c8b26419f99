#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "domain/names.h"
#include "domain/tags.h"
#include "domain/usage.h"

namespace corral {

enum class Winner { kA, kB, kTie, kBothBad };

template <>
struct Names<Winner> {
  static constexpr std::array kAll{"a", "b", "tie", "both_bad"};
};

// What was lost of one reply.
struct ReplyLosses {
  bool is_truncated = false;  // its prompt lacked part of the conversation
  bool is_cut_off = false;
};

struct Battle {
  std::string id;
  std::string opener;  // a pseudonym of the key or cookie that may vote on it
  std::string voter;   // a pseudonym of the person who judges it
  std::string model_a;
  std::string model_b;
  std::int64_t created_ms = 0;
  bool is_blind = true;  // false if a reply named its own model, or the two are the same
  // How reply a differs from reply b, as in rating::Style. They outlast the texts.
  int style_length = 0;
  int style_markdown = 0;
  std::string competition_id;  // empty in the open arena
  ReplyLosses losses_a;
  ReplyLosses losses_b;
  bool is_keyless = false;  // then `voter` stands for an address, and `opener` for a cookie
  Tags tags;
  // They wait here for the vote. A battle of an earlier version's has none.
  std::optional<ReplyUsage> usage_a;
  std::optional<ReplyUsage> usage_b;
};

struct Vote {
  std::int64_t sequence = 0;  // its place in the log, from 1 and with no gaps
  std::string battle_id;
  std::string voter;
  std::string model_a;
  std::string model_b;
  Winner winner = Winner::kTie;
  std::int64_t created_ms = 0;
  bool is_rated = true;  // its battle was blind, and its voter is not excluded
  int style_length = 0;
  int style_markdown = 0;
  std::string competition_id;
  Tags tags;
  std::int64_t count = 1;  // an imported row may stand for several
};

// From `from_ms` up to but not at `to_ms`.
struct Window {
  std::int64_t from_ms = 0;
  std::int64_t to_ms = std::numeric_limits<std::int64_t>::max();
};

}  // namespace corral
