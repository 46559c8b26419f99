// The operator's webhooks, and the events that each is still owed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace corral::store {

class Sql;

struct Webhook {
  std::string id;
  std::string origin;  // the part of its address that may be shown
  std::string sealed;  // its whole address, and its secret
  std::int64_t created_ms = 0;
  std::vector<std::string> types;    // of events, or groups of them; empty for all
  std::int64_t paused_until_ms = 0;  // its receiver asked for a pause
  bool is_gone = false;              // its receiver answered 410
  std::int64_t delivered_ms = 0;     // when it last took an event
  std::int64_t failed_ms = 0;
  std::string failure;
};

struct Delivery {
  std::int64_t sequence = 0;  // of its event
  std::int64_t attempts = 0;  // that have failed
};

// It is owed the events that come after this.
void insert_webhook(Sql& sql, const Webhook& webhook);
// Writes the fields from `paused_until_ms` on.
void update_webhook(Sql& sql, const Webhook& webhook);
void delete_webhook(Sql& sql, const std::string& id);
// Oldest first.
std::vector<Webhook> all_webhooks(Sql& sql);
std::optional<Webhook> find_webhook(Sql& sql, const std::string& id);

// Owes the events after that one to each webhook that wants them, or to the one of this id.
void queue_deliveries(Sql& sql, std::int64_t after, const std::string& id = "");
std::int64_t count_deliveries(Sql& sql, const std::string& id);
// The ids of those that have a delivery due, and are neither paused nor gone.
std::vector<std::string> due_webhooks(Sql& sql, std::int64_t now);
// An event that has not been tried comes before any retry.
std::optional<Delivery> next_delivery(Sql& sql, const std::string& id, std::int64_t now);
void finish_delivery(Sql& sql, const std::string& id, std::int64_t sequence);
void postpone_delivery(Sql& sql, const std::string& id, std::int64_t sequence, std::int64_t due_ms);
// Makes all that it is owed due now, as if none had been tried.
void restart_deliveries(Sql& sql, const std::string& id);

}  // namespace corral::store
