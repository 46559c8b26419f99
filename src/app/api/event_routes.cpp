#include "app/api/event_routes.h"

#include "app/api/routes.h"
#include "arena/events/feed.h"
#include "arena/events/webhooks.h"
#include "store/submissions.h"

namespace corral::api {
namespace {

net::Task<net::Response> list_events(const net::Request& request, const Access& access,
                                     const Directory& directory) {
  constexpr std::int64_t kEventsOnPage = 1000;
  const Principal caller = co_await access.require(request, Role::kDeveloper);
  store::EventFilter filter;
  filter.after = query_count(request, "after");
  filter.limit = kEventsOnPage;
  Json reply;
  reply["events"] = co_await events_for(request, caller, filter, directory);
  co_return net::json_response(reply);
}

net::Task<net::Response> post_webhook(const net::Request& request, const Access& access,
                                      const Directory& directory) {
  co_await access.require(request, Role::kAdmin);
  const Json body = request.json();
  co_return net::json_response(
      co_await events::add_webhook(directory.database, directory.vault, body));
}

net::Task<net::Response> get_webhooks(const net::Request& request, const Access& access,
                                      store::Database& database) {
  co_await access.require(request, Role::kAdmin);
  Json reply;
  reply["webhooks"] = co_await events::list_webhooks(database);
  co_return net::json_response(reply);
}

net::Task<net::Response> drop_webhook(const net::Request& request, const Access& access,
                                      store::Database& database) {
  co_await access.require(request, Role::kAdmin);
  co_return net::json_response(co_await events::remove_webhook(database, request.params.at("id")));
}

net::Task<net::Response> send_again(const net::Request& request, const Access& access,
                                    store::Database& database) {
  co_await access.require(request, Role::kAdmin);
  std::optional<std::int64_t> after;
  if (!net::lookup(request.query, "after").empty()) after = query_count(request, "after");
  co_return net::json_response(
      co_await events::retry_webhook(database, request.params.at("id"), after));
}

}  // namespace

net::Task<Json> events_for(const net::Request& request, Principal reader, store::EventFilter filter,
                           const Directory& directory) {
  auth::check_role(reader, Role::kDeveloper);
  if (!reader.is_admin()) filter.developer = reader.name;
  filter.type = net::lookup(request.query, "type");
  if (!filter.type.empty()) store::check_event_type(filter.type);
  co_return co_await directory.database.scan([&](store::Sql& sql) {
    Json listed = Json::array();
    for (const store::Event& event : store::read_events(sql, filter)) {
      Json& json = listed.emplace_back(events::event_json(event));
      const Json& champion = member(event.fields, "champion_id");
      if (reader.is_admin() || !champion.is_string()) continue;
      json["champion_id"] = directory.id_seen_by(store::get_submission(sql, champion), reader);
    }
    return listed;
  });
}

void add_event_routes(net::Router& router, const Access& access, const Directory& directory) {
  store::Database& database = directory.database;
  router.add("GET", "/events", bound(list_events, access, directory));
  router.add("POST", "/webhooks", bound(post_webhook, access, directory));
  router.add("GET", "/webhooks", bound(get_webhooks, access, database));
  router.add("DELETE", "/webhooks/{id}", bound(drop_webhook, access, database));
  router.add("POST", "/webhooks/{id}/retry", bound(send_again, access, database));
}

}  // namespace corral::api
