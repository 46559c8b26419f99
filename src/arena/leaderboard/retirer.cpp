#include "arena/leaderboard/retirer.h"

#include <cmath>

#include "base/clock.h"
#include "base/text.h"
#include "fleet/capacity/capacity.h"
#include "fleet/pipeline/lifecycle.h"
#include "store/experiments.h"
#include "store/replays.h"
#include "store/submissions.h"
#include "store/votes.h"

namespace corral::arena {
namespace {

constexpr double kRetireIntervalS = 0.5;

bool awaits_score(const Submission& submission) {
  return !submission.is_classifier() && !submission.spec.is_staged &&
         submission.evaluation.safety.state <= MeasurementState::kRunning;
}

rules::Policy policy_of(const Settings& settings) {
  const auto& set = settings.retirement;
  return {set.alpha, set.battle_budget, set.keep_best, set.least_battles};
}

std::vector<rules::Retirement> decide(store::Sql& sql, const Standings& standings,
                                      const Reign& reign, const Settings& settings,
                                      const platforms::Host& host) {
  if (champion_id(sql, settings) != reign.champion) return {};  // the next round decides
  if (store::exclusions(sql) != standings.excluded) return {};
  // If every challenger of a weak champion kept its memory, no newcomer would get any.
  std::set<std::string> kept = store::needed_by_replays(sql);
  kept.merge(store::submissions_in_experiment(sql));
  kept.insert({reign.champion, reign.best_challenger});
  // A replay's own submissions take turns in memory, however few battles they have had.
  std::set<std::string> replaying;
  for (const Replay& replay : store::running_replays(sql)) {
    replaying.insert(replay.definition.judge.id);
    for (const ReplayModel& model : replay.definition.models) replaying.insert(model.id);
  }
  const Occupants occupants = store::read_occupants(sql);
  const capacity::Shortfall to_free = capacity::room_to_free(occupants, kept, host);
  const capacity::SharingGroups groups(occupants, to_free.resource, host);
  std::vector<rules::Contender> contenders;
  for (const Submission& submission : occupants.active) {
    // One that is still deploying cannot be retired, but it does hold its workers.
    if (!submission.lifecycle.needs_workers()) continue;
    const auto rated = standings.of(submission.id).rating;
    contenders.push_back(
        {.id = submission.id,
         .stint = standings.stint_of(submission),
         .rating = standings.rating_of(submission.id),
         .has_crowd = rated && rated->has_crowd,
         .is_eligible = submission.is_serving() && !ineligible_reason(submission, settings),
         .is_exempt = !submission.is_serving() || submission.lifecycle.is_protected ||
                      kept.contains(submission.id),
         .is_challenger =
             reign.challengers.contains(submission.id) || replaying.contains(submission.id),
         .worker = groups.group_of(submission),
         .worker_bytes = groups.bytes(groups.group_of(submission)),
         .gets_battles = (meets_voters(submission, settings) || awaits_score(submission)) &&
                         !replaying.contains(submission.id)});
  }
  return rules::choose_retirements(contenders, policy_of(settings), to_free.bytes, groups.shared());
}

void retire(store::Sql& sql, const rules::Retirement& retirement, const Settings& settings) {
  Submission submission = store::get_submission(sql, retirement.id);
  submission.lifecycle.retired_for = retirement.cause;
  pipeline::supersede(sql, submission, Status::kInactive, retirement.reason);
  // One that was only unloaded to free memory has not lost, so it keeps its files.
  if (retirement.cause == RetirementCause::kRoomNeeded) return;
  submission.lifecycle.teardown_due_ms =
      now_ms() + std::int64_t{settings.retirement.grace_s} * 1000;
  store::update_submission(sql, submission);
  store::append_log(sql, submission.id,
                    "It will be torn down at " + iso_time(submission.lifecycle.teardown_due_ms) +
                        " unless it is redeployed.");
}

// The best-rated of those unloaded for memory that fits now. Whoever is new goes first.
std::optional<Submission> next_to_return(store::Sql& sql, const Standings& standings,
                                         const platforms::Host& host) {
  std::vector<Submission> unloaded = store::unloaded_submissions(sql);
  if (unloaded.empty()) return std::nullopt;
  const Occupants occupants = store::read_occupants(sql);
  // A staged model never loses, so it would keep a live one out for ever. It gets an hour.
  constexpr std::int64_t kStagedStayMs = kHourMs;
  const std::set<std::string> needed = store::needed_by_replays(sql);
  Occupants without_staged = occupants;
  std::erase_if(without_staged.active, [&](const Submission& one) {
    return one.spec.is_staged && one.lifecycle.status == Status::kDeployed &&
           !needed.contains(one.id) && now_ms() - one.lifecycle.changed_ms > kStagedStayMs;
  });
  const auto is_preparing = [](const auto& one) {
    return one.lifecycle.phase == Phase::kPreparing;
  };
  if (std::ranges::any_of(occupants.active, is_preparing)) return std::nullopt;
  std::ranges::stable_sort(unloaded, std::greater(),
                           [&](const Submission& one) { return standings.rating_of(one.id); });
  for (Submission& one : unloaded) {
    const Occupants& others = one.spec.is_staged ? occupants : without_staged;
    if (capacity::shortfall_of(capacity::workers_of(one), others, host)) continue;
    one.lifecycle.changed_ms = now_ms();
    if (capacity::place_in_queue(one, others, host) == 0) return std::move(one);
  }
  return std::nullopt;
}

void undo_retirements(store::Sql& sql, const std::map<std::string, std::int64_t>& voted_on,
                      const Standings& standings, const Settings& settings) {
  for (const auto& [id, last_vote] : voted_on) {
    const Submission submission = store::get_submission(sql, id);
    const Lifecycle& life = submission.lifecycle;
    if (!life.retired_for || life.retired_for == RetirementCause::kRoomNeeded) continue;
    if (last_vote <= life.deployed_after_vote) continue;
    // A model retires on the very vote that is enough, so without any one of its voters the rest
    // fall just short. One that would have to be fetched again must be missing half the case.
    rules::Policy policy = policy_of(settings);
    if (life.status == Status::kTorndown) {
      policy.alpha = std::sqrt(policy.alpha);
      policy.battle_budget = (policy.battle_budget + 1) / 2;
    }
    if (rules::cause_on_merit(standings.stint_of(submission), policy)) continue;
    pipeline::bring_back(sql, submission, "the votes that retired it have been excluded");
  }
}

}  // namespace

Retirer::Retirer(const net::Executor& executor, const Settings& settings,
                 const platforms::Host& host, const store::Lease& lease, Leaderboard& leaderboard,
                 Champion& champion, std::function<void()> on_change)
    : settings_(settings),
      host_(host),
      database_(lease.database()),
      lease_(lease),
      leaderboard_(leaderboard),
      champion_(champion),
      on_change_(std::move(on_change)),
      rounds_(executor) {}

net::Task<> Retirer::run() {
  return rounds_.run(kRetireIntervalS, "Retiring", [this] { return round(); });
}

net::Task<> Retirer::round() {
  // Its writes need no lease: each decision is made again inside them, by any server that is asked.
  if (!lease_.is_held()) co_return;
  co_await undo_exclusions(leaderboard_.last_standings());
  if (settings_.retirement.automatic) {
    co_await apply(false);
  } else {
    co_await champion_.review();
  }
}

net::Task<std::vector<rules::Retirement>> Retirer::apply(bool dry_run) {
  co_await leaderboard_.fresh_standings();
  const Reign reign = co_await champion_.review();
  const Standings& standings = *reign.standings;
  std::vector<rules::Retirement> chosen;
  if (!standings.fit) co_return chosen;
  const bool has_work = co_await database_.read([&](store::Sql& sql) {
    chosen = decide(sql, standings, reign, settings_, host_);
    return !chosen.empty() || next_to_return(sql, standings, host_);
  });
  if (dry_run || !has_work) co_return chosen;
  co_await database_.write([&](store::Sql& sql) {
    // A command may have come in between.
    chosen = decide(sql, standings, reign, settings_, host_);
    for (const rules::Retirement& retirement : chosen) retire(sql, retirement, settings_);
    if (!chosen.empty()) return;
    if (const auto returning = next_to_return(sql, standings, host_)) {
      pipeline::bring_back(sql, *returning, "there is room for it again");
    }
  });
  on_change_();
  co_return chosen;
}

net::Task<> Retirer::set_excluded(std::string voter, bool is_excluded) {
  co_await database_.write([&](store::Sql& sql) { store::set_excluded(sql, voter, is_excluded); });
  const StandingsPtr standings = co_await leaderboard_.fresh_standings();
  co_await undo_exclusions(standings);
}

// The exclusions that are owed this are stored, so a round finishes what a request did not. They
// wait for standings that show them.
net::Task<> Retirer::undo_exclusions(StandingsPtr standings) {
  const std::vector<std::string> owed = co_await database_.read(store::new_exclusions);
  if (owed.empty()) co_return;
  co_await database_.write([&](store::Sql& sql) {
    if (!standings->fit || store::exclusions(sql) != standings->excluded) return;
    for (const std::string& voter : store::new_exclusions(sql)) {
      const std::map<std::string, std::int64_t> voted_on = store::last_votes_of(sql, voter);
      undo_retirements(sql, voted_on, *standings, settings_);
      undo_title(sql, voted_on, *standings);
      store::settle_exclusion(sql, voter);
    }
  });
  on_change_();
}

}  // namespace corral::arena
