#include "app/web/battles_page.h"

#include "app/api/routes.h"
#include "base/clock.h"
#include "base/text.h"
#include "store/battles.h"
#include "store/submissions.h"

namespace corral::web {
namespace {

std::string excerpt(const std::string& text) {
  constexpr std::size_t kMostBytes = 2000;
  return text.size() <= kMostBytes ? text : concat(utf8_prefix(text, kMostBytes), "…");
}

}  // namespace

Json conversation_excerpt(const chat::Conversation& conversation) {
  constexpr std::size_t kMostMessages = 6;
  const std::vector<chat::Message>& history = conversation.chat_history;
  const std::size_t earlier = history.size() - std::min(history.size(), kMostMessages);
  Json messages = Json::array();
  for (std::size_t i = earlier; i < history.size(); ++i) {
    messages.push_back({{"sender", excerpt(history[i].sender)},
                        {"message", excerpt(history[i].message)},
                        {"is_bot", conversation.is_from_bot(history[i])}});
  }
  return {{"bot_name", conversation.bot_name},
          {"memory", excerpt(conversation.memory)},
          {"last_words", history.empty() ? "" : excerpt(history.back().message)},
          {"earlier", earlier},
          {"messages", messages}};
}

net::Task<Json> battle_list(const Visit& visit, store::Database& database,
                            const Submission& submission, store::ResultFilter filter) {
  if (!visit.manages(submission)) {
    throw forbidden("Only its developer or an admin can read a submission's battles.");
  }
  co_return co_await database.scan([&](store::Sql& sql) {
    Json battles = Json::array();
    for (const store::BattleResult& result : store::results_of(sql, submission.id, filter)) {
      Json& battle = battles.emplace_back();
      battle["sequence"] = result.sequence;
      battle["timestamp"] = iso_time(result.time_ms);
      battle["outcome"] = name_of(result.outcome);
      battle["opponent"] = visit.mention(store::get_submission(sql, result.opponent));
      battle["tags"] = tag_texts(result.tags);
      battle["conversation"] = nullptr;
      if (const auto words = store::find_transcript(sql, result.battle_id)) {
        battle["conversation"] = conversation_excerpt(words->conversation);
        battle["own_reply"] = excerpt(result.was_side_a ? words->reply_a : words->reply_b);
        battle["opponents_reply"] = excerpt(result.was_side_a ? words->reply_b : words->reply_a);
      }
    }
    return battles;
  });
}

net::Task<Json> battles_page(const Visit& visit, store::Database& database) {
  constexpr std::int64_t kBattlesOnPage = 25;
  visit.require(Role::kDeveloper, "read a submission's battles");
  const Submission submission = co_await visit.submission(visit.request.params.at("id"));
  // One more than is shown tells whether there are older ones.
  store::ResultFilter filter{.limit = kBattlesOnPage + 1,
                             .outcome = named<store::Outcome>(visit.query("outcome"))};
  filter.tags = co_await visit.tags();
  if (const std::int64_t before = api::query_count(visit.request, "before"); before > 0) {
    filter.before_sequence = before;
  }
  Json battles = co_await battle_list(visit, database, submission, filter);
  Json data;
  data["older"] = nullptr;
  if (std::ssize(battles) > kBattlesOnPage) {
    battles.erase(battles.size() - 1);
    data["older"] = battles.back()["sequence"];
  }
  data["title"] = "Battles of " + submission.display_name();
  data["own"] = visit.mention(submission);
  data["battles"] = std::move(battles);
  co_return data;
}

}  // namespace corral::web
