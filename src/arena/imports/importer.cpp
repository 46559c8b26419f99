#include "arena/imports/importer.h"

#include <algorithm>
#include <set>

#include "arena/leaderboard/champion.h"
#include "base/clock.h"
#include "base/text.h"
#include "store/submissions.h"

namespace corral::arena {
namespace {

const std::string kImportLock = "import";

// Live votes wait behind a batch.
constexpr std::size_t kImportedAtOnce = 2000;

std::string add_imported_model(store::Sql& sql, const std::string& name, const Principal& admin) {
  Submission model{.owner = admin.name, .created_ms = now_ms()};
  model.model = Imported{};
  model.spec.model_repo = model.spec.model_name = name;
  model.spec.reward_repo = kNoReward;
  model.why_no_reward = "it was imported";
  GenerationParams& unknown = model.spec.params;
  unknown.best_of = unknown.max_input_tokens = unknown.max_output_tokens = 0;
  model.lifecycle = {.status = Status::kTorndown,
                     .reason = "it was imported with its votes, and there is nothing to deploy",
                     .changed_ms = model.created_ms,
                     .phase = Phase::kIdle};
  store::insert_submission(sql, model, name);
  return model.id;
}

// Makes the rows that are missing, and has the votes count.
Json complete_import(store::Sql& sql, ImportPlan plan, const VoteHistory& history, Json report,
                     const Principal& admin) {
  for (std::size_t i = 0; i < plan.models.size(); ++i) {
    const ImportPlan::Model& model = plan.models[i];
    if (model.votes == 0) continue;
    std::string& id = plan.import.model_ids[model.number];
    if (id.empty()) id = add_imported_model(sql, history.models[i], admin);
    report["models"][i]["submission_id"] = id;
    store::append_log(sql, id,
                      concat("Import ", plan.import.id, " by ", admin.name,
                             " added votes that were cast elsewhere: ", model.votes, "."));
  }
  plan.import.report = dump_json(report);
  store::finish_import(sql, plan.import);
  report["import_id"] = plan.import.id;
  return report;
}

// Returns the submissions that lost votes, as `undo_title` takes them.
std::map<std::string, std::int64_t> take_import_back(store::Sql& sql, std::int64_t id) {
  std::map<std::string, std::int64_t> voted_on;
  std::set<std::string> still_used;
  for (const store::Import& import : store::standing_imports(sql)) {
    for (const std::string& model : import.model_ids) {
      if (import.id == id) {
        voted_on[model] = import.after_vote + import.rows;
      } else {
        still_used.insert(model);
      }
    }
  }
  store::undo_import(sql, id);
  for (const auto& [model, last_vote] : voted_on) {
    if (!still_used.contains(model) && store::get_submission(sql, model).is_imported()) {
      store::delete_imported_model(sql, model);
    } else {
      store::append_log(sql, model, concat("Import ", id, " was undone, and its votes are gone."));
    }
  }
  return voted_on;
}

}  // namespace

net::Task<Json> Importer::import(VoteHistory history, ImportOptions options, Principal admin) {
  const net::Guard turn = co_await locks_.lock(kImportLock);
  std::int64_t id = INT64_MAX;  // of no series yet
  if (!options.is_dry_run) {
    id = co_await database_.append(
        [&](store::Sql& sql) { return store::begin_import(sql, admin.name); });
    co_await delete_dropped_votes();
  }
  const ImportPlan plan = co_await database_.scan(
      [&](store::Sql& sql) { return plan_import(sql, id, history, options); });
  Json report = co_await net::blocking([&] { return import_report(plan, history); });
  report["import_id"] = nullptr;
  if (options.is_dry_run) co_return report;
  if (plan.changes_nothing()) {
    co_await database_.append([&](store::Sql& sql) { store::abandon_import(sql, id); });
    co_return report;
  }
  co_await store_votes(plan, history);
  report = co_await database_.write(
      [&](store::Sql& sql) { return complete_import(sql, plan, history, report, admin); });
  co_await leaderboard_.fresh_standings();
  co_return report;
}

net::Task<> Importer::store_votes(const ImportPlan& plan, const VoteHistory& history) {
  const std::span<const PastVote> all = history.votes;
  for (std::size_t done = 0; done < all.size(); done += kImportedAtOnce) {
    co_await database_.append([&](store::Sql& sql) {
      std::vector<store::ImportedVote> batch;
      for (const PastVote& vote : all.subspan(done, std::min(kImportedAtOnce, all.size() - done))) {
        batch.push_back({vote.fingerprint, history.voters[vote.voter],
                         plan.models[vote.model_a].number, plan.models[vote.model_b].number,
                         vote.winner, vote.count, vote.time_ms, vote.style_length,
                         vote.style_markdown, history.tags[vote.tags]});
      }
      store::add_imported_votes(sql, plan.import.id, static_cast<std::int64_t>(done), batch);
    });
  }
}

net::Task<> Importer::undo(std::int64_t id) {
  const net::Guard turn = co_await locks_.lock(kImportLock);
  const auto voted_on =
      co_await database_.write([&](store::Sql& sql) { return take_import_back(sql, id); });
  const StandingsPtr standings = co_await leaderboard_.fresh_standings();
  co_await database_.write([&](store::Sql& sql) {
    if (standings->fit && store::exclusions(sql) == standings->excluded)
      undo_title(sql, voted_on, *standings);
  });
  co_await delete_dropped_votes();
}

net::Task<> Importer::delete_dropped_votes() {
  for (bool has_more = true; has_more;)
    has_more = co_await database_.append(store::delete_dropped_votes);
}

Json import_reports(store::Sql& sql) {
  std::vector<store::Import> imports = store::finished_imports(sql);
  std::ranges::reverse(imports);
  Json reports = Json::array();
  for (const store::Import& import : imports) {
    Json& report = reports.emplace_back(parse_json(import.report, "A stored value"));
    report["import_id"] = import.id;
    report["timestamp"] = iso_time(import.created_ms);
    report["imported_by"] = import.imported_by;
    report["undone"] = import.is_undone;
  }
  return reports;
}

}  // namespace corral::arena
