#include "app/api/filters.h"
#include "app/api/routes.h"
#include "base/clock.h"
#include "base/hash.h"
#include "domain/conversation.h"
#include "store/battles.h"
#include "store/behaviour.h"
#include "store/votes.h"

namespace corral::api {
namespace {

// A page ends at whichever comes first. The bytes bound the time that the loop takes to send it.
constexpr std::int64_t kTranscriptsPerPage = 1000;
constexpr std::size_t kTranscriptBytesPerPage = 1'000'000;

// TRL opens a new reply only after a user's message, so one ends every prompt, if need be empty.
Json trl_prompt(const chat::Conversation& conversation) {
  Json messages = messages_json(chat::turns_of({.memory = conversation.memory,
                                                .bot_name = conversation.bot_name,
                                                .chat_history = conversation.chat_history}));
  if (messages.empty() || messages.back()["role"] != "user") {
    messages.push_back(role_message("user", ""));
  }
  return messages;
}

Json pair_json(const std::string& source, const std::string& voter,
               const chat::Conversation& conversation, const store::OfferedReply& chosen,
               const store::OfferedReply& rejected) {
  return {{"prompt", trl_prompt(conversation)},
          {"chosen", Json::array({role_message("assistant", chosen.text)})},
          {"rejected", Json::array({role_message("assistant", rejected.text)})},
          {"source", source},
          {"bot_name", conversation.bot_name},
          {"user_name", conversation.user_name},
          {"example_prompt", conversation.prompt},
          {"conversation_id", sha256(voter + opening_digest(conversation)).substr(0, 32)},
          // Tools that infer a file's columns from its first lines need one type in each.
          {"battle_id", ""},
          {"chosen_side", ""},
          {"timestamp", iso_time(rejected.time_ms)},
          {"chosen_model", chosen.submission_id},
          {"rejected_model", rejected.submission_id}};
}

Json preference_json(const Vote& vote, const store::Transcript& texts) {
  store::OfferedReply chosen{texts.reply_a, vote.model_a, vote.created_ms};
  store::OfferedReply rejected{texts.reply_b, vote.model_b, vote.created_ms};
  if (vote.winner != Winner::kA) std::swap(chosen, rejected);
  Json json = pair_json("vote", vote.voter, texts.conversation, chosen, rejected);
  json["battle_id"] = vote.battle_id;
  json["chosen_side"] = name_of(vote.winner);
  return json;
}

Json preferences_page(store::Sql& sql, std::int64_t after, const Tags& tags) {
  Json page = {{"preferences", Json::array()}, {"next_after", nullptr}};
  std::size_t bytes = 0;
  for (const Vote& vote : store::votes_after(sql, after, kTranscriptsPerPage, tags)) {
    if (bytes >= kTranscriptBytesPerPage) break;
    page["next_after"] = vote.sequence;
    if (!vote.is_rated || (vote.winner != Winner::kA && vote.winner != Winner::kB)) continue;
    const std::optional<store::Transcript> texts = store::find_transcript(sql, vote.battle_id);
    if (!texts) continue;
    bytes += texts->bytes;
    if (texts->reply_a != texts->reply_b) {
      page["preferences"].push_back(preference_json(vote, *texts));
    }
  }
  return page;
}

Json conversations_page(store::Sql& sql, std::string after, const Tags& tags) {
  Json page = {{"conversations", Json::array()}, {"next_after", nullptr}};
  std::size_t bytes = 0;
  for (int i = 0; i < kTranscriptsPerPage && bytes < kTranscriptBytesPerPage; ++i) {
    const std::optional<store::Transcript> texts = store::transcript_after(sql, after, tags);
    if (!texts) break;
    after = texts->battle_id;
    bytes += texts->bytes;
    page["conversations"].push_back(conversation_json(texts->conversation));
    page["next_after"] = after;
  }
  return page;
}

net::Task<net::Response> list_preferences(const net::Request& request, const Access& access,
                                          store::Database& database) {
  const Principal caller = co_await access.require(request, Role::kAdmin);
  const Tags tags = co_await tag_filter(request, caller, database);
  const std::int64_t after = query_count(request, "after");
  co_return co_await database.scan(
      [&](store::Sql& sql) { return net::json_response(preferences_page(sql, after, tags)); });
}

net::Task<net::Response> list_behaviour_pairs(const net::Request& request, const Access& access,
                                              store::Database& database) {
  constexpr std::int64_t kPairsPerPage = 100;
  co_await access.require(request, Role::kAdmin);
  const std::int64_t after = query_count(request, "after");
  co_return co_await database.scan([&](store::Sql& sql) {
    Json page = {{"behaviour_pairs", Json::array()}, {"next_after", nullptr}};
    for (const store::BehaviourPair& pair :
         store::behaviour_pairs_after(sql, after, kPairsPerPage)) {
      page["behaviour_pairs"].push_back(
          pair_json(pair.source, pair.voter, pair.conversation, pair.chosen, pair.rejected));
      page["next_after"] = pair.sequence;
    }
    return net::json_response(page);
  });
}

net::Task<net::Response> list_conversations(const net::Request& request, const Access& access,
                                            store::Database& database) {
  const Principal caller = co_await access.require(request, Role::kAdmin);
  const Tags tags = co_await tag_filter(request, caller, database);
  const std::string after = net::lookup(request.query, "after");
  co_return co_await database.scan(
      [&](store::Sql& sql) { return net::json_response(conversations_page(sql, after, tags)); });
}

}  // namespace

void add_training_routes(net::Router& router, const Access& access, store::Database& database) {
  router.add("GET", "/preferences", bound(list_preferences, access, database));
  router.add("GET", "/behaviour_pairs", bound(list_behaviour_pairs, access, database));
  router.add("GET", "/conversations", bound(list_conversations, access, database));
}

}  // namespace corral::api
