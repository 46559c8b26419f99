#include "store/events.h"

#include "fixture.h"
#include "store/titles.h"
#include "store/webhooks.h"

namespace corral::store {
namespace {

TEST_F(Store, AnEventThatIsUndoneLeavesNoGapAndNoDelivery) {
  const auto append = [&](bool fails) {
    return finish(database_->append([&](Sql& sql) {
      append_event(sql, "replay.failed", {});
      if (fails) throw conflict("Undone.");
      return last_event_sequence(sql);
    }));
  };
  finish(database_->append([](Sql& sql) {
    insert_webhook(sql, {.id = "all"});
    return true;
  }));
  EXPECT_EQ(append(false), 1);
  EXPECT_THROW(append(true), Error);
  reopen();
  EXPECT_EQ(append(false), 2);
  EXPECT_EQ(finish(database_->read([](Sql& sql) { return count_deliveries(sql, "all"); })), 2);
}

TEST_F(Store, AWebhookIsOwedEachEventOfItsTypesOnceAndNewOnesComeBeforeRetries) {
  finish(database_->append([](Sql& sql) {
    append_event(sql, "champion.changed", {});
    insert_webhook(sql, {.id = "some", .types = {"champion", "champion.promoted"}});
    for (const char* type : {"champion.promoted", "replay.failed", "champion.changed"})
      append_event(sql, type, {});
    const auto next = [&](std::int64_t now) {
      return next_delivery(sql, "some", now).value_or(Delivery{}).sequence;
    };
    EXPECT_EQ(count_deliveries(sql, "some"), 2);
    EXPECT_EQ(next(10), 2);
    postpone_delivery(sql, "some", 2, 20);
    EXPECT_EQ(next(30), 4);
    finish_delivery(sql, "some", 4);
    EXPECT_EQ(next(10), 0);
    EXPECT_TRUE(due_webhooks(sql, 10).empty());
    EXPECT_EQ(due_webhooks(sql, 20), std::vector<std::string>{"some"});
    EXPECT_EQ(next(20), 2);
    return true;
  }));
}

TEST_F(Store, AVerdictIsNewOnceAndAgainAfterItWasReversed) {
  const std::string ash = add("ash");
  const std::string elm = add("elm");
  const auto is_new = [&](const std::string& better, const std::string& worse) {
    return finish(database_->append([&](Sql& sql) { return add_verdict(sql, better, worse); }));
  };
  EXPECT_TRUE(is_new(ash, elm));
  EXPECT_FALSE(is_new(ash, elm));
  EXPECT_TRUE(is_new(elm, ash));
  EXPECT_TRUE(is_new(ash, elm));
}

}  // namespace
}  // namespace corral::store
