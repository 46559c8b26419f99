#include "arena/leaderboard/champion.h"

#include "arena/leaderboard/verdicts.h"
#include "store/events.h"
#include "store/promotions.h"
#include "store/submissions.h"
#include "store/titles.h"

namespace corral::arena {
namespace {

const std::string kTitleLock = "title";

bool may_hold_title(const Submission& submission, const Settings& settings) {
  return meets_voters(submission, settings) && !ineligible_reason(submission, settings);
}

std::optional<Submission> find_promoted(store::Sql& sql) {
  const auto promotion = store::last_promotion(sql);
  if (!promotion) return std::nullopt;
  Submission promoted = store::get_submission(sql, promotion->submission_id);
  return promoted.is_serving() ? std::optional(std::move(promoted)) : std::nullopt;
}

bool is_away(const std::optional<Submission>& holder) {
  return holder && holder->lifecycle.status == Status::kPending;
}

Reign reign_of(const std::string& champion, const std::vector<rules::Claimant>& claimants,
               StandingsPtr standings) {
  Reign reign{.champion = champion, .standings = std::move(standings)};
  std::pair best(false, 0.0);
  for (const rules::Claimant& one : claimants) {
    if (!rules::is_better(one.against_holder)) continue;
    reign.challengers.insert(one.id);
    const std::pair merit(one.against_holder->spread.is_crowd(), one.against_holder->gap.value);
    if (merit < best) continue;
    best = merit;
    reign.best_challenger = one.id;
  }
  return reign;
}

void announce_title(store::Sql& sql, const std::string& id, const std::string& former,
                    const std::string& reason) {
  store::append_event_about(
      sql, "champion.changed", store::get_submission(sql, id),
      id + " is now the champion: " + reason,
      {{"reason", reason}, {"champion_id", former.empty() ? Json() : Json(former)}});
}

void pass_title(store::Sql& sql, const rules::Succession& heir, const std::string& champion) {
  using enum store::TitleKind;
  if (is_away(store::find_submission(sql, store::read_titles(sql).holder))) {
    store::push_title(sql, heir.id, kStandIn);
    store::append_log(sql, heir.id, "It stands in while the champion is deployed again.");
    store::append_event_about(sql, "champion.stand_in", store::get_submission(sql, heir.id),
                              heir.id + " stands in while the champion is deployed again.");
    return;
  }
  store::push_title(sql, heir.id, heir.is_by_verdict ? kByVerdict : kByDefault);
  store::append_log(sql, heir.id, "It is now the champion: " + heir.reason + ".");
  announce_title(sql, heir.id, champion, heir.reason);
  if (champion.empty()) return;
  store::append_log(sql, champion, "Another model has taken the title of champion.");
}

bool is_rated_above(const Standings& standings, const std::string& id, const std::string& other) {
  const auto own = standings.of(id).rating;
  const auto others = standings.of(other).rating;
  return own && others && own->group == others->group && own->rating.value > others->rating.value;
}

}  // namespace

std::optional<Submission> find_champion(store::Sql& sql, const Settings& settings) {
  if (auto promoted = find_promoted(sql)) return promoted;
  const store::Titles titles = store::read_titles(sql);
  std::optional<Submission> found = store::find_submission(sql, titles.holder);
  if (is_away(found)) found = store::find_submission(sql, titles.stand_in);
  if (found && !may_hold_title(*found, settings)) found.reset();
  return found;
}

std::string champion_id(store::Sql& sql, const Settings& settings) {
  const std::optional<Submission> champion = find_champion(sql, settings);
  return champion ? champion->id : "";
}

// A keyless visitor's battles count only as a crowd's votes do, or they could hide any failures.
rules::Reliability reliability_of(const Submission& submission, const Standings& standings) {
  const rules::Stint stint = standings.stint_of(submission);
  const std::int64_t rated = stint.crowd_battles > 0 ? stint.crowd_battles : stint.battles();
  return {std::max(rated, submission.answered), submission.failures, submission.failed_voters};
}

void undo_title(store::Sql& sql, const std::map<std::string, std::int64_t>& voted_on,
                const Standings& standings) {
  const store::Titles titles = store::read_titles(sql);
  if (!titles.is_by_verdict || is_rated_above(standings, titles.holder, titles.former)) return;
  if (!voted_on.contains(titles.holder) && !voted_on.contains(titles.former)) return;
  const std::optional<Submission> former = store::find_submission(sql, titles.former);
  if (!former || !(former->is_serving() || is_away(former))) return;
  store::pop_title(sql);
  store::append_log(sql, titles.holder,
                    "It has lost the title of champion, which excluded votes gave it.");
  store::append_log(sql, former->id,
                    "It has the title of champion again, since votes were excluded.");
  // A promoted model stays the champion, whoever holds the title.
  if (find_promoted(sql)) return;
  announce_title(sql, former->id, titles.holder, "the votes that took its title were excluded");
}

net::Task<std::string> Champion::current_id() {
  if (leaderboard_.is_slow() || !leaderboard_.last_standings()->are_known()) {
    const std::optional<Submission> found =
        co_await database_.read([this](store::Sql& sql) { return find_champion(sql, settings_); });
    if (found) co_return found->id;
  }
  const Reign reign = co_await review();
  co_return reign.champion;
}

net::Task<Submission> Champion::get() {
  const auto find = [this](store::Sql& sql) { return find_champion(sql, settings_); };
  std::optional<Submission> found = co_await database_.read(find);
  if (!found) {
    co_await review();
    found = co_await database_.read(find);
  }
  if (!found) throw not_found("There is no champion, since no eligible submission is deployed.");
  co_return *std::move(found);
}

Champion::Field Champion::read_field(store::Sql& sql) const {
  Field field{store::serving_submissions(sql), champion_id(sql, settings_),
              find_promoted(sql).has_value()};
  std::erase_if(field.eligible, [&](const auto& one) { return !may_hold_title(one, settings_); });
  return field;
}

net::Task<std::vector<rules::Claimant>> Champion::claimants_in(const Field& field,
                                                               StandingsPtr standings) {
  if (compared_in_.lock() != standings || compared_with_ != field.champion) comparisons_.clear();
  compared_in_ = standings;
  compared_with_ = field.champion;
  co_return co_await net::blocking([&] {
    std::vector<rules::Claimant> claimants;
    for (const Submission& one : field.eligible) {
      const auto [known, is_new] = comparisons_.try_emplace(one.id);
      // An import must not change by itself what the champion's users get.
      const bool is_tried_here =
          !standings->has_imported_votes || standings->stint_of(one).crowd_battles > 0;
      if (is_new && standings->fit && is_tried_here) {
        known->second = rules::against_champion(*standings->fit, one.id, field.champion);
      }
      claimants.push_back(
          {one.id, standings->of(one.id).rating, reliability_of(one, *standings), known->second});
    }
    return claimants;
  });
}

net::Task<Reign> Champion::review() {
  co_await leaderboard_.standings();
  const net::Guard turn = co_await locks_.lock(kTitleLock);
  const StandingsPtr standings = leaderboard_.last_standings();
  // It goes round again after a change, to compare the others with the new champion.
  for (bool has_moved = false;; has_moved = true) {
    const Field field =
        co_await database_.read([this](store::Sql& sql) { return read_field(sql); });
    const std::vector<rules::Claimant> claimants = co_await claimants_in(field, standings);
    const auto heir =
        rules::next_champion(claimants, field.champion, settings_.retirement.least_battles);
    const bool may_decide = standings->fit || field.champion.empty();  // saved ones fill a vacancy
    if (!heir || !may_decide || field.is_promoted || has_moved) {
      co_return reign_of(field.champion, claimants, standings);
    }
    co_await database_.write([&](store::Sql& sql) {
      // A command, an exclusion or another server may have come in between.
      if (champion_id(sql, settings_) != field.champion) return;
      if (standings->fit && store::exclusions(sql) != standings->excluded) return;
      const auto winner = std::ranges::find(claimants, heir->id, &rules::Claimant::id);
      if (const auto& won = winner->against_holder; won && heir->is_by_verdict)
        announce_verdict(sql, heir->id, field.champion, *won);
      pass_title(sql, *heir, field.champion);
    });
  }
}

}  // namespace corral::arena
