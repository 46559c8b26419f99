#include "app/api/replay_json.h"
#include "app/web/battles_page.h"
#include "app/web/board.h"
#include "arena/replay/replays.h"
#include "domain/conversation.h"
#include "store/replays.h"

namespace corral::web {
namespace {

std::string replay_title(const Replay& replay) {
  constexpr std::size_t kMostNamed = 4;
  const ReplayDefinition& definition = replay.definition;
  if (definition.is_judge_check()) return "Check of the judge " + definition.judge.name;
  if (definition.models.size() > kMostNamed) {
    return "Replay of " + std::to_string(definition.models.size()) + " models";
  }
  std::string title = "Replay of " + definition.models[0].name;
  for (std::size_t i = 1; i < definition.models.size(); ++i) {
    title += (i + 1 == definition.models.size() ? " and " : ", ") + definition.models[i].name;
  }
  return title;
}

Json shown_replay(store::Sql& sql, const Replay& replay, const Principal& reader) {
  Json shown = api::replay_json(sql, replay, reader);
  shown["title"] = replay_title(replay);
  shown["judge_name"] = replay.definition.judge.name;
  return shown;
}

}  // namespace

net::Task<Json> replays_page(const Visit& visit, store::Database& database) {
  constexpr std::int64_t kReplaysOnPage = 50;
  visit.require(Role::kDeveloper, "see your replays");
  const std::int64_t after = api::query_count(visit.request, "after");
  co_return co_await database.scan([&](store::Sql& sql) {
    Json data{{"title", "Replays"}, {"replays", Json::array()}, {"older", nullptr}};
    for (const Replay& replay : store::list_replays(sql, *visit.viewer, after, kReplaysOnPage)) {
      data["replays"].push_back(shown_replay(sql, replay, *visit.viewer));
    }
    if (data["replays"].size() == kReplaysOnPage) data["older"] = after + kReplaysOnPage;
    return data;
  });
}

net::Task<Json> new_replay_page(const Visit& visit, store::Database& database) {
  visit.require(Role::kDeveloper, "start a replay");
  Json data{{"title", "New replay"}, {"earlier", nullptr}, {"candidates", Json::array()}};
  data["is_check"] = visit.query("kind") == "check";
  ReplayDefinition earlier;
  if (const std::string id = visit.query("from"); !id.empty()) {
    const Replay replay = co_await database.read(
        [&](store::Sql& sql) { return replay::readable_replay(sql, id, *visit.viewer); });
    earlier = replay.definition;
    // A replay's conversations have no labels to check a judge against.
    if (earlier.is_judge_check() || data["is_check"] == false) data["earlier"] = id;
  }
  data["rubric"] = earlier.rubric;
  const auto roster = co_await visit.insights.roster();
  for (const Submission& submission : roster->submissions) {
    const bool is_chosen = std::ranges::count(earlier.models, submission.id, &ReplayModel::id) > 0;
    if (!visit.manages(submission) || !(is_chosen || submission.is_available())) continue;
    Json& candidate = data["candidates"].emplace_back(visit.mention(submission));
    candidate["is_chosen"] = is_chosen;
    candidate["is_judge"] = submission.id == earlier.judge.id;
    candidate["is_classifier"] = submission.is_classifier();
    candidate["is_staged"] = submission.spec.is_staged;
    candidate["is_champion"] = submission.id == roster->champion;
  }
  co_return data;
}

net::Task<Json> replay_page(const Visit& visit, store::Database& database) {
  visit.require(Role::kDeveloper, "read a replay");
  co_return co_await database.scan([&](store::Sql& sql) {
    const Replay replay =
        replay::readable_replay(sql, visit.request.params.at("id"), *visit.viewer);
    const std::vector<std::string> ids = store::input_ids_of(sql, replay.id);
    const Paging paging(visit, ids.size());
    Json data{{"title", replay_title(replay)}, {"paging", paging.json()}};
    data["replay"] = shown_replay(sql, replay, *visit.viewer);
    add_interval_bars(data["replay"]["rows"], "rating");
    data["rounds"] = api::rounds_json(
        sql, replay, std::span(ids).subspan(paging.first, paging.end - paging.first));
    for (Json& round : data["rounds"]) {
      round["conversation"] = conversation_excerpt(parse_conversation(round["conversation"]));
    }
    return data;
  });
}

}  // namespace corral::web
