// A replay: models answer the same conversations, and a judge compares their replies.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "domain/names.h"
#include "domain/principal.h"
#include "inference/chat/conversation.h"

namespace corral {

inline constexpr int kMostReplayInputs = 10'000;

struct LabelledPair {
  std::string chosen;
  std::string rejected;
};

// One conversation to answer or, in a judge check, to judge a labelled pair on. Replays share it,
// and with it the replies and verdicts that have been paid for.
struct ReplayInput {
  std::string id;
  std::string chat_id;  // shared by the turns of one chat, which are not independent evidence
  chat::Conversation conversation;
  std::optional<LabelledPair> pair;
  std::string battle_id;  // if it came from the arena; it is erased with that battle's texts
};

struct ReplayReply {
  std::string text;  // empty if the model said nothing
  bool is_cut_off = false;
};

enum class Pick { kFirst, kSecond, kTie, kUnreadable };

template <>
struct Names<Pick> {
  static constexpr std::array kAll{"first", "second", "tie", "unreadable"};
};

// A judge's answer on two replies in one order.
struct Judgement {
  Pick pick = Pick::kUnreadable;
  std::string reasons;
};

enum class ReplayStatus { kRunning, kDone, kFailed };

template <>
struct Names<ReplayStatus> {
  static constexpr std::array kAll{"running", "done", "failed"};
};

struct ReplayModel {
  std::string id;
  std::string name;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ReplayModel, id, name)

// It never changes.
struct ReplayDefinition {
  std::vector<ReplayModel> models;  // none in a judge check
  ReplayModel judge;
  bool judge_is_reward_model = false;
  std::string rubric;  // empty for Corral's own
  bool is_from_arena = false;
  std::int64_t conversations = 0;
  Json estimate;

  [[nodiscard]] bool is_judge_check() const { return models.empty(); }
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ReplayDefinition, models, judge, judge_is_reward_model, rubric,
                                   is_from_arena, conversations, estimate)

struct ReplayState {
  // The submissions that it cannot go on without. None of them is retired meanwhile.
  std::vector<std::string> needs;
  std::string step;
  std::int64_t steps_done = 0;  // a reply is one step, and so is a pair
  std::int64_t steps = 0;
  std::int64_t requests = 0;
  double cost = 0;
  std::string failure;
  Json result;  // it holds no conversation's text, and so outlasts erasure
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ReplayState, needs, step, steps_done, steps, requests, cost,
                                   failure, result)

struct Replay {
  std::string id;
  std::string account;
  std::int64_t created_ms = 0;
  ReplayStatus status = ReplayStatus::kRunning;
  std::string method;  // a digest of the judge and all that it is told
  std::string digest;  // and of the models and conversations too
  ReplayDefinition definition;
  ReplayState state;

  [[nodiscard]] bool is_readable_by(const Principal& principal) const {
    return principal.is_admin() || account == principal.account();
  }
};

}  // namespace corral
