#include "app/api/routes.h"
#include "base/text.h"
#include "domain/conversation.h"

namespace corral::api {
namespace {

// What is sent is stored, so those with no key may send less.
constexpr std::size_t kMaxPageBattleBytes = 100'000;

struct Turn {
  std::string voter;
  chat::Conversation conversation;
  Tags tags;
};

// Apart from the coroutine, so that the parsed body is freed before the models are waited for.
Turn read_turn(const net::Request& request, const auth::Opener& opener) {
  if (!opener.is_app && request.body.size() > kMaxPageBattleBytes) {
    throw invalid(concat("A chat on the battle page can have ", human_bytes(kMaxPageBattleBytes),
                         " at most; start a new one."));
  }
  const Json body = request.json();
  Tags tags = parse_tags(member(body, "tags"));
  if (!tags.empty() && !opener.is_app) throw forbidden("Only an app's key can tag a battle.");
  return {opener.is_app ? auth::voter_name(*opener.viewer, body, "user_id") : opener.voter,
          parse_requested_conversation(body), std::move(tags)};
}

net::Task<net::Response> open_battle(const net::Request& request, const Access& access,
                                     const Settings& settings, arena::Battles& battles) {
  const auth::Opener opener = co_await access.opener_of(request);
  Turn turn = read_turn(request, opener);
  access.rates().count_turn(request, opener.viewer, opener.is_app ? turn.voter : opener.name);
  const arena::Participant who{opener.name, turn.voter, !opener.viewer, std::move(turn.tags)};
  arena::OpenedBattle battle =
      co_await battles.open(who, std::move(turn.conversation), settings.arena.reply_timeout_s);
  Json reply;
  reply["battle_id"] = std::move(battle.id);
  reply["replies"]["a"] = std::move(battle.reply_a);
  reply["replies"]["b"] = std::move(battle.reply_b);
  co_return net::json_response(reply);
}

net::Task<net::Response> cast_vote(const net::Request& request, const Access& access,
                                   const Directory& directory, arena::Battles& battles) {
  const auth::Opener opener = co_await access.opener_of(request);
  const auto winner = named<Winner>(required_string(request.json(), "winner"));
  if (!winner) throw invalid("winner must be a, b, tie or both_bad.");
  const arena::Revealed models =
      co_await battles.vote(opener.name, request.params.at("id"), *winner);
  Json reply;
  for (const auto& [side, model] : {std::pair("a", models.a), std::pair("b", models.b)}) {
    reply["models"][side] = directory.id_seen_by(*model, opener.viewer);
    reply["names"][side] = directory.name_seen_by(*model, opener.viewer);
  }
  co_return net::json_response(reply);
}

}  // namespace

void add_battle_routes(net::Router& router, const Access& access, const Settings& settings,
                       const Directory& directory, arena::Battles& battles) {
  router.add("POST", "/battles", bound(open_battle, access, settings, battles));
  router.add("POST", "/battles/{id}/vote", bound(cast_vote, access, directory, battles));
}

}  // namespace corral::api
