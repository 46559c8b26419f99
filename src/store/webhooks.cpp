#include "store/webhooks.h"

#include "base/text.h"
#include "store/sql.h"

namespace corral::store {
namespace {

std::vector<Webhook> select_webhooks(Sql& sql, const std::string& condition,
                                     const std::vector<Value>& values = {}) {
  std::vector<Webhook> webhooks;
  for (const Row& row :
       sql.query("SELECT id, origin, sealed, created_ms, types, paused_until_ms, is_gone,"
                 " delivered_ms, failed_ms, failure FROM webhooks WHERE " +
                     condition + " ORDER BY created_ms, id",
                 values)) {
    webhooks.push_back({row.text(0), row.text(1), row.text(2), row.integer(3),
                        row.text(4).empty() ? std::vector<std::string>() : split(row.text(4), ' '),
                        row.integer(5), row.integer(6) != 0, row.integer(7), row.integer(8),
                        row.text(9)});
  }
  return webhooks;
}

}  // namespace

void insert_webhook(Sql& sql, const Webhook& webhook) {
  sql.query(
      "INSERT INTO webhooks VALUES (?, ?, ?, ?, ?, 0, 0, 0, 0, '')",
      {webhook.id, webhook.origin, webhook.sealed, webhook.created_ms, join(webhook.types, " ")});
}

void update_webhook(Sql& sql, const Webhook& webhook) {
  sql.query(
      "UPDATE webhooks SET paused_until_ms = ?, is_gone = ?, delivered_ms = ?, failed_ms = ?,"
      " failure = ? WHERE id = ?",
      {webhook.paused_until_ms, std::int64_t{webhook.is_gone}, webhook.delivered_ms,
       webhook.failed_ms, webhook.failure, webhook.id});
}

void delete_webhook(Sql& sql, const std::string& id) {
  sql.query("DELETE FROM deliveries WHERE webhook_id = ?", {id});
  sql.query("DELETE FROM webhooks WHERE id = ?", {id});
}

std::vector<Webhook> all_webhooks(Sql& sql) { return select_webhooks(sql, "TRUE"); }

std::optional<Webhook> find_webhook(Sql& sql, const std::string& id) {
  std::vector<Webhook> found = select_webhooks(sql, "id = ?", {id});
  if (found.empty()) return std::nullopt;
  return std::move(found.front());
}

void queue_deliveries(Sql& sql, std::int64_t after, const std::string& id) {
  const char* statement =
      "INSERT INTO deliveries SELECT ?, sequence, 0, 0 FROM events"
      " WHERE sequence > ? AND (type = ? OR type LIKE ?) ON CONFLICT DO NOTHING";
  for (const Webhook& webhook : select_webhooks(sql, "(? = '' OR id = ?)", {id, id})) {
    if (webhook.types.empty()) sql.query(statement, {webhook.id, after, "", "%"});
    for (const std::string& type : webhook.types)
      sql.query(statement, {webhook.id, after, type, type + ".%"});
  }
}

std::int64_t count_deliveries(Sql& sql, const std::string& id) {
  return sql.query("SELECT COUNT(*) FROM deliveries WHERE webhook_id = ?", {id})[0].integer(0);
}

std::vector<std::string> due_webhooks(Sql& sql, std::int64_t now) {
  std::vector<std::string> ids;
  for (const Row& row :
       sql.query("SELECT id FROM webhooks WHERE is_gone = 0 AND paused_until_ms <= ? AND EXISTS"
                 " (SELECT 1 FROM deliveries WHERE webhook_id = id AND due_ms <= ?)",
                 {now, now})) {
    ids.push_back(row.text(0));
  }
  return ids;
}

std::optional<Delivery> next_delivery(Sql& sql, const std::string& id, std::int64_t now) {
  const std::vector<Row> rows = sql.query(
      "SELECT sequence, attempts FROM deliveries WHERE webhook_id = ? AND due_ms <= ?"
      " ORDER BY due_ms, sequence LIMIT 1",
      {id, now});
  if (rows.empty()) return std::nullopt;
  return Delivery{rows[0].integer(0), rows[0].integer(1)};
}

void finish_delivery(Sql& sql, const std::string& id, std::int64_t sequence) {
  sql.query("DELETE FROM deliveries WHERE webhook_id = ? AND sequence = ?", {id, sequence});
}

void postpone_delivery(Sql& sql, const std::string& id, std::int64_t sequence,
                       std::int64_t due_ms) {
  sql.query(
      "UPDATE deliveries SET attempts = attempts + 1, due_ms = ?"
      " WHERE webhook_id = ? AND sequence = ?",
      {due_ms, id, sequence});
}

void restart_deliveries(Sql& sql, const std::string& id) {
  sql.query("UPDATE deliveries SET attempts = 0, due_ms = 0 WHERE webhook_id = ?", {id});
}

}  // namespace corral::store
