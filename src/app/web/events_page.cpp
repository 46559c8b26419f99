#include "app/api/event_routes.h"
#include "app/web/visit.h"
#include "arena/events/webhooks.h"

namespace corral::web {

net::Task<Json> events_page(const Visit& visit) {
  constexpr std::int64_t kEventsShown = 50;
  visit.require(Role::kDeveloper, "see events");
  const Principal reader = visit.viewer.value();
  store::EventFilter filter{.limit = kEventsShown + 1, .is_newest_first = true};
  filter.before = api::query_count(visit.request, "before");
  Json shown = co_await api::events_for(visit.request, reader, filter, visit.directory);
  Json data{{"title", "Events"}, {"older", nullptr}, {"webhooks", Json::array()}};
  if (std::ssize(shown) > kEventsShown) {
    shown.erase(shown.size() - 1);
    data["older"] = shown.back()["sequence"];
  }
  data["events"] = std::move(shown);
  if (reader.is_admin())
    data["webhooks"] = co_await events::list_webhooks(visit.directory.database);
  co_return data;
}

}  // namespace corral::web
