#include "arena/events/webhooks.h"

#include <algorithm>
#include <set>

#include "arena/events/message.h"
#include "base/clock.h"
#include "base/fields.h"
#include "base/hash.h"
#include "base/net/url.h"
#include "base/text.h"
#include "store/webhooks.h"

namespace corral::events {
namespace {

constexpr std::size_t kMostWebhooks = 50;

// No message quotes these two fields.
Receiver read_receiver(Fields& fields) {
  constexpr std::size_t kMostUrlBytes = 2000;
  const auto text = [&](const char* name) {
    const Json& value = fields.take(name);
    return value.is_string() ? std::string(trim(value.get_ref<const std::string&>())) : "";
  };
  Receiver receiver{text("url"), fields.has("secret") ? text("secret") : new_webhook_secret()};
  fields.require(receiver.url.size() <= kMostUrlBytes && net::parse_url(receiver.url), "url",
                 "an address that starts with https:// or http://");
  fields.require(signing_key(receiver.secret).has_value(), "secret",
                 "whsec_ followed by 24 to 64 random bytes in base64, or left out");
  return receiver;
}

std::vector<std::string> read_types(Fields& fields) {
  const Json& given = fields.take("types");
  if (given.is_null()) return {};
  if (!is_string_list(given)) {
    fields.refuse("types", "a list of strings");
    return {};
  }
  const auto types = given.get<std::set<std::string>>();
  for (const std::string& type : types) store::check_event_type(type);
  return {types.begin(), types.end()};
}

Json webhook_json(store::Sql& sql, const store::Webhook& webhook) {
  const auto time = [](std::int64_t ms) { return ms == 0 ? Json() : Json(iso_time(ms)); };
  const std::int64_t pending = store::count_deliveries(sql, webhook.id);
  const bool is_failing = pending > 0 && webhook.failed_ms > webhook.delivered_ms;
  return {{"webhook_id", webhook.id},
          {"origin", webhook.origin},
          {"types", webhook.types},
          {"timestamp", iso_time(webhook.created_ms)},
          {"status", webhook.is_gone ? "disabled"
                     : is_failing    ? "failing"
                                     : "active"},
          {"pending", pending},
          {"last_delivered", time(webhook.delivered_ms)},
          {"last_failed", time(webhook.failed_ms)},
          {"last_failure", webhook.failure.empty() ? Json() : Json(webhook.failure)}};
}

store::Webhook get_webhook(store::Sql& sql, const std::string& id) {
  std::optional<store::Webhook> found = store::find_webhook(sql, id);
  if (!found) throw not_found("There is no webhook " + in_quotes(id) + ".");
  return *std::move(found);
}

}  // namespace

net::Task<Json> add_webhook(store::Database& database, const Vault& vault, Json body) {
  Problems problems;
  Fields fields(body, "", problems);
  const Receiver receiver = read_receiver(fields);
  store::Webhook webhook;
  webhook.types = read_types(fields);
  fields.refuse_unknown();
  throw_if_any(problems);
  webhook.id = random_hex(6);
  webhook.origin = net::parse_url(receiver.url).value().origin();
  webhook.sealed = receiver.sealed(vault);
  webhook.created_ms = now_ms();
  Json reply = co_await database.append([&](store::Sql& sql) {
    if (store::all_webhooks(sql).size() >= kMostWebhooks)
      throw conflict(concat("There are already ", kMostWebhooks, " webhooks; remove one first."));
    store::insert_webhook(sql, webhook);
    return webhook_json(sql, webhook);
  });
  reply["secret"] = receiver.secret;
  co_return reply;
}

net::Task<Json> list_webhooks(store::Database& database) {
  return database.scan([](store::Sql& sql) {
    Json listed = Json::array();
    for (const store::Webhook& one : store::all_webhooks(sql))
      listed.push_back(webhook_json(sql, one));
    return listed;
  });
}

net::Task<Json> remove_webhook(store::Database& database, std::string id) {
  return database.append([id = std::move(id)](store::Sql& sql) {
    store::delete_webhook(sql, get_webhook(sql, id).id);
    return Json{{"webhook_id", id}};
  });
}

net::Task<Json> retry_webhook(store::Database& database, std::string id,
                              std::optional<std::int64_t> after) {
  return database.append([id = std::move(id), after](store::Sql& sql) {
    store::Webhook webhook = get_webhook(sql, id);
    webhook.paused_until_ms = 0;
    webhook.is_gone = false;
    store::update_webhook(sql, webhook);
    store::restart_deliveries(sql, id);
    if (after) store::queue_deliveries(sql, *after, id);
    return webhook_json(sql, webhook);
  });
}

}  // namespace corral::events
