#include "arena/events/message.h"

#include <gtest/gtest.h>

#include "base/hash.h"

namespace corral::events {
namespace {

TEST(WebhookSecret, OnlyTheSpecificationsFormIsTaken) {
  const auto secret = [](std::size_t bytes) {
    return "whsec_" + to_base64(std::string(bytes, 'k'));
  };
  for (const std::size_t bytes : {24, 25, 26, 64})
    EXPECT_EQ(signing_key(secret(bytes)), std::string(bytes, 'k'));
  for (const std::string& bad : {secret(0), secret(23), secret(65), secret(24).substr(6),
                                 secret(24) + "!", secret(24) + "====", secret(0) + "=="})
    EXPECT_EQ(signing_key(bad), std::nullopt) << bad;
  EXPECT_NE(new_webhook_secret(), new_webhook_secret());
}

TEST(WebhookMessage, ARetryKeepsItsIdAndARestoredBackupsEventDoesNotTakeIt) {
  const Receiver receiver{"", new_webhook_secret()};
  const auto headers = [&](std::int64_t event_ms, std::int64_t attempt_ms) {
    return signed_call(receiver, {7, event_ms, "replay.failed"}, "arena", attempt_ms).headers;
  };
  EXPECT_EQ(headers(1, 5000)["webhook-id"], headers(1, 9000)["webhook-id"]);
  EXPECT_EQ(headers(1, 9000)["webhook-timestamp"], "9");
  EXPECT_NE(headers(1, 5000)["webhook-id"], headers(2, 5000)["webhook-id"]);
}

TEST(WebhookRetry, TheDelayDoublesUpToAnHour) {
  EXPECT_EQ(retry_delay_ms(1, 0), 1000);
  EXPECT_EQ(retry_delay_ms(4, 0), 8000);
  EXPECT_EQ(retry_delay_ms(4, 1), 6000);
  EXPECT_EQ(retry_delay_ms(100'000, 0), 3'600'000);
}

}  // namespace
}  // namespace corral::events
