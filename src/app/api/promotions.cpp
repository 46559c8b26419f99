#include "app/api/promotions.h"

#include "app/api/comparison.h"
#include "app/api/routes.h"
#include "arena/experiments/commands.h"
#include "arena/promotion/grounds.h"
#include "base/clock.h"
#include "base/fields.h"
#include "base/text.h"
#include "store/promotions.h"

namespace corral::api {
namespace {

arena::PromotionCase promotion_in(const net::Request& request) {
  constexpr std::size_t kMaxNoteBytes = 2000;
  const Json body = request.body.empty() ? Json::object() : request.json();
  arena::PromotionCase asked{.is_forced = query_flag(request, "force")};
  Problems problems;
  Fields fields(body, "", problems);
  fields.read("note", asked.note, kMaxNoteBytes);
  fields.read("force", asked.is_forced);
  fields.refuse_unknown();
  throw_if_any(problems);
  asked.note = printable(trim(replaced(asked.note, "\r\n", "\n")));
  return asked;
}

Json promotion_json(const store::Promotion& promotion) {
  const store::PromotionGrounds& grounds = promotion.grounds;
  return {{"submission_id", promotion.submission_id},
          {"timestamp", iso_time(promotion.created_ms)},
          {"promoted_by", promotion.promoted_by},
          {"note", grounds.note},
          {"forced", grounds.is_forced},
          {"evidence", parse_json_or_null(grounds.evidence)},
          {"rolled_back", promotion.undone_ms == 0 ? Json() : Json(iso_time(promotion.undone_ms))}};
}

net::Task<net::Response> promote(const net::Request& request, const Access& access,
                                 const Records& records, pipeline::Commands& commands) {
  const Directory& directory = records.directory;
  const Principal caller = co_await access.require(request, Role::kAdmin);
  arena::PromotionCase asked = promotion_in(request);
  ComparisonRequest pair{.viewer = caller, .decides = true};
  pair.a = co_await directory.named(request.params.at("id"), caller);
  asked.id = pair.a.id;
  asked.champion = co_await directory.title.current_id();
  if (!asked.champion.empty() && asked.champion != asked.id) {
    pair.b = co_await directory.named(asked.champion, caller);
    const Compared compared = co_await compare_submissions(pair, records);
    asked.comparison = compared.reply;
  }
  const auto end_experiment = [&](store::Sql& sql) {
    experiments::stop_running(sql, asked.id + " was promoted");
  };
  const auto find_grounds = [&](store::Sql& sql) {
    store::PromotionGrounds grounds = arena::grounds_for(sql, records.settings, asked);
    end_experiment(sql);
    return grounds;
  };
  const pipeline::Commands::Promoted promoted =
      co_await commands.promote(asked.id, caller, find_grounds);
  if (!asked.note.empty() && promoted.promotion.grounds.note != asked.note) {
    throw conflict(asked.id + " is already the promoted champion, so the note was not stored.");
  }
  // Promoting the champion again changes nothing else, and is a way to choose the control.
  co_await commands.database.append(end_experiment);
  Json reply = promotion_json(promoted.promotion);
  reply["status"] = promoted.submission.lifecycle.status;
  co_return net::json_response(reply);
}

net::Task<net::Response> list_promotions(const net::Request& request, const Access& access,
                                         const Directory& directory) {
  const Principal caller = co_await access.require(request, Role::kAdmin);
  std::string id = net::lookup(request.query, "id");
  if (!id.empty()) {
    const Submission submission = co_await directory.named(id, caller);
    id = submission.id;
  }
  Json reply;
  reply["promotions"] = co_await promotions_json(directory.database, id);
  co_return net::json_response(reply);
}

net::Task<net::Response> roll_back(const net::Request& request, const Access& access,
                                   pipeline::Commands& commands) {
  const Principal caller = co_await access.require(request, Role::kAdmin);
  const auto end_experiment = [](store::Sql& sql) {
    experiments::stop_running(sql, "a promotion was rolled back");
  };
  const std::string undone = co_await commands.roll_back_promotion(
      caller, net::lookup(request.query, "id"), end_experiment);
  co_return net::json_response({{"rolled_back", undone}});
}

}  // namespace

net::Task<Json> promotions_json(store::Database& database, std::string id) {
  constexpr std::int64_t kListed = 100;
  co_return co_await database.scan([&](store::Sql& sql) {
    Json listed = Json::array();
    for (const store::Promotion& one : store::promotions_of(sql, id, kListed))
      listed.push_back(promotion_json(one));
    return listed;
  });
}

void add_promotion_routes(net::Router& router, const Access& access, const Records& records,
                          pipeline::Commands& commands) {
  router.add("POST", "/models/{id}/promote", bound(promote, access, records, commands));
  router.add("GET", "/promotions", bound(list_promotions, access, records.directory));
  router.add("POST", "/champion/rollback", bound(roll_back, access, commands));
}

}  // namespace corral::api
