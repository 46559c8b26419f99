#include "arena/retirer.h"

#include "base/clock.h"
#include "base/text.h"
#include "serving/placement.h"
#include "store/submissions.h"

namespace corral::arena {
namespace {

constexpr double kRetireIntervalS = 0.5;

// For the first in the queue that retirements could ever make room for.
std::uint64_t bytes_to_free(const std::vector<Submission>& active,
                            const std::optional<Submission>& champion, const Settings& settings) {
  std::vector<Submission> lasting;
  for (const Submission& submission : active) {
    if (submission.status == Status::kProtected) lasting.push_back(submission);
  }
  if (champion) lasting.push_back(*champion);
  for (const Submission* waiting : serving::room_queue(active)) {
    if (serving::memory_shortfall_bytes(*waiting, lasting, settings) > 0) continue;
    return serving::memory_shortfall_bytes(*waiting, active, settings);
  }
  return 0;
}

std::vector<rules::Retirement> decide(store::Sql& sql, const Standings& standings,
                                      const Settings& settings) {
  const std::vector<Submission> active = store::active_submissions(sql);
  const std::optional<Submission> champion = find_champion(sql, standings, settings);
  std::vector<rules::Contender> contenders;
  for (const Submission& submission : active) {
    // One that is still deploying cannot be retired, but it does hold its worker.
    if (!is_serving(submission.status) && !submission.needs_worker()) continue;
    const Stint stint = standings.stint_of(submission);
    const auto rated = standings.of(submission.id).rating;
    contenders.push_back(
        {.id = submission.id,
         .score = stint.score,
         .battles = stint.battles,
         .rating = rated ? std::optional(rated->rating.value) : std::nullopt,
         .is_eligible = is_serving(submission.status) && !ineligible_reason(submission, settings),
         .is_exempt =
             submission.status != Status::kDeployed || (champion && champion->id == submission.id),
         .worker = submission.is_native() ? serving::worker_name(submission) : "",
         .worker_bytes = submission.model.worker_memory_bytes});
  }
  const auto& set = settings.retirement;
  return rules::choose_retirements(contenders,
                                   {set.alpha, set.battle_budget, set.keep_best, set.least_battles},
                                   bytes_to_free(active, champion, settings));
}

void retire(store::Sql& sql, const rules::Retirement& retirement, const Settings& settings) {
  Submission submission = store::get_submission(sql, retirement.id);
  store::supersede(sql, submission, Status::kInactive, retirement.reason);
  // One that only gave up its room has not lost, so it keeps its files.
  if (retirement.cause == rules::Cause::kRoomNeeded) return;
  submission.teardown_due_ms = now_ms() + std::int64_t{settings.retirement.grace_s} * 1000;
  store::update_submission(sql, submission);
  store::append_log(sql, submission.id,
                    "It will be torn down at " + iso_time(submission.teardown_due_ms) +
                        " unless it is redeployed.");
}

}  // namespace

Retirer::Retirer(const net::Executor& executor, const Settings& settings, store::Database& database,
                 Leaderboard& leaderboard, std::function<void()> on_change)
    : settings_(settings),
      database_(database),
      leaderboard_(leaderboard),
      on_change_(std::move(on_change)),
      rounds_(executor) {}

net::Task<> Retirer::run() {
  return rounds_.run(kRetireIntervalS, "Retiring", [this] { return round(); });
}

net::Task<> Retirer::round() {
  if (settings_.retirement.automatic) co_await apply(false);
  co_await tear_down_due();
}

net::Task<std::vector<rules::Retirement>> Retirer::apply(bool dry_run) {
  const StandingsPtr standings = co_await leaderboard_.fresh_standings();
  std::vector<rules::Retirement> chosen =
      co_await database_.read([&](store::Sql& sql) { return decide(sql, *standings, settings_); });
  if (dry_run || chosen.empty()) co_return chosen;
  co_await database_.write([&](store::Sql& sql) {
    chosen = decide(sql, *standings, settings_);  // a command may have come in between
    for (const rules::Retirement& retirement : chosen) retire(sql, retirement, settings_);
  });
  on_change_();
  co_return chosen;
}

net::Task<> Retirer::tear_down_due() {
  const auto due = [](store::Sql& sql) {
    return store::submissions_due_for_teardown(sql, now_ms());
  };
  if ((co_await database_.read(due)).empty()) co_return;
  co_await database_.write([&](store::Sql& sql) {
    for (Submission& submission : due(sql)) {
      store::supersede(sql, submission, Status::kTorndown,
                       "its grace period after retiring is over");
    }
  });
  on_change_();
}

}  // namespace corral::arena
