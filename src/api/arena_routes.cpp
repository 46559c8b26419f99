#include <limits>

#include "api/record.h"
#include "api/routes.h"
#include "base/clock.h"
#include "base/text.h"
#include "domain/conversation.h"
#include "domain/time.h"
#include "store/battles.h"

namespace corral::api {
namespace {

// An app by its key, or a person on the battle page by their cookie.
struct Opener {
  std::string name;
  Viewer viewer;
  bool has_key = false;
};

net::Task<Opener> opener_of(const Services& services, const net::Request& request) {
  const std::optional<std::string> voter = cookie_voter(services.vault, request);
  if (voter && request.bearer().empty()) {
    const Viewer viewer = co_await viewer_of(services, request);
    co_return Opener{"cookie:" + *voter, viewer};
  }
  const Principal caller = co_await require(services, request, Role::kApp);
  co_return Opener{concat(name_of(caller.role), ":", caller.name), caller, true};
}

net::Task<net::Response> open_battle(const Services& services, const net::Request& request) {
  const Opener opener = co_await opener_of(services, request);
  const Json body = request.json();
  std::string voter = opener.name;
  if (opener.has_key) {
    const Json user = body.value("user_id", Json());
    if (!user.is_number_integer() && (!user.is_string() || user == "")) {
      throw invalid("user_id must name the person who will vote.");
    }
    voter += "\n" + (user.is_string() ? user.get<std::string>() : dump_json(user));
  }
  const arena::OpenedBattle battle =
      co_await services.battles.open(opener.name, voter, parse_conversation(body));
  co_return net::json_response(
      {{"battle_id", battle.id}, {"replies", {{"a", battle.reply_a}, {"b", battle.reply_b}}}});
}

net::Task<net::Response> cast_vote(const Services& services, const net::Request& request) {
  const Opener opener = co_await opener_of(services, request);
  const auto winner = named<Winner>(required_string(request.json(), "winner"));
  if (!winner) throw invalid("winner must be a, b, tie or both_bad.");
  const arena::Contestants models =
      co_await services.battles.vote(opener.name, request.params.at("id"), *winner);
  Json reply;
  for (const auto& [side, model] : {std::pair("a", &models.a), std::pair("b", &models.b)}) {
    const std::string id = id_seen_by(services, *model, opener.viewer);
    reply["models"][side] = id;
    reply["names"][side] = model->spec.model_name.empty() ? id : model->spec.model_name;
  }
  co_return net::json_response(reply);
}

std::optional<arena::Window> window_of(const net::Request& request) {
  constexpr std::int64_t kDayMs = 86'400'000;
  const std::string start = net::lookup(request.query, "start_date");
  const std::string end = net::lookup(request.query, "end_date");
  if (start.empty() && end.empty()) return std::nullopt;
  arena::Window window{0, std::numeric_limits<std::int64_t>::max()};
  if (!start.empty()) window.from_ms = parse_iso_time(start, "start_date");
  if (!end.empty()) {
    const bool is_whole_day = end.find(':') == std::string::npos;
    window.to_ms = parse_iso_time(end, "end_date") + (is_whole_day ? kDayMs : 0);
  }
  if (window.from_ms > window.to_ms) throw invalid("start_date is after end_date.");
  return window;
}

net::Task<net::Response> leaderboard(const Services& services, const net::Request& request) {
  const Viewer viewer = co_await viewer_of(services, request);
  std::vector<Json> rows = co_await leaderboard_rows(services, viewer, window_of(request));
  Json by_id = Json::object();
  for (Json& row : rows) {
    const std::string id = row["submission_id"];
    by_id[id] = std::move(row);
  }
  co_return net::json_response(by_id);
}

net::Task<net::Response> latest_leaderboard(const Services& services, const net::Request& request) {
  const Viewer viewer = co_await viewer_of(services, request);
  const std::vector<Json> rows = co_await leaderboard_rows(services, viewer, window_of(request));
  co_return net::json_response({{"timestamp", iso_time(now_ms())}, {"leaderboard_rows", rows}});
}

net::Task<net::Response> list_votes(const Services& services, const net::Request& request) {
  constexpr std::int64_t kPageSize = 5000;
  co_await require(services, request, Role::kAdmin);
  const std::int64_t after = query_count(request, "after");
  const Json votes = co_await services.database.read([&](store::Sql& sql) {
    Json page = Json::array();
    for (const Vote& vote : store::votes_after(sql, after, kPageSize)) {
      page.push_back({{"sequence", vote.sequence},
                      {"battle_id", vote.battle_id},
                      {"timestamp", iso_time(vote.created_ms)},
                      {"model_a", vote.model_a},
                      {"model_b", vote.model_b},
                      {"winner", name_of(vote.winner)},
                      {"voter", vote.voter}});
    }
    return page;
  });
  co_return net::json_response({{"votes", votes}});
}

}  // namespace

void add_arena_routes(net::Router& router, const Services& services) {
  router.add("POST", "/battles", bound(services, open_battle));
  router.add("POST", "/battles/{id}/vote", bound(services, cast_vote));
  router.add("GET", "/leaderboard", bound(services, leaderboard));
  router.add("GET", "/latest_leaderboard", bound(services, latest_leaderboard));
  router.add("GET", "/votes", bound(services, list_votes));
}

}  // namespace corral::api
