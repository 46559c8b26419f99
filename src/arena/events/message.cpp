#include "arena/events/message.h"

#include <algorithm>
#include <cmath>

#include "arena/events/feed.h"
#include "base/hash.h"
#include "base/text.h"

namespace corral::events {
namespace {

constexpr std::string_view kSealedFor = "webhook";
constexpr std::string_view kSecretPrefix = "whsec_";

}  // namespace

std::string Receiver::sealed(const Vault& vault) const {
  return vault.seal(kSealedFor, dump_json({{"url", url}, {"secret", secret}}));
}

Receiver Receiver::open(const Vault& vault, const std::string& sealed) {
  const std::optional<std::string> text = vault.open(kSealedFor, sealed);
  if (!text) throw internal("Its address and secret cannot be decrypted; add the webhook again.");
  const Json stored = parse_json(*text, "A stored webhook");
  return {stored.at("url"), stored.at("secret")};
}

std::string new_webhook_secret() {
  constexpr std::size_t kKeyBytes = 32;
  return concat(kSecretPrefix, to_base64(random_bytes(kKeyBytes)));
}

std::optional<std::string> signing_key(const std::string& secret) {
  constexpr std::size_t kLeastBytes = 24;
  constexpr std::size_t kMostBytes = 64;
  if (!secret.starts_with(kSecretPrefix)) return std::nullopt;
  const std::string encoded = secret.substr(kSecretPrefix.size());
  try {
    std::string key = from_base64(encoded);
    const bool fits = key.size() >= kLeastBytes && key.size() <= kMostBytes;
    return fits && to_base64(key) == encoded ? std::optional(std::move(key)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

net::Call signed_call(const Receiver& receiver, const store::Event& event,
                      const std::string& arena_id, std::int64_t attempt_ms) {
  constexpr double kTimeoutS = 20;
  // The time is in it because a restored backup gives its next events numbers that were used
  // before.
  const std::string id = concat("evt_", arena_id, "_", event.sequence, "_", event.time_ms);
  const std::string timestamp = std::to_string(attempt_ms / 1000);
  net::Call call{.method = "POST",
                 .url = receiver.url,
                 .body = dump_json(event_json(event)),
                 .timeout_s = kTimeoutS};
  const std::string signature = hmac_sha256_bytes(signing_key(receiver.secret).value(),
                                                  concat(id, ".", timestamp, ".", call.body));
  call.headers = {{"webhook-id", id},
                  {"webhook-timestamp", timestamp},
                  {"webhook-signature", "v1," + to_base64(signature)}};
  call.on_data = [](const net::Reply&, std::string_view) {};  // only the status matters
  return call;
}

std::int64_t retry_delay_ms(std::int64_t failures, double jitter) {
  constexpr double kLongestS = 3600;
  const double delay_s = std::min(std::exp2(static_cast<double>(failures - 1)), kLongestS);
  return std::llround(1000 * delay_s * (1 - jitter / 4));
}

}  // namespace corral::events
