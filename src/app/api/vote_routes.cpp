#include "app/api/filters.h"
#include "app/api/routes.h"
#include "base/clock.h"
#include "base/text.h"
#include "store/votes.h"

namespace corral::api {
namespace {

// What `corral rate` needs, besides the votes, to give the live leaderboard's numbers.
std::string rating_options(const rating::Options& options, const Settings& settings) {
  std::vector<std::string> words;
  if (settings.arena.voter_cap > 0) words.push_back(concat("voter_cap=", settings.arena.voter_cap));
  for (const std::string& id : options.reference) words.push_back("reference=" + id);
  if (options.anchor) words.push_back("anchor=" + settings.arena.anchor);
  return join(words, " ");
}

net::Task<net::Response> list_votes(const net::Request& request, const Access& access,
                                    const Settings& settings, store::Database& database,
                                    arena::Insights& insights) {
  constexpr std::int64_t kPageSize = 5000;
  const Principal caller = co_await access.require(request, Role::kAdmin);
  const std::int64_t after = query_count(request, "after");
  const Tags tags = co_await tag_filter(request, caller, database);
  const arena::StandingsPtr standings = co_await (
      tags.empty() ? insights.fitted_standings() : insights.standings(std::nullopt, tags));
  Json reply;
  reply["rating_options"] = rating_options(standings->options, settings);
  reply["votes"] = co_await database.scan([&](store::Sql& sql) {
    Json page = Json::array();
    for (const Vote& vote : store::all_votes_after(sql, after, kPageSize, tags)) {
      page.push_back(
          {{"sequence", vote.sequence},
           {"battle_id", vote.battle_id},
           {"timestamp", iso_time(vote.created_ms)},
           {"model_a", vote.model_a},
           {"model_b", vote.model_b},
           {"winner", name_of(vote.winner)},
           {"voter", vote.voter},
           {"count", vote.is_rated ? vote.count : 0},
           {"style_length", vote.style_length},
           {"style_markdown", vote.style_markdown},
           {"tags", vote.tags},
           {"competition_id", vote.competition_id.empty() ? Json() : Json(vote.competition_id)}});
    }
    return page;
  });
  co_return net::json_response(reply);
}

net::Task<net::Response> list_voters(const net::Request& request, const Access& access,
                                     store::Database& database) {
  constexpr std::int64_t kListed = 200;
  co_await access.require(request, Role::kAdmin);
  const std::vector<store::VoterCount> voters =
      co_await database.scan([](store::Sql& sql) { return store::busiest_voters(sql, kListed); });
  Json listed = Json::array();
  for (const store::VoterCount& one : voters) {
    listed.push_back({{"voter", one.voter}, {"votes", one.votes}, {"excluded", one.is_excluded}});
  }
  co_return net::json_response({{"voters", listed}});
}

template <bool kExcluded>
net::Task<net::Response> set_excluded(const net::Request& request, const Access& access,
                                      arena::Retirer& retirer) {
  co_await access.require(request, Role::kAdmin);
  const std::string voter = request.params.at("voter");
  co_await retirer.set_excluded(voter, kExcluded);
  co_return net::json_response({{"voter", voter}, {"excluded", kExcluded}});
}

net::Task<net::Response> erase_texts(arena::Eraser& eraser, experiments::Traffic& traffic,
                                     std::string voter) {
  co_await traffic.erase(voter);
  const arena::Erased erased = co_await eraser.erase(voter);
  co_return net::json_response(
      {{"voter", voter}, {"battles", erased.battles}, {"feedback", erased.feedback}});
}

net::Task<net::Response> erase_by_pseudonym(const net::Request& request, const Access& access,
                                            const Vault& vault, arena::Eraser& eraser,
                                            experiments::Traffic& traffic) {
  co_await access.require(request, Role::kAdmin);
  const std::string voter = request.params.at("voter");
  // An app's id for the person would match nothing, and seem to have worked.
  if (voter.size() != vault.pseudonym("").size() ||
      voter.find_first_not_of("0123456789abcdef") != voter.npos) {
    throw invalid("That is not a voter's pseudonym; for an app's user, send user_id instead.");
  }
  co_return co_await erase_texts(eraser, traffic, voter);
}

// One of an app's users, or on the battle page the caller.
net::Task<net::Response> erase_own(const net::Request& request, const Access& access,
                                   const Vault& vault, arena::Eraser& eraser,
                                   experiments::Traffic& traffic) {
  const auth::Opener opener = co_await access.opener_of(request);
  std::string voter = opener.name;
  if (opener.is_app) {
    const Json body = request.json();
    Principal app = *opener.viewer;
    if (const auto name = optional_string(body, "app")) {
      auth::check_role(app, Role::kAdmin);
      app = {*name, Role::kApp};
    }
    voter = auth::voter_name(app, body, "user_id");
  }
  access.rates().count_turn(request, opener.viewer, voter);
  co_return co_await erase_texts(eraser, traffic, vault.pseudonym(voter));
}

}  // namespace

void add_vote_routes(net::Router& router, const Access& access, const Settings& settings,
                     const Vault& vault, store::Database& database, arena::Insights& insights,
                     arena::Retirer& retirer, arena::Eraser& eraser,
                     experiments::Traffic& traffic) {
  router.add("GET", "/votes", bound(list_votes, access, settings, database, insights));
  router.add("GET", "/voters", bound(list_voters, access, database));
  router.add("POST", "/voters/{voter}/exclude", bound(set_excluded<true>, access, retirer));
  router.add("POST", "/voters/{voter}/include", bound(set_excluded<false>, access, retirer));
  router.add("POST", "/voters/{voter}/erase",
             bound(erase_by_pseudonym, access, vault, eraser, traffic));
  router.add("POST", "/voters/erase", bound(erase_own, access, vault, eraser, traffic));
}

}  // namespace corral::api
