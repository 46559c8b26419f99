#include "app/api/replay_json.h"

#include "arena/replay/findings.h"
#include "base/clock.h"
#include "domain/conversation.h"
#include "store/replay_inputs.h"
#include "store/replays.h"

namespace corral::api {
namespace {

Json side_json(const Replay& replay, const replay::Round& round, std::size_t place) {
  const std::optional<ReplayReply>& reply = round.replies[place];
  Json side{{"reply", reply ? Json(reply->text) : Json()}, {"submission_id", nullptr}};
  if (replay.definition.is_judge_check()) {
    side["model_name"] = place == 0 ? "Chosen" : "Rejected";
  } else {
    side["submission_id"] = replay.definition.models[place].id;
    side["model_name"] = replay.definition.models[place].name;
  }
  return side;
}

Json match_json(const Replay& replay, const replay::Round& round, const replay::Match& match) {
  static constexpr std::array kWinners{"a", "b", "tie"};
  const replay::Ruling ruling = round.ruling(match);
  Json json;
  json["a"] = side_json(replay, round, match.a);
  json["b"] = side_json(replay, round, match.b);
  json["basis"] = ruling.basis;
  json["winner"] =
      ruling.outcome ? Json(kWinners.at(static_cast<std::size_t>(*ruling.outcome))) : Json();
  json["judgements"] = Json::array();
  for (std::size_t order = 0; order < (replay.definition.judge_is_reward_model ? 1 : 2); ++order) {
    if (const std::optional<Judgement>& one = match.orders.at(order)) {
      json["judgements"].push_back(
          {{"shown_first", kWinners.at(order)}, {"pick", one->pick}, {"reasons", one->reasons}});
    }
  }
  return json;
}

}  // namespace

Json replay_json(store::Sql& sql, const Replay& replay, const Principal& reader) {
  const ReplayDefinition& definition = replay.definition;
  const ReplayState& state = replay.state;
  Json json;
  json["replay_id"] = replay.id;
  json["status"] = replay.status;
  json["timestamp"] = iso_time(replay.created_ms);
  json["submissions"] = json["rows"] = json["notes"] = Json::array();
  for (const ReplayModel& model : definition.models) json["submissions"].push_back(model.id);
  json["judge"] = definition.judge.id;
  json["rubric"] = definition.rubric.empty() ? Json() : Json(definition.rubric);
  json["conversations"] = definition.conversations;
  json["source"] = definition.is_from_arena ? "arena" : "file";
  json["estimate"] = definition.estimate;
  json["spent"] = {{"requests", state.requests}, {"cost", state.cost}};
  for (const char* field :
       {"progress", "failure", "conclusion", "pairs", "first_position_share", "agreement"}) {
    json[field] = nullptr;
  }
  if (replay.status == ReplayStatus::kRunning) {
    json["progress"] = {{"done", state.steps_done}, {"total", state.steps}, {"detail", state.step}};
  }
  if (replay.status == ReplayStatus::kFailed) json["failure"] = state.failure;
  if (replay.status != ReplayStatus::kDone) return json;
  if (!definition.is_judge_check()) {
    const std::optional<Replay> check = store::best_judge_check(sql, reader, replay.method);
    if (check) json["agreement"] = check->state.result.at("agreement");
  }
  json.update(state.result);
  json["conclusion"] = replay::conclusion_of(json);
  json["notes"] = replay::notes_on(json);
  return json;
}

Json rounds_json(store::Sql& sql, const Replay& replay, std::span<const std::string> input_ids) {
  Json rounds = Json::array();
  for (const std::string& id : input_ids) {
    const replay::Round round =
        replay::read_round(sql, replay, store::find_replay_input(sql, id).value());
    Json& json = rounds.emplace_back();
    json["conversation"] = conversation_json(round.input.conversation);
    for (const replay::Match& match : round.matches) {
      json["pairs"].push_back(match_json(replay, round, match));
    }
  }
  return rounds;
}

Json provisional_ratings(store::Sql& sql, const std::string& id, const Principal& reader) {
  constexpr std::int64_t kLatest = 5;
  Json ratings = Json::array();
  for (const Replay& replay : store::replays_of(sql, reader, id, kLatest)) {
    for (Json row : replay.state.result.at("rows")) {
      if (row.at("submission_id") != id) continue;
      row["replay_id"] = replay.id;
      row["judge"] = replay.definition.judge.name;
      row["models"] = replay.definition.models.size();
      row["timestamp"] = iso_time(replay.created_ms);
      ratings.push_back(std::move(row));
    }
  }
  return ratings;
}

}  // namespace corral::api
