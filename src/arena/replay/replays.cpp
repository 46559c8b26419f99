#include "arena/replay/replays.h"

#include <algorithm>
#include <set>

#include "arena/replay/estimate.h"
#include "arena/replay/inputs.h"
#include "arena/replay/judge_prompt.h"
#include "base/clock.h"
#include "base/fields.h"
#include "base/hash.h"
#include "base/text.h"
#include "domain/id.h"
#include "fleet/serving/scores.h"
#include "store/replay_inputs.h"
#include "store/replays.h"

namespace corral::replay {
namespace {

constexpr std::size_t kMostModels = 50;
constexpr std::size_t kMostIdBytes = 100;
constexpr std::size_t kMostRubricBytes = 8000;
constexpr int kMostRunningForDeveloper = 10;

std::vector<std::string> read_ids(Fields& fields, const std::string& field, std::size_t least,
                                  std::size_t most) {
  const Json& ids = fields.take(field);
  if (is_string_list(ids) && ids.size() >= least && ids.size() <= most) return ids;
  fields.require(false, field, concat("a list of ", least, " to ", most, " ids"));
  return {};
}

void check_models(const Principal& caller, const std::vector<Submission>& models,
                  const Submission& judge, const std::string& rubric) {
  const auto is_own = [&](const Submission& one) { return one.is_managed_by(caller); };
  if (!is_own(judge) || !std::ranges::all_of(models, is_own)) {
    throw forbidden("A developer's replay can have only their own submissions, the judge too.");
  }
  refuse_if_imported(judge);
  std::set<std::string> seen;
  for (const Submission& model : models) {
    refuse_if_imported(model);
    if (model.is_classifier()) throw invalid(model.id + " is a classifier, so it can only judge.");
    if (!seen.insert(model.id).second) throw invalid(model.id + " is named twice.");
  }
  if (!judge.is_classifier()) return;
  serving::check_reward_labels(judge.weights()->model.labels);
  if (!rubric.empty()) throw invalid(judge.id + " is a reward model, which reads no rubric.");
}

// The id of a long repo is cut, and may then no longer tell a 135M model from a 1.7B one.
ReplayModel replay_model(const Submission& submission, std::span<const Submission> all) {
  const std::string repo = short_name_of(submission.spec.model_repo);
  const auto has_repo = [&](const Submission& other) {
    return other.id != submission.id && short_name_of(other.spec.model_repo) == repo;
  };
  const bool is_repo_clearer = submission.spec.model_name.empty() &&
                               !submission.id.starts_with(slug_of(repo)) &&
                               std::ranges::none_of(all, has_repo);
  return {submission.id, is_repo_clearer ? repo : submission.display_name()};
}

// A model that is asked nothing need not be deployed.
void check_available(const Submission& submission, const Estimator& estimator) {
  if (!estimator.asks(submission.id) || submission.is_available()) return;
  throw conflict(
      concat(submission.id, " is ", name_of(submission.lifecycle.status), "; redeploy it first."));
}

void check_uploads(store::Sql& sql, const Principal& caller, const Request& request) {
  for (const std::string& id : request.input_ids) {
    if (store::replay_input_account(sql, id) == caller.account()) continue;
    throw invalid("You have no upload " + in_quotes(id) + "; one that is unused lasts an hour.");
  }
}

struct Inputs {
  std::vector<std::string> ids;
  bool is_from_arena = false;
};

net::Task<Inputs> gather_inputs(store::Database& database, const Principal& caller,
                                Request& request) {
  if (request.sample > 0) {
    if (!caller.is_admin()) throw forbidden("Only an admin can replay the arena's conversations.");
    const bool is_labelled = request.submissions.empty();
    request.inputs = co_await sample_inputs(database, request.sample, is_labelled);
    if (request.inputs.empty()) {
      throw conflict(is_labelled ? "The arena has no decided battle with its texts; give a file."
                                 : "The arena has no stored conversation; give a file.");
    }
  }
  if (!request.inputs.empty()) {
    std::vector<std::string> ids = co_await save_inputs(database, caller, request.inputs);
    co_return Inputs{std::move(ids), request.sample > 0};
  }
  co_return co_await database.scan([&](store::Sql& sql) -> Inputs {
    check_uploads(sql, caller, request);
    if (request.same_as.empty()) return {request.input_ids};
    const Replay earlier = readable_replay(sql, request.same_as, caller);
    return {store::input_ids_of(sql, earlier.id), earlier.definition.is_from_arena};
  });
}

void store_unless_running(store::Sql& sql, const Principal& caller, Replay& replay,
                          std::span<const std::string> input_ids) {
  int running = 0;
  for (const Replay& other : store::running_replays(sql)) {
    if (other.account != replay.account) continue;
    ++running;
    if (other.digest != replay.digest) continue;
    replay.id = other.id;
    return;
  }
  if (!caller.is_admin() && running >= kMostRunningForDeveloper) {
    throw conflict(concat("You have ", running, " replays running; wait for one, or stop one."));
  }
  replay.id = random_hex(8);
  store::insert_replay(sql, replay, input_ids);
}

}  // namespace

Request parse_request(const Principal& caller, const Json& body, bool is_judge_check) {
  const std::string list = is_judge_check ? "pairs" : "conversations";
  Problems problems;
  Fields fields(body, "", problems);
  Request request;
  if (!is_judge_check) request.submissions = read_ids(fields, "submissions", 2, kMostModels);
  fields.read("judge", request.judge, kMostIdBytes);
  fields.require(fields.has("judge"), "judge", "a submission's id");
  fields.read("rubric", request.rubric, kMostRubricBytes);
  request.rubric = std::string(trim(request.rubric));
  fields.read("sample", request.sample, 1, kMostReplayInputs);
  fields.read("same_as", request.same_as, kMostIdBytes);
  if (fields.has("input_ids"))
    request.input_ids = read_ids(fields, "input_ids", 1, kMostReplayInputs);
  const std::array sources{fields.has(list), fields.has("sample"), fields.has("input_ids"),
                           fields.has("same_as")};
  if (std::ranges::count(sources, true) != 1) {
    problems.push_back("Give exactly one of " + list + ", sample, input_ids and same_as.");
  }
  fields.refuse_unknown();
  throw_if_any(problems);
  if (sources[0]) request.inputs = parse_inputs(caller.account(), body.at(list), list);
  return request;
}

Replay readable_replay(store::Sql& sql, const std::string& id, const Principal& reader) {
  std::optional<Replay> found = store::find_replay(sql, id);
  if (!found || !found->is_readable_by(reader)) {
    throw not_found("There is no replay " + in_quotes(id) + ".");
  }
  return *std::move(found);
}

net::Task<Replay> Replays::start(Principal caller, Request request, std::vector<Submission> models,
                                 Submission judge, bool is_dry_run) const {
  check_models(caller, models, judge, request.rubric);
  Inputs inputs = co_await gather_inputs(database, caller, request);
  std::set<std::string> seen;
  std::erase_if(inputs.ids, [&](const std::string& id) { return !seen.insert(id).second; });
  if (inputs.ids.empty()) throw conflict("That replay's conversations have been erased.");

  Replay replay{.account = caller.account(),
                .created_ms = now_ms(),
                .method = judge_method(judge.id, request.rubric),
                .definition = {.judge = replay_model(judge, models),
                               .judge_is_reward_model = judge.is_classifier(),
                               .rubric = request.rubric,
                               .is_from_arena = inputs.is_from_arena,
                               .conversations = std::ssize(inputs.ids)},
                .state = {.step = "Starting."}};
  ReplayDefinition& definition = replay.definition;
  for (const Submission& one : models) definition.models.push_back(replay_model(one, models));
  replay.digest = sha256(dump_json({replay.method, definition.models, inputs.ids}));

  Estimator estimator(models, judge, request.rubric);
  co_await for_each_round(database, replay, inputs.ids,
                          [&](const Round& one) { estimator.add(one); });
  definition.estimate = estimator.json();
  check_available(judge, estimator);
  for (const Submission& model : models) {
    check_available(model, estimator);
    if (estimator.asks(model.id)) replay.state.needs.push_back(model.id);
  }
  if (is_dry_run) co_return replay;
  co_await database.append(
      [&](store::Sql& sql) { store_unless_running(sql, caller, replay, inputs.ids); });
  on_change();
  co_return replay;
}

net::Task<> Replays::stop(Principal caller, std::string id) const {
  co_await database.append([&](store::Sql& sql) {
    Replay replay = readable_replay(sql, id, caller);
    replay.status = ReplayStatus::kFailed;
    replay.state.failure = caller.name + " stopped it.";
    store::update_running_replay(sql, replay);
  });
  on_change();
}

net::Task<> Replays::remove(Principal caller, std::string id) const {
  co_await database.append(
      [&](store::Sql& sql) { store::delete_replay(sql, readable_replay(sql, id, caller).id); });
  on_change();
}

}  // namespace corral::replay
