#include "arena/promotion/grounds.h"

#include "arena/experiments/stored.h"
#include "arena/leaderboard/champion.h"
#include "arena/rating/estimate.h"
#include "base/text.h"
#include "domain/tags.h"

namespace corral::arena {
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

Json evidence_in(const Json& comparison) {
  Json evidence = fields_of(
      comparison, {"verdict", "rating_gap", "win_chance", "num_voters", "few_voters", "notices"});
  evidence["segments"] = lasting_segments(comparison.at("segments"));
  for (const char* side : {"a", "b"}) {
    evidence[side] = fields_of(comparison.at(side),
                               {"submission_id", "celo_rating", "num_battles", "num_failures",
                                "family_friendly_score", "throughput_3p7s"});
  }
  return evidence;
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
  json["finding"] = "In the experiment " + plan.name + ", " + tried->finding_on(arm);
  return ExperimentResult{json, tried->standing_of(arm) < 0 || !plan.arms[arm].stop_reason.empty()};
}

Error proved_worse(const std::string& id, const std::string& champion,
                   const rating::Estimate& chance) {
  return conflict(concat(id, " is proved worse than the champion, ", champion, ": it wins ",
                         rating::chance_text(chance), ".", remedy_for(id)));
}

}  // namespace

store::PromotionGrounds grounds_for(store::Sql& sql, const Settings& settings,
                                    const PromotionCase& asked) {
  if (champion_id(sql, settings) != asked.champion) {
    throw conflict("The champion changed while the two were compared; try again.");
  }
  Json evidence = asked.comparison.is_null() ? Json() : evidence_in(asked.comparison);
  const bool is_worse = member(evidence, "verdict") == "worse";
  if (is_worse && !asked.is_forced)
    throw proved_worse(asked.id, asked.champion, evidence["win_chance"]);
  const std::optional<ExperimentResult> tried = last_result_of(sql, asked.id);
  const bool did_harm = tried && tried->is_harmful;
  if (did_harm && !asked.is_forced) {
    throw conflict(tried->json.at("finding").get<std::string>() + remedy_for(asked.id));
  }
  if (tried) evidence["experiment"] = tried->json;
  return {.note = asked.note,
          .evidence = evidence.is_null() ? "" : dump_json(evidence),
          .is_forced = is_worse || did_harm};
}

}  // namespace corral::arena
