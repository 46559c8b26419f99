#include "app/api/promotions.h"
#include "app/api/recipe.h"
#include "app/api/replay_json.h"
#include "app/api/routes.h"
#include "app/web/battles_page.h"
#include "app/web/fields.h"
#include "app/web/plots.h"
#include "base/text.h"
#include "domain/conversation.h"
#include "fleet/pipeline/evaluation_request.h"
#include "store/submissions.h"

namespace corral::web {
namespace {

Json stage_timeline(const Json& stages) {
  Json timeline = Json::array();
  for (const Json& stage : stages) {
    const Json& seconds = stage.at("seconds");
    timeline.push_back(
        {{"name", replaced(stage.at("name"), "_", " ")},
         {"state", stage.at("state")},
         {"note", seconds.is_null() ? stage.at("state") : Json(fixed(seconds, 2) + "s")}});
  }
  return timeline;
}

net::Task<> add_others(const Visit& visit, store::Database& database, const Submission& submission,
                       const arena::History& history, Json& data) {
  data["members"] = data["rivals"] = Json::array();
  for (const Submission& member : submission.members()) {
    data["members"].emplace_back(visit.mention(member))["status"] =
        name_of(member.lifecycle.status);
  }
  co_await database.read([&](store::Sql& sql) {
    for (const arena::Rival& rival : history.rivals) {
      Json& row = data["rivals"].emplace_back(visit.mention(store::get_submission(sql, rival.id)));
      row["wins"] = rival.wins;
      row["ties"] = rival.ties;
      row["losses"] = rival.losses;
    }
  });
}

net::Task<> add_conversations(const Visit& visit, store::Database& database,
                              const Submission& submission, Json& data) {
  constexpr std::int64_t kLatestBattles = 4;
  constexpr std::size_t kMostFlagged = 50;
  for (const store::Outcome outcome : {store::Outcome::kWon, store::Outcome::kLost}) {
    const store::ResultFilter latest{.limit = kLatestBattles, .outcome = outcome};
    Json battles = co_await battle_list(visit, database, submission, latest);
    data[name_of(outcome)] = std::move(battles);
  }
  Json flagged = co_await visit.details.flagged_replies(submission.id);
  data["flagged_count"] = flagged.size();
  data["flagged"] = Json::array();
  for (std::size_t i = 0; i < std::min(flagged.size(), kMostFlagged); ++i) {
    Json& reply = data["flagged"].emplace_back(std::move(flagged[i]));
    reply["conversation"] = conversation_excerpt(parse_conversation(reply["conversation"]));
  }
}

// What the viewer can have measured again, and what that would send to an endpoint.
void add_evaluating(const Visit& visit, Submission submission, Json& data) {
  const pipeline::Evaluators evaluators{visit.details.records.scorer,
                                        visit.details.records.profiler};
  const bool may_ask = visit.manages(submission) && submission.is_serving();
  pipeline::reset_evaluation(submission, {});
  data["can_score"] = may_ask && !evaluators.scorer.why_skipped(submission);
  data["can_profile"] = may_ask && !evaluators.profiler.why_skipped(submission);
  data["endpoint_requests"] = evaluators.cost_of(submission, {});
}

}  // namespace

net::Task<Json> submission_page(const Visit& visit, store::Database& database) {
  Submission submission = co_await visit.submission(visit.request.params.at("id"));
  const Json record = co_await visit.full_record(submission);
  const auto history = co_await visit.insights.history(submission.id);
  const auto roster = co_await visit.insights.roster();
  const Settings& settings = visit.settings;

  Json data;
  data["title"] = record["display_name"];
  data["record"] = record;
  data["groups"] = field_groups(record);
  data["has_details"] = record.contains("logs");
  data["timeline"] = stage_timeline(member(record, "stages"));
  data["is_manager"] = visit.manages(submission);
  data["is_champion"] = roster->champion == submission.id && record["num_battles"] > 0;
  data["is_classifier"] = submission.is_classifier();
  data["can_export"] = visit.manages(submission) && !api::why_no_recipe(submission);
  data["can_chat"] = submission.is_serving() && !submission.is_classifier() && visit.viewer &&
                     (visit.manages(submission) || visit.viewer->role == Role::kApp);
  data["rating_chart"] = rating_chart({history.get()});
  data["replayed"] = history->points.empty() ? 0 : history->points.back().battles;
  data["is_replay_partial"] = data["replayed"] >= arena::Insights::kMostReplayed;
  data["latency_chart"] = latency_chart({&record}, settings.profile.budget_s);
  data["budget_s"] = settings.profile.budget_s;
  data["throughput"] = throughput_of(visit, submission);
  add_evaluating(visit, submission, data);
  co_await add_others(visit, database, submission, *history, data);
  data["replays"] = Json::array();
  if (visit.manages(submission)) {
    data["replays"] = co_await database.read([&](store::Sql& sql) {
      return api::provisional_ratings(sql, submission.id, *visit.viewer);
    });
  }
  data["promotions"] = Json::array();
  if (visit.viewer && visit.viewer->is_admin())
    data["promotions"] = co_await api::promotions_json(database, submission.id);
  if (visit.manages(submission)) co_await add_conversations(visit, database, submission, data);
  co_return data;
}

net::Task<Json> submission_log(const Visit& visit) {
  const Submission submission = co_await visit.submission(visit.request.params.at("id"));
  if (!visit.may_see_details(submission)) {
    throw forbidden("Only its developer or an admin can read this log.");
  }
  co_return co_await visit.details.of(submission.id, api::query_count(visit.request, "logs_after"),
                                      visit.viewer);
}

}  // namespace corral::web
