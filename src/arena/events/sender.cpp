#include "arena/events/sender.h"

#include <cmath>

#include "arena/events/message.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "store/webhooks.h"

namespace corral::events {

struct Sender::Due {
  store::Webhook webhook;
  store::Delivery delivery;
  store::Event event;

  static std::optional<Due> next(store::Sql& sql, const std::string& id) {
    const std::optional<store::Webhook> webhook = store::find_webhook(sql, id);
    const std::optional<store::Delivery> delivery = store::next_delivery(sql, id, now_ms());
    if (!webhook || !delivery) return std::nullopt;
    return Due{*webhook, *delivery,
               store::read_events(sql, {.after = delivery->sequence - 1, .limit = 1}).at(0)};
  }
};

net::Task<> Sender::run() {
  constexpr double kIntervalS = 0.5;
  return net::with_cleanup(rounds_.run(kIntervalS, "Sending webhooks", [this] { return round(); }),
                           tasks_.stop());
}

net::Task<> Sender::round() {
  if (!lease_.is_held()) co_return;
  // A task that ends during the read may have paused its webhook, which the read would not show.
  const std::set<std::string> busy = sending_;
  const std::vector<std::string> due =
      co_await database_.read([](store::Sql& sql) { return store::due_webhooks(sql, now_ms()); });
  for (const std::string& id : due) {
    if (busy.contains(id)) continue;
    sending_.insert(id);
    tasks_.spawn(send_due(id, net::Guard([this, id] { sending_.erase(id); })));
  }
}

// It ends at a failure, so a receiver that is down gets at most one request a round.
net::Task<> Sender::send_due(std::string id, [[maybe_unused]] net::Guard listed) {
  while (lease_.is_held()) {
    const std::optional<Due> due =
        co_await database_.read([&](store::Sql& sql) { return Due::next(sql, id); });
    if (!due) co_return;
    const Outcome outcome = co_await attempt(*due);
    co_await record(*due, outcome);
    if (!outcome.failure.empty()) co_return;
  }
}

// An answer's body is never quoted, since it may repeat the address.
net::Task<Sender::Outcome> Sender::attempt(const Due& due) {
  constexpr int kGone = 410;
  Outcome outcome;
  try {
    const Receiver receiver = Receiver::open(vault_, due.webhook.sealed);
    const net::Reply reply =
        co_await client_.send(signed_call(receiver, due.event, database_.arena_id(), now_ms()));
    if (reply.ok()) co_return outcome;
    outcome.failure = concat("It answered ", reply.status,
                             reply.redirect_url.empty() ? "." : ", and no redirect is followed.");
    outcome.pause_s = reply.retry_after_s().value_or(0);
    outcome.is_gone = reply.status == kGone;
  } catch (const Error& error) {
    outcome.failure = error.what();
  }
  co_return outcome;
}

net::Task<> Sender::record(const Due& due, const Outcome& outcome) {
  const std::int64_t now = now_ms();
  const std::int64_t sequence = due.event.sequence;
  const std::int64_t retry_ms =
      now + retry_delay_ms(due.delivery.attempts + 1, std::uniform_real_distribution<>()(random_));
  store::Webhook webhook = due.webhook;
  if (outcome.failure.empty()) {
    webhook.delivered_ms = now;
  } else {
    webhook.failed_ms = now;
    webhook.failure = outcome.failure;
    webhook.paused_until_ms = now + std::llround(1000 * outcome.pause_s);
    webhook.is_gone = outcome.is_gone;
    if (due.delivery.attempts == 0 || outcome.is_gone) {
      log_warning(concat("Webhook ", webhook.id, " did not take event ", sequence, ". ",
                         outcome.failure,
                         outcome.is_gone ? " It gets no more until `corral webhooks retry`."
                                         : " It will be tried again."));
    }
  }
  co_await database_.append([&](store::Sql& sql) {
    store::update_webhook(sql, webhook);
    if (outcome.failure.empty()) return store::finish_delivery(sql, webhook.id, sequence);
    store::postpone_delivery(sql, webhook.id, sequence, retry_ms);
  });
}

}  // namespace corral::events
