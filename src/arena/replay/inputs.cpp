#include "arena/replay/inputs.h"

#include <set>

#include "base/hash.h"
#include "base/text.h"
#include "domain/conversation.h"
#include "store/replay_inputs.h"
#include "store/transcripts.h"

namespace corral::replay {
namespace {

constexpr std::size_t kInputsAtOnce = 200;

std::string digest_of(const Json& parts) { return sha256(dump_json(parts)).substr(0, 32); }

ReplayInput parse_input(const std::string& account, const Json& json) {
  if (!json.is_object()) throw invalid("It must be an object.");
  std::optional<LabelledPair> pair;
  if (json.contains("chosen") || json.contains("rejected")) {
    pair = {required_string(json, "chosen"), required_string(json, "rejected")};
  }
  return input_of(account, parse_requested_conversation(json),
                  optional_string(json, "conversation_id").value_or(""), std::move(pair));
}

ReplayInput input_from(const store::SampledBattle& battle, store::Transcript texts) {
  ReplayInput input{.id = digest_of({battle.id, battle.winner.has_value()}),
                    .chat_id = digest_of({battle.voter, opening_digest(texts.conversation)}),
                    .conversation = std::move(texts.conversation),
                    .battle_id = battle.id};
  if (battle.winner == Winner::kB) std::swap(texts.reply_a, texts.reply_b);
  if (battle.winner) input.pair = {std::move(texts.reply_a), std::move(texts.reply_b)};
  return input;
}

}  // namespace

ReplayInput input_of(const std::string& account, chat::Conversation conversation,
                     const std::string& conversation_id, std::optional<LabelledPair> pair) {
  const std::string chat_id =
      digest_of(conversation_id.empty() ? opening_digest(conversation) : conversation_id);
  Json parts = {account, chat_id, conversation_json(conversation)};
  if (pair) parts.push_back({pair->chosen, pair->rejected});
  return {digest_of(parts), chat_id, std::move(conversation), std::move(pair)};
}

std::vector<ReplayInput> parse_inputs(const std::string& account, const Json& list,
                                      const std::string& field) {
  if (!list.is_array() || list.empty() || list.size() > kMostReplayInputs) {
    throw invalid(concat(field, " must be a list of 1 to ", kMostReplayInputs, "."));
  }
  std::vector<ReplayInput> inputs;
  for (const Json& one : list) {
    try {
      inputs.push_back(parse_input(account, one));
    } catch (const Error& error) {
      throw invalid(concat(field, "[", inputs.size(), "]: ", error.what()));
    }
  }
  return inputs;
}

// Battles' ids are random, so the first few in their order are a fair sample, and nearly the same
// one while the arena grows slowly.
net::Task<std::vector<ReplayInput>> sample_inputs(store::Database& database, int count,
                                                  bool is_labelled) {
  std::vector<ReplayInput> inputs;
  std::set<std::string> chats;
  std::string after;
  for (bool has_more = true; has_more && std::ssize(inputs) < count;) {
    std::vector<ReplayInput> batch = co_await database.scan([&](store::Sql& sql) {
      std::vector<ReplayInput> read;
      for (const auto& battle : store::sample_battles(sql, after, is_labelled, kInputsAtOnce)) {
        read.push_back(input_from(battle, store::find_transcript(sql, battle.id).value()));
      }
      return read;
    });
    has_more = batch.size() == kInputsAtOnce;
    for (ReplayInput& input : batch) {
      after = input.battle_id;
      // Every vote is a label, but a second turn of a chat is hardly a second conversation.
      if (!is_labelled && !chats.insert(input.chat_id).second) continue;
      if (std::ssize(inputs) < count) inputs.push_back(std::move(input));
    }
  }
  co_return inputs;
}

net::Task<std::vector<std::string>> save_inputs(store::Database& database, Principal owner,
                                                const std::vector<ReplayInput>& inputs) {
  constexpr std::int64_t kMostDeveloperBytes = 200'000'000;
  const std::string account = owner.account();
  std::vector<std::string> ids;
  while (ids.size() < inputs.size()) {
    const auto batch =
        std::span(inputs).subspan(ids.size(), std::min(kInputsAtOnce, inputs.size() - ids.size()));
    co_await database.append([&](store::Sql& sql) {
      for (const ReplayInput& input : batch) store::save_replay_input(sql, account, input);
      if (owner.is_admin() || store::replay_input_bytes(sql, account) <= kMostDeveloperBytes)
        return;
      throw conflict(concat("A developer's replays may keep ", human_bytes(kMostDeveloperBytes),
                            " of conversations; delete an old replay first."));
    });
    for (const ReplayInput& input : batch) ids.push_back(input.id);
  }
  co_return ids;
}

}  // namespace corral::replay
