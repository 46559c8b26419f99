#include "app/api/promotions.h"

#include "app/api/comparison.h"
#include "app/api/experiment_json.h"
#include "app/api/routes.h"
#include "arena/experiments/commands.h"
#include "arena/experiments/stored.h"
#include "base/clock.h"
#include "base/fields.h"
#include "base/text.h"
#include "store/promotions.h"

namespace corral::api {
namespace {

Json fields_of(const Json& object, std::initializer_list<const char*> names) {
  Json kept;
  for (const char* name : names) kept[name] = object.at(name);
  return kept;
}

// Erasure does not reach the evidence, so it holds no character's name, and no tag of a few
// people's.
Json lasting_segments(Json segments) {
  Json kept = Json::array();
  for (Json& segment : segments) {
    const std::string tag = segment["tag"];
    const std::string name = tag.substr(0, tag.find(':'));
    if (name == kCharacterTag || (name != kDepthTag && segment["few_voters"] == true)) {
      if (segment["verdict"] != "worse") continue;
      segment["tag"] = name + ":(not kept)";
    }
    kept.push_back(std::move(segment));
  }
  return kept;
}

net::Task<Json> evidence_for(const ComparisonRequest& asked, const Records& records) {
  const Compared compared = co_await compare_submissions(asked, records);
  Json evidence = fields_of(compared.reply, {"verdict", "rating_gap", "win_chance", "num_voters",
                                             "few_voters", "notices"});
  evidence["segments"] = lasting_segments(compared.reply["segments"]);
  for (const char* side : {"a", "b"}) {
    evidence[side] = fields_of(compared.reply[side],
                               {"submission_id", "celo_rating", "num_battles", "num_failures",
                                "family_friendly_score", "throughput_3p7s"});
  }
  co_return evidence;
}

std::string remedy_for(const std::string& id) {
  return " To promote it anyway, run `corral promote " + id + " --force`, or send force=true.";
}

struct ExperimentResult {
  Json json;
  bool is_harmful = false;
};

// The latest in which it was tried against a control.
std::optional<experiments::Experiment> last_experiment_on(store::Sql& sql, const std::string& id) {
  constexpr std::int64_t kPage = 50;
  for (std::int64_t skipped = 0;; skipped += kPage) {
    const std::vector<store::ExperimentRow> rows = store::list_experiments(sql, skipped, kPage);
    if (rows.empty()) return std::nullopt;
    for (const store::ExperimentRow& row : rows) {
      experiments::Experiment experiment = experiments::experiment_in(row);
      if (experiment.arm_of(id).value_or(0) != 0) return experiment;
    }
  }
}

std::optional<ExperimentResult> last_result_of(store::Sql& sql, const std::string& id) {
  const std::optional<experiments::Experiment> tried = last_experiment_on(sql, id);
  if (!tried) return std::nullopt;
  const int arm = tried->arm_of(id).value();
  const experiments::Plan& plan = tried->plan;
  Json json = fields_of(tried->metrics_of(arm).at(plan.metric), {"difference", "verdict", "users"});
  json["experiment_id"] = tried->id;
  json["metric"] = plan.metric;
  json["finding"] = "In the experiment " + plan.name + ", " + finding_on(*tried, arm);
  return ExperimentResult{json, tried->standing_of(arm) < 0 || !plan.arms[arm].stop_reason.empty()};
}

Error proved_worse(const std::string& id, const std::string& champion,
                   const rating::Estimate& chance) {
  return conflict(concat(id, " is proved worse than the champion, ", champion, ": it wins ",
                         rating::chance_text(chance), ".", remedy_for(id)));
}

store::PromotionGrounds grounds_asked(const net::Request& request) {
  constexpr std::size_t kMaxNoteBytes = 2000;
  const Json body = request.body.empty() ? Json::object() : request.json();
  store::PromotionGrounds grounds{.is_forced = query_flag(request, "force")};
  Problems problems;
  Fields fields(body, "", problems);
  fields.read("note", grounds.note, kMaxNoteBytes);
  fields.read("force", grounds.is_forced);
  fields.refuse_unknown();
  throw_if_any(problems);
  grounds.note = printable(trim(replaced(grounds.note, "\r\n", "\n")));
  return grounds;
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
  store::PromotionGrounds grounds = grounds_asked(request);
  ComparisonRequest asked{.viewer = caller, .decides = true};
  asked.a = co_await directory.named(request.params.at("id"), caller);
  const std::string champion = co_await directory.title.current_id();
  Json evidence;
  if (!champion.empty() && champion != asked.a.id) {
    asked.b = co_await directory.named(champion, caller);
    evidence = co_await evidence_for(asked, records);
  }
  const bool is_worse = member(evidence, "verdict") == "worse";
  const auto end_experiment = [&](store::Sql& sql) {
    experiments::stop_running(sql, asked.a.id + " was promoted");
  };
  const auto check = [&](store::Sql& sql) {
    if (arena::champion_id(sql, records.settings) != champion) {
      throw conflict("The champion changed while the two were compared; try again.");
    }
    if (is_worse && !grounds.is_forced)
      throw proved_worse(asked.a.id, champion, evidence["win_chance"]);
    const std::optional<ExperimentResult> tried = last_result_of(sql, asked.a.id);
    const bool did_harm = tried && tried->is_harmful;
    if (did_harm && !grounds.is_forced) {
      throw conflict(tried->json.at("finding").get<std::string>() + remedy_for(asked.a.id));
    }
    if (tried) evidence["experiment"] = tried->json;
    if (!evidence.is_null()) grounds.evidence = dump_json(evidence);
    grounds.is_forced = is_worse || did_harm;
    end_experiment(sql);
    return grounds;
  };
  const pipeline::Commands::Promoted promoted =
      co_await commands.promote(asked.a.id, caller, check);
  if (!grounds.note.empty() && promoted.promotion.grounds.note != grounds.note) {
    throw conflict(asked.a.id + " is already the promoted champion, so the note was not stored.");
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
