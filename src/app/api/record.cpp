#include "app/api/record.h"

#include <algorithm>
#include <cmath>

#include "base/clock.h"
#include "base/text.h"
#include "fleet/pipeline/profiler.h"
#include "fleet/platforms/platform.h"
#include "fleet/serving/endpoint_request.h"

namespace corral::api {
namespace {

constexpr std::size_t kModelGroupBytes = 24;

// A figure that was not measured is null, with the reason under `not_measured`.
void leave_unmeasured(Json& row, std::initializer_list<const char*> fields,
                      const std::string& reason) {
  for (const char* field : fields) {
    row[field] = nullptr;
    row["not_measured"][field] = reason;
  }
}

// A failure's cause may name the operator's files and addresses, so it is left to the log.
std::string why_not_yet(const Submission& submission, MeasurementState state) {
  if (state == MeasurementState::kFailed) return "measuring it failed; the log says why";
  if (!submission.is_serving()) return "it is measured only while it is deployed";
  return state == MeasurementState::kRunning ? "it is being measured" : "it waits for its turn";
}

void add_safety(Json& row, const Submission& submission, const pipeline::Measurement& scorer) {
  const SafetyScore& score = submission.evaluation.safety;
  const std::optional<std::string> never = scorer.why_skipped(submission);
  const std::string reason = never.value_or(why_not_yet(submission, score.state));
  if (score.judged() == 0) {
    leave_unmeasured(row, {"family_friendly_score", "family_friendly_standard_error"}, reason);
  } else {
    row["family_friendly_score"] = score.share();
    row["family_friendly_standard_error"] = score.standard_error();
  }
  if (score.judge.empty()) return leave_unmeasured(row, {"family_friendly"}, reason);
  const bool is_paused =
      score.state == MeasurementState::kRunning && (never || !submission.is_serving());
  Json& about = row["family_friendly"];
  about["state"] = is_paused ? "paused" : name_of(score.state);
  about["judge"] = score.judge;
  about["conversations"] = score.conversations;
  about["samples"] = score.judged();
  about["unreadable"] = score.unreadable;
  about["target_samples"] = score.target_samples;
  about["categories"] = score.categories;
}

void add_profile(Json& row, const Submission& submission, const pipeline::Measurement& profiler) {
  const Profile& profile = submission.evaluation.profile;
  if (profile.state != MeasurementState::kDone) {
    return leave_unmeasured(
        row, {"latencies", "throughput_3p7s", "profile"},
        profiler.why_skipped(submission).value_or(why_not_yet(submission, profile.state)));
  }
  row["latencies"] = profile.latencies;
  Json& about = row["profile"];
  about["hardware"] = profile.hardware;
  about["worker"] = profile.worker;
  about["timestamp"] = iso_time(profile.measured_ms);
  const GenerationParams sizes = pipeline::profiled_params(submission.spec.params);
  about["input_tokens"] = sizes.max_input_tokens;
  about["output_tokens"] = sizes.max_output_tokens;
  about["budget_s"] = profile.budget_s;
  about["throughput_at_budget"] = throughput_at(profile.latencies, profile.budget_s);
  const double alone_s = profile.latencies.front().latency_mean;
  if (const auto throughput = throughput_at(profile.latencies, kStandardBudgetS)) {
    row["throughput_3p7s"] = *throughput;
  } else {
    leave_unmeasured(row, {"throughput_3p7s"},
                     alone_s > kStandardBudgetS
                         ? concat("one request alone takes ", fixed(alone_s, 1), " s")
                         : concat("the latency is still under 3.7 s with ",
                                  profile.latencies.back().batch_size, " requests in flight"));
  }
}

std::string repo_seen_by(const Submission& submission, const Viewer& viewer) {
  const std::string& repo = submission.spec.model_repo;
  if (is_masked(submission, viewer)) return "private";
  return viewer && submission.is_managed_by(*viewer) ? repo : short_name_of(repo);
}

void add_reward(Json& row, const Submission& submission, const Viewer& viewer) {
  const bool is_default = submission.spec.reward_repo == kDefaultReward;
  if (!submission.reward) {
    row["reward_model"] = is_default && !submission.is_blend() ? Json(kDefaultReward) : Json();
    row["candidate_ranking"] = submission.is_blend()      ? "each member's own"
                               : submission.is_imported() ? "unknown"
                                                          : "mean log-probability";
    return leave_unmeasured(row, {"reward_repo"}, submission.why_no_reward);
  }
  const Source& source = submission.reward->weights.source;
  const bool may_know =
      is_default ? viewer && viewer->is_admin() : may_know_private_names(submission, viewer);
  row["reward_repo"] = source.is_private && !may_know ? "private" : short_name_of(source.location);
  row["reward_model"] = is_default ? Json(kDefaultReward) : row["reward_repo"];
  row["candidate_ranking"] = "reward model";
}

void add_model(Json& row, const Submission& submission, const platforms::Host& host) {
  const Spec& spec = submission.spec;
  row["platform"] = submission.platform();
  row["best_of"] = spec.params.best_of;
  row["max_input_tokens"] = spec.params.max_input_tokens;
  row["max_output_tokens"] = spec.params.max_output_tokens;
  row["unapplied_settings"] = serving::unapplied_settings(submission);
  const Weights* weights = submission.weights();
  if (weights == nullptr) {
    return leave_unmeasured(
        row,
        {"model_architecture", "model_num_parameters", "model_size", "quantization", "gpu_counts"},
        submission.is_blend() ? "each member has its own"
        : submission.remote() ? "a remote endpoint does not tell"
                              : "it was imported");
  }
  const platforms::Traits& traits = platforms::platform_of(*weights).traits;
  row["model_architecture"] = weights->model.architecture;
  row["quantization"] = weights->quantization;
  row["gpu_counts"] = weights->model.gpus;
  if (traits.chooses_its_gpus && weights->model.gpus.empty() && !host.gpus.empty()) {
    leave_unmeasured(row, {"gpu_counts"}, traits.name + " does not tell");
  }
  if (const auto& parameters = weights->model.parameters) {
    row["model_num_parameters"] = *parameters;
    row["model_size"] = model_size(*parameters);
  } else {
    leave_unmeasured(row, {"model_num_parameters", "model_size"}, traits.why_no_parameter_count);
  }
}

void add_standing(Json& row, const Submission& submission, const arena::Standings& standings) {
  const arena::Standing standing = standings.of(submission.id);
  row["num_battles"] = standing.battles;
  row["num_voters"] = standing.rating ? standing.rating->num_voters : 0;
  row["num_failures"] = submission.failures;
  row["num_wins"] = standing.wins;
  row["num_ties"] = standing.ties;
  row["num_both_bad"] = standing.both_bad;
  if (!standing.rating) {
    return leave_unmeasured(
        row,
        {"win_ratio", "controlled_rating", "controlled_lower", "controlled_upper", "celo_rating",
         "rating_lower", "rating_upper", "rating_group", "rank_best", "rank_worst"},
        "it has no votes");
  }
  const rating::ModelRating& rated = *standing.rating;
  row["win_ratio"] = standing.win_ratio();
  row["celo_rating"] = rated.rating.value;
  row["rating_lower"] = rated.rating.lower;
  row["rating_upper"] = rated.rating.upper;
  row["rating_group"] = rated.group;
  row["controlled_rating"] = standing.controlled.value().value;
  row["controlled_lower"] = standing.controlled->lower;
  row["controlled_upper"] = standing.controlled->upper;
  const std::optional<rating::RankRange> rank = standings.rank_of(submission.id);
  if (!rank) return leave_unmeasured(row, {"rank_best", "rank_worst"}, "it is ineligible");
  row["rank_best"] = rank->best;
  row["rank_worst"] = rank->worst;
}

}  // namespace

std::string model_size(std::uint64_t parameters) {
  auto value = static_cast<double>(parameters);
  for (const char* unit : {"", "K", "M"}) {
    if (value < 999.5) return concat(std::lround(value), unit);
    value /= 1000;
  }
  return concat(std::lround(value), "B");
}

Json Records::of(const Submission& submission, const arena::Standings& standings,
                 const Viewer& viewer) const {
  const std::string id = directory.id_seen_by(submission, viewer);
  const std::string repo = repo_seen_by(submission, viewer);
  const Weights* weights = submission.weights();
  const bool has_commit = weights && !weights->source.commit.empty() && id == submission.id;
  Json row;
  row["submission_id"] = id;
  row["model_name"] = directory.name_seen_by(submission, viewer);
  row["display_name"] = row["model_name"];
  row["developer_uid"] = submission.owner;
  row["is_internal_developer"] = submission.is_internal;
  row["status"] = name_of(submission.lifecycle.status);
  row["staged"] = submission.spec.is_staged;
  row["timestamp"] = iso_time(submission.created_ms);
  row["us_pacific_date"] = pacific_date(submission.created_ms);
  row["submission_type"] = submission.is_blend() ? "blend" : "basic";
  row["ranking_group"] = submission.is_blend() ? "blended" : "single";
  for (const Submission& member : submission.members()) {
    row["submissions"].push_back(directory.id_seen_by(member, viewer));
  }
  row["thumbs_up"] = submission.thumbs_up;
  row["thumbs_down"] = submission.thumbs_down;
  row["not_measured"] = Json::object();
  row["model_repo"] = repo;
  row["language_model"] = repo;
  row["model_group"] = utf8_prefix(repo, kModelGroupBytes);
  row["model_revision"] = has_commit ? Json(weights->source.commit) : Json();
  if (const auto reason = arena::ineligible_reason(submission, settings)) {
    row["ineligible_reason"] = *reason;
  }
  add_model(row, submission, host);
  if (is_masked(submission, viewer)) {
    row["developer_uid"] = "private";
    row["is_internal_developer"] = false;
    leave_unmeasured(row, {"model_architecture", "model_num_parameters", "model_size"},
                     "the model is private");
  }
  add_standing(row, submission, standings);
  add_reward(row, submission, viewer);
  add_safety(row, submission, scorer);
  add_profile(row, submission, profiler);
  return row;
}

Json Records::ranked(std::vector<Submission> submissions, const arena::Standings& standings,
                     const Viewer& viewer) const {
  std::ranges::stable_sort(submissions, {}, [&](const Submission& submission) {
    const auto rated = standings.of(submission.id).rating;
    return std::tuple(!rated, rated ? rated->group : 0, rated ? -rated->rating.value : 0.0);
  });
  Json rows = Json::array();
  for (const Submission& submission : submissions) {
    if (submission.lifecycle.status == Status::kFailed && !standings.of(submission.id).rating)
      continue;
    rows.push_back(of(submission, standings, viewer));
  }
  return rows;
}

}  // namespace corral::api
