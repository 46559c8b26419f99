// What an admin can do with webhooks. Each function returns the API's JSON.
#pragma once

#include <optional>
#include <string>

#include "base/json.h"
#include "base/vault.h"
#include "store/database.h"

namespace corral::events {

// `body` is `{url, types?, secret?}`. Only this reply holds the secret.
net::Task<Json> add_webhook(store::Database& database, const Vault& vault, Json body);
net::Task<Json> list_webhooks(store::Database& database);

// These two throw kNotFound.
net::Task<Json> remove_webhook(store::Database& database, std::string id);
// Ends any pause, and sends all that it is owed now. With `after`, it is also owed every event
// after that one, whether or not it has had them.
net::Task<Json> retry_webhook(store::Database& database, std::string id,
                              std::optional<std::int64_t> after);

}  // namespace corral::events
