#include "arena/battles.h"

#include "arena/blindness.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
#include "store/battles.h"
#include "store/submissions.h"

namespace corral::arena {
namespace {

// A submission that fails is passed over for this long, and twice as long each further time.
constexpr std::int64_t kFirstRestMs = 5'000;
constexpr std::int64_t kLongestRestMs = 300'000;

}  // namespace

Battles::Battles(const net::Executor& executor, const Settings& settings, store::Database& database,
                 const auth::Vault& vault, serving::Replier& replier,
                 const Leaderboard& leaderboard)
    : settings_(settings),
      database_(database),
      vault_(vault),
      replier_(replier),
      leaderboard_(leaderboard),
      lineups_(executor, settings, database),
      random_(std::stoull(random_hex(8), nullptr, 16)) {}

net::Task<OpenedBattle> Battles::open(std::string opener, std::string voter,
                                      chat::Conversation conversation, double timeout_s) {
  const std::shared_ptr<const Lineup> lineup = co_await lineups_.current();
  const Match match = choose(*lineup);
  Side a;
  Side b;
  std::vector<net::Task<>> replies;
  replies.push_back(net::into(reply(*match.a, conversation, timeout_s), a));
  replies.push_back(net::into(reply(*match.b, conversation, timeout_s), b));
  try {
    co_await net::all(std::move(replies));
  } catch (const Error&) {
    ++counts_.failed;
    throw;
  }

  const rating::Style style = rating::style_between(a.text, b.text);
  const Battle battle{.id = random_hex(16),
                      .opener = vault_.pseudonym(opener),
                      .voter = vault_.pseudonym(voter),
                      .model_a = match.a->id,
                      .model_b = match.b->id,
                      .created_ms = now_ms(),
                      .is_blind = a.is_blind && b.is_blind,
                      .style_length = style.length,
                      .style_markdown = style.markdown,
                      .competition_id = match.competition_id};
  co_await database_.append(
      [&](store::Sql& sql) { store::insert_battle(sql, battle, conversation, a.text, b.text); });
  ++counts_.opened;
  co_return OpenedBattle{battle.id, a.text, b.text};
}

net::Task<Revealed> Battles::vote(std::string opener, std::string battle_id, Winner winner) {
  bool is_new = false;
  const Battle battle = co_await database_.append([&](store::Sql& sql) {
    std::optional<Battle> found = store::find_battle(sql, battle_id);
    if (!found) throw not_found("There is no such battle.");
    if (found->opener != vault_.pseudonym(opener)) {
      throw forbidden("Only whoever opened a battle can vote on it.");
    }
    const std::optional<Winner> earlier = store::record_vote(sql, *found, winner);
    if (earlier && earlier != winner)
      throw conflict("This battle already has the vote '" + name_of(*earlier) + "'.");
    is_new = !earlier;
    return *std::move(found);
  });
  if (is_new) ++counts_.votes[winner];
  Revealed models;
  models.a = co_await contestant(battle.model_a);
  models.b = co_await contestant(battle.model_b);
  co_return models;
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

bool Battles::is_battle_turn() {
  return std::uniform_real_distribution<double>()(random_) < settings_.arena.battle_share;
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
  const auto is_resting = [&, now = now_ms()](const Submission* entrant) {
    const auto rest = resting_.find(entrant->id);
    return rest != resting_.end() && rest->second.until_ms > now;
  };
  if (std::ssize(entrants) - std::ranges::count_if(entrants, is_resting) >= 2) {
    std::erase_if(entrants, is_resting);
  }
  const auto is_free = [&](const Submission& entrant) {
    return replier_.is_free(entrant, settings_.arena.busy_replies);
  };
  const Competition* competition = draw_competition(lineup.competitions, entrants, random_);
  if (competition == nullptr) {
    return Match{draw_pair(entrants, is_free, &leaderboard_.last_standings(), random_)};
  }
  std::erase_if(entrants,
                [&](const Submission* one) { return !competition->has_enrolled(one->id); });
  return Match{draw_pair(entrants, is_free, nullptr, random_), competition->id};
}

net::Task<Battles::Side> Battles::reply(const Submission& submission,
                                        const chat::Conversation& conversation, double timeout_s) {
  serving::Answer answer;
  try {
    answer = co_await replier_.reply(submission, conversation, timeout_s);
  } catch (const serving::Overloaded&) {
    throw unavailable("The models are busy; try again in a moment.");
  } catch (const Error& error) {
    const bool was_refused = error.kind() == ErrorKind::kInvalid;
    rest_after_failure(submission.id, was_refused);
    log_warning(concat(submission.id, " failed in a battle: ", error.what()));
    if (was_refused) throw invalid("One of the two models cannot take this conversation.");
    throw unavailable("One of the two models did not answer; try again.");
  }
  resting_.erase(submission.id);
  const auto is_named = [&](const Submission& model) {
    const bool wrote_it = model.id == submission.id || model.id == answer.answered_by;
    return wrote_it && names_its_model(answer.text, model, conversation);
  };
  co_return Side{answer.text,
                 !is_named(submission) && std::ranges::none_of(submission.members, is_named)};
}

// Requests that fail together count once. A refused conversation may be the sender's fault, so it
// never lengthens a rest.
void Battles::rest_after_failure(const std::string& id, bool was_refused) {
  Rest& rest = resting_[id];
  if (rest.until_ms > now_ms()) return;
  rest.length_ms =
      was_refused ? kFirstRestMs : std::clamp(2 * rest.length_ms, kFirstRestMs, kLongestRestMs);
  rest.until_ms = now_ms() + rest.length_ms;
}

}  // namespace corral::arena
