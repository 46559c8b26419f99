#include "arena/battles.h"

#include "arena/blindness.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
#include "rules/matchmaker.h"
#include "store/battles.h"
#include "store/submissions.h"

namespace corral::arena {
namespace {

// A submission that fails is passed over for this long, and twice as long each further time.
constexpr std::int64_t kFirstRestMs = 5'000;
constexpr std::int64_t kLongestRestMs = 300'000;

}  // namespace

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

  const rating::Style style = rating::style_between(opened.reply_a, opened.reply_b);
  const Battle battle{.id = opened.id,
                      .opener = vault_.pseudonym(opener),
                      .voter = vault_.pseudonym(voter),
                      .model_a = contestants.a.id,
                      .model_b = contestants.b.id,
                      .created_ms = now_ms(),
                      .is_blind = !names_its_model(opened.reply_a, contestants.a, conversation) &&
                                  !names_its_model(opened.reply_b, contestants.b, conversation),
                      .style_length = style.length,
                      .style_markdown = style.markdown};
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
  // The failing, then the busy, are passed over unless the battle cannot happen without them.
  const auto pass_over = [&](const std::function<bool(const Submission&)>& is_unfit) {
    if (std::ssize(entrants) - std::ranges::count_if(entrants, is_unfit) >= 2) {
      std::erase_if(entrants, is_unfit);
    }
  };
  pass_over([&, now = now_ms()](const Submission& entrant) {
    const auto rest = resting_.find(entrant.id);
    return rest != resting_.end() && rest->second.until_ms > now;
  });
  pass_over([&](const Submission& entrant) {
    return !replier_.is_free(entrant, settings_.arena.busy_replies);
  });

  const Standings& standings = leaderboard_.last_standings();
  std::vector<rules::Entrant> field;
  for (const Submission& entrant : entrants) {
    rules::Entrant& added = field.emplace_back();
    added.battles = standings.stint_of(entrant).battles;
    if (const auto rated = standings.of(entrant.id).rating) {
      added.rating = rated->rating;
      added.group = rated->group;
    }
  }
  const rules::Pairing pair = rules::pick_pair(field, random_);
  co_return Contestants{entrants[pair.a], entrants[pair.b]};
}

net::Task<> Battles::reply(const Submission& submission, const chat::Conversation& conversation,
                           std::string& text) {
  try {
    text =
        (co_await replier_.reply(submission, conversation, settings_.arena.reply_timeout_s)).text;
    resting_.erase(submission.id);
  } catch (const Error& error) {
    // Requests that fail together count once. A refused conversation may be the sender's fault, so
    // it never lengthens a rest.
    const bool was_refused = error.kind() == ErrorKind::kInvalid;
    if (Rest& rest = resting_[submission.id]; rest.until_ms <= now_ms()) {
      rest.length_ms =
          was_refused ? kFirstRestMs : std::clamp(2 * rest.length_ms, kFirstRestMs, kLongestRestMs);
      rest.until_ms = now_ms() + rest.length_ms;
    }
    log_warning(concat(submission.id, " failed in a battle: ", error.what()));
    if (was_refused) throw invalid("One of the two models cannot take this conversation.");
    throw unavailable("One of the two models did not answer; try again.");
  }
}

}  // namespace corral::arena
