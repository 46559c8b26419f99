#include "arena/battles.h"

#include "arena/matchmaker.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
#include "store/battles.h"
#include "store/submissions.h"

namespace corral::arena {

Battles::Battles(const Settings& settings, store::Database& database, const auth::Vault& vault,
                 serving::Replier& replier, const Leaderboard& leaderboard)
    : settings_(settings),
      database_(database),
      vault_(vault),
      replier_(replier),
      leaderboard_(leaderboard),
      random_(std::stoull(random_hex(8), nullptr, 16)) {}

net::Task<OpenedBattle> Battles::open(std::string opener, std::string voter,
                                      chat::Conversation conversation) {
  const Contestants contestants = co_await choose();
  OpenedBattle opened{random_hex(16)};
  std::vector<net::Task<>> replies;
  replies.push_back(reply(contestants.a, conversation, opened.reply_a));
  replies.push_back(reply(contestants.b, conversation, opened.reply_b));
  co_await net::all(std::move(replies));

  const Battle battle{opened.id,        vault_.pseudonym(opener), vault_.pseudonym(voter),
                      contestants.a.id, contestants.b.id,         now_ms()};
  co_await database_.write([&](store::Sql& sql) {
    store::insert_battle(sql, battle, conversation, opened.reply_a, opened.reply_b);
  });
  co_return opened;
}

net::Task<Contestants> Battles::vote(std::string opener, std::string battle_id, Winner winner) {
  co_return co_await database_.write([&](store::Sql& sql) {
    const std::optional<Battle> battle = store::find_battle(sql, battle_id);
    if (!battle) throw not_found("There is no such battle.");
    if (battle->opener != vault_.pseudonym(opener)) {
      throw forbidden("Only whoever opened a battle can vote on it.");
    }
    if (const Winner stands = store::record_vote(sql, *battle, winner); stands != winner) {
      throw conflict("This battle already has the vote '" + name_of(stands) + "'.");
    }
    return Contestants{store::get_submission(sql, battle->model_a),
                       store::get_submission(sql, battle->model_b)};
  });
}

net::Task<Contestants> Battles::choose() {
  std::vector<Submission> entrants = co_await database_.read(store::serving_submissions);
  if (entrants.size() < 2) {
    throw unavailable(concat("A battle needs two deployed models, and there ",
                             entrants.empty() ? "are none." : "is one."));
  }
  // A worker that is starting is passed over, unless the battle cannot happen without it.
  const auto is_down = [&](const Submission& entrant) { return !replier_.is_ready(entrant); };
  if (std::ssize(entrants) - std::ranges::count_if(entrants, is_down) >= 2) {
    std::erase_if(entrants, is_down);
  }
  std::vector<std::int64_t> battles;
  battles.reserve(entrants.size());
  for (const Submission& entrant : entrants) {
    battles.push_back(leaderboard_.last_standings().of(entrant.id).battles);
  }
  const Pairing pair = pick_pair(battles, random_);
  co_return Contestants{entrants[pair.a], entrants[pair.b]};
}

net::Task<> Battles::reply(const Submission& submission, const chat::Conversation& conversation,
                           std::string& text) {
  try {
    text =
        (co_await replier_.reply(submission, conversation, settings_.arena.reply_timeout_s)).text;
  } catch (const Error& error) {
    log_warning(concat(submission.id, " failed in a battle: ", error.what()));
    throw unavailable("One of the two models did not answer; try again.");
  }
}

}  // namespace corral::arena
