// One event as a request to a webhook, by version 1.0.0 of the Standard Webhooks specification.
#pragma once

#include <optional>
#include <string>

#include "base/net/client.h"
#include "base/vault.h"
#include "store/events.h"

namespace corral::events {

// Both are secrets, since many services put a token in the address.
struct Receiver {
  std::string url;
  std::string secret;  // "whsec_", then the key in base64

  [[nodiscard]] std::string sealed(const Vault& vault) const;
  static Receiver open(const Vault& vault, const std::string& sealed);
};

std::string new_webhook_secret();
// Nothing unless the secret has that form, with a key of 24 to 64 bytes.
std::optional<std::string> signing_key(const std::string& secret);

// Its `webhook-id` is the same at every attempt, and no other event's in any arena.
net::Call signed_call(const Receiver& receiver, const store::Event& event,
                      const std::string& arena_id, std::int64_t attempt_ms);

// After that many failures of one event, from 1. `jitter` is from 0 to 1.
std::int64_t retry_delay_ms(std::int64_t failures, double jitter);

}  // namespace corral::events
