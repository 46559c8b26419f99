#include "arena/battles/battles.h"

#include "arena/battles/blindness.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
#include "store/battles.h"
#include "store/failures.h"
#include "store/feedback.h"
#include "store/submissions.h"

namespace corral::arena {
namespace {

// A submission that fails is passed over for this long, and twice as long each further time.
constexpr std::int64_t kFirstBackoffMs = 5'000;
constexpr std::int64_t kLongestBackoffMs = 300'000;

// An id is in four indexes, so its length shows in the database's size. It need not be secret,
// since only a battle's opener can vote on it.
constexpr std::size_t kBattleIdBytes = 10;

// To store the count after each battle would slow them all.
constexpr std::int64_t kAnsweredStoredAtOnce = 64;

}  // namespace

Battles::Battles(const net::Executor& executor, const Settings& settings, store::Database& database,
                 const Vault& vault, serving::Replier& replier, const Leaderboard& leaderboard,
                 Champion& champion)
    : settings_(settings),
      database_(database),
      vault_(vault),
      replier_(replier),
      leaderboard_(leaderboard),
      champion_(champion),
      lineups_(executor, settings, database),
      random_(std::stoull(random_hex(8), nullptr, 16)) {}

net::Task<OpenedBattle> Battles::open(Participant who, chat::Conversation conversation,
                                      double timeout_s) {
  const std::shared_ptr<const Lineup> lineup = co_await lineups_.current();
  // A vacant title goes by the ratings, so it is filled before one more vote can decide it.
  if (lineup->is_title_vacant) co_await champion_.review();
  const Match match = choose(*lineup);
  Side a;
  Side b;
  std::vector<net::Task<>> replies;
  replies.push_back(net::into(reply(*match.a, who.voter, conversation, timeout_s), a));
  replies.push_back(net::into(reply(*match.b, who.voter, conversation, timeout_s), b));
  try {
    co_await net::all(std::move(replies));
  } catch (const Error&) {
    ++counts_.failed;
    throw;
  }
  co_return co_await keep(who, match, conversation, a, b);
}

// Apart from `open`, so that the thousands of battles that wait for replies hold none of this.
net::Task<OpenedBattle> Battles::keep(const Participant& who, const Match& match,
                                      const chat::Conversation& conversation, const Side& a,
                                      const Side& b) {
  if (a.was_refused || b.was_refused) {
    ++counts_.failed;
    // What both refuse is the sender's fault.
    if (a.was_refused != b.was_refused)
      co_await record_failure((a.was_refused ? match.a : match.b)->id, who.voter);
    throw invalid("One of the two models cannot take this conversation.");
  }

  const bool are_same = trim(a.text) == trim(b.text);
  const rating::Style style = rating::style_between(a.text, b.text);
  const Battle battle{.id = random_hex(kBattleIdBytes),
                      .opener = vault_.pseudonym(who.opener),
                      .voter = vault_.pseudonym(who.voter),
                      .model_a = match.a->id,
                      .model_b = match.b->id,
                      .created_ms = now_ms(),
                      .is_blind = a.is_blind && b.is_blind && !are_same,
                      .style_length = style.length,
                      .style_markdown = style.markdown,
                      .competition_id = match.competition_id,
                      .losses_a = a.losses,
                      .losses_b = b.losses,
                      .is_keyless = who.is_keyless,
                      .tags = with_automatic_tags(who.tags, conversation),
                      .usage_a = a.usage,
                      .usage_b = b.usage};
  const auto turnout_of = [&](const Submission& model, const Side& side) {
    using enum Turnout::Flaw;
    return Turnout::Side{model.id, !side.is_blind ? kNamedItself : are_same ? kSameReplies : kNone};
  };
  const auto stalled = turnout_.count_battle(turnout_of(*match.a, a), turnout_of(*match.b, b));
  std::vector<std::string> due;
  for (const std::string& id : {battle.model_a, battle.model_b}) {
    if (who.is_keyless || ++answered_[id] < kAnsweredStoredAtOnce) continue;
    answered_.erase(id);
    due.push_back(id);
  }
  co_await database_.append([&](store::Sql& sql) {
    for (const std::string& id : due) store::add_answered(sql, id, kAnsweredStoredAtOnce);
    store::insert_battle(sql, battle, conversation, a.text, b.text);
    for (const auto& [id, entry] : stalled) store::append_log(sql, id, entry, "WARNING");
  });
  ++counts_.opened;
  co_return OpenedBattle{battle.id, a.text, b.text, are_same ? match.a->id : ""};
}

net::Task<Revealed> Battles::vote(std::string opener, std::string battle_id, Winner winner) {
  bool is_new = false;
  const Battle battle = co_await database_.append([&](store::Sql& sql) {
    std::optional<Battle> found = store::find_battle(sql, battle_id);
    if (!found) {
      throw not_found(
          "There is no such battle. One that waits too long for its vote is dropped; send the "
          "message again.");
    }
    if (found->opener != vault_.pseudonym(opener)) {
      throw forbidden("Only whoever opened a battle can vote on it.");
    }
    const std::optional<Winner> earlier = store::record_vote(sql, *found, winner);
    if (earlier && earlier != winner)
      throw conflict("This battle already has the vote '" + name_of(*earlier) + "'.");
    is_new = !earlier;
    return *std::move(found);
  });
  if (is_new) {
    ++counts_.votes[winner];
    if (battle.is_blind) turnout_.count_rated_vote(battle.model_a, battle.model_b);
    replier_.count_voted(battle.model_a, battle.losses_a, battle.usage_a);
    replier_.count_voted(battle.model_b, battle.losses_b, battle.usage_b);
  }
  Revealed models;
  models.a = co_await contestant(battle.model_a);
  models.b = co_await contestant(battle.model_b);
  co_return models;
}

net::Task<Feedback> Battles::give_feedback(Feedback feedback, std::string voter,
                                           std::string conversation) {
  feedback.voter = vault_.pseudonym(voter);
  if (conversation.empty()) conversation = random_hex(16);
  feedback.id = vault_.pseudonym(
      concat("feedback:", feedback.voter, feedback.submission_id, "\n", conversation));
  co_await database_.write([&](store::Sql& sql) { store::save_feedback(sql, feedback); });
  co_return feedback;
}

// A submission's names never change, so any copy of it will do.
net::Task<std::shared_ptr<const Submission>> Battles::contestant(std::string id) {
  const std::shared_ptr<const Lineup> lineup = lineups_.last();
  const auto found = std::ranges::find(lineup->entrants, id, &Submission::id);
  if (found != lineup->entrants.end()) co_return std::shared_ptr<const Submission>(lineup, &*found);
  co_return co_await database_.read([&](store::Sql& sql) {
    return std::make_shared<const Submission>(store::get_submission(sql, id));
  });
}

net::Task<std::vector<Submission>> Battles::answerers(Submission champion) {
  const std::shared_ptr<const Lineup> lineup = co_await lineups_.current();
  const auto merit = [&](const Submission& one) {
    const auto rated = leaderboard_.last_standings()->of(one.id).rating;
    return std::tuple(one.id != champion.id, !is_backed_off(one.id), rated.has_value(),
                      rated ? rated->rating.value : 0);
  };
  const auto other = std::ranges::max_element(lineup->entrants, {}, merit);
  std::vector<Submission> order{champion};
  if (other != lineup->entrants.end() && other->id != champion.id) {
    const bool goes_first = is_backed_off(champion.id) && !is_backed_off(other->id);
    order.insert(goes_first ? order.begin() : order.end(), *other);
  }
  co_return order;
}

bool Battles::is_backed_off(const std::string& id) const {
  const auto backoff = backoffs_.find(id);
  return backoff != backoffs_.end() && backoff->second.until_ms > now_ms();
}

bool Battles::is_battle_turn() {
  return std::uniform_real_distribution<double>()(random_) < settings_.arena.battle_share;
}

rules::Entrant Battles::as_matchmaker_sees(const Submission& entrant, const Lineup& lineup) const {
  const StandingsPtr standings = leaderboard_.last_standings();
  rules::Entrant seen{.battles = standings->stint_of(entrant).battles(),
                      .is_champion = entrant.id == lineup.champion,
                      .is_stalled = turnout_.is_stalled(entrant.id)};
  if (const auto rated = standings->of(entrant.id).rating) {
    seen.rating = rated->rating;
    seen.group = rated->group;
  }
  return seen;
}

Battles::Match Battles::choose(const Lineup& lineup) {
  Field entrants;
  entrants.reserve(lineup.entrants.size());
  for (const Submission& entrant : lineup.entrants) entrants.push_back(&entrant);
  if (entrants.size() < 2) {
    throw unavailable(concat("A battle needs two deployed models that may meet voters, and there ",
                             entrants.empty() ? "are none." : "is one."));
  }

  // The failing are passed over unless the battle cannot happen without them.
  Field healthy = entrants;
  std::erase_if(healthy, [&](const Submission* entrant) { return is_backed_off(entrant->id); });
  if (healthy.size() >= 2) entrants = std::move(healthy);
  const auto is_free = [&](const Submission& entrant) {
    return replier_.is_free(entrant, settings_.arena.busy_replies);
  };
  const Competition* competition = draw_competition(lineup.competitions, entrants, random_);
  if (competition == nullptr) {
    const auto describe = [&](const Submission& one) { return as_matchmaker_sees(one, lineup); };
    return Match{draw_pair(entrants, is_free, describe, random_)};
  }
  std::erase_if(entrants,
                [&](const Submission* one) { return !competition->has_enrolled(one->id); });
  return Match{draw_pair(entrants, is_free, nullptr, random_), competition->id};
}

net::Task<Battles::Side> Battles::reply(const Submission& submission, const std::string& voter,
                                        const chat::Conversation& conversation, double timeout_s) {
  const Submission& speaker = serving::pick_speaker(submission);
  const serving::ReplyOptions options{
      .counted_for = submission.id, .is_counted_later = true, .hides_cause = true};
  serving::Answer answer;
  std::optional<ErrorKind> failure;
  try {
    answer =
        co_await replier_.reply(serving::chat_model_of(speaker), conversation, timeout_s, options);
  } catch (const serving::Overloaded&) {
    throw unavailable("The models are busy; try again in a moment.");
  } catch (const Error& error) {
    failure = error.kind();
    log_warning(concat(submission.id, " failed in a battle: ", error.what()));
  }
  if (failure) {
    const bool was_refused = failure == ErrorKind::kInvalid;
    back_off(submission.id, was_refused);
    if (was_refused) co_return Side{.was_refused = true};
    co_await record_failure(submission.id, voter);
    throw unavailable("One of the two models did not answer; try again.");
  }
  backoffs_.erase(submission.id);
  const bool is_named =
      names_its_model(answer.text, speaker, conversation) ||
      (submission.is_blend() && names_its_model(answer.text, submission, conversation));
  co_return Side{answer.text, !is_named, answer.losses(), answer.usage};
}

net::Task<> Battles::record_failure(const std::string& id, const std::string& voter) {
  const std::int64_t answered = std::exchange(answered_[id], 0);
  co_await database_.append([&](store::Sql& sql) {
    store::add_answered(sql, id, answered);
    store::add_failure(sql, id, vault_.pseudonym(voter));
  });
}

// Requests that fail together count once. A refused conversation may be the sender's fault, so it
// never lengthens a backoff.
void Battles::back_off(const std::string& id, bool was_refused) {
  Backoff& backoff = backoffs_[id];
  if (backoff.until_ms > now_ms()) return;
  backoff.length_ms = was_refused
                          ? kFirstBackoffMs
                          : std::clamp(2 * backoff.length_ms, kFirstBackoffMs, kLongestBackoffMs);
  backoff.until_ms = now_ms() + backoff.length_ms;
}

}  // namespace corral::arena
