#include "arena/battles/eraser.h"

#include <boost/scope/scope_exit.hpp>
#include <cmath>
#include <utility>

#include "base/clock.h"
#include "store/behaviour.h"
#include "store/erasure.h"
#include "store/imports.h"
#include "store/keyless.h"
#include "store/replay_inputs.h"
#include "store/tags.h"

namespace corral::arena {
namespace {

// Votes wait behind a batch, so each is small, and a backlog leaves them gaps.
constexpr std::int64_t kErasedAtOnce = 200;
constexpr double kBetweenErasuresS = 0.02;
constexpr double kErasureIntervalS = 10;
constexpr std::int64_t kUnusedUploadMs = kHourMs;

}  // namespace

Eraser::Eraser(const net::Executor& executor, const Settings& settings, store::Database& database,
               const store::Lease& lease, std::filesystem::path sqlite_file)
    : settings_(settings),
      database_(database),
      lease_(lease),
      sqlite_file_(std::move(sqlite_file)),
      rounds_(executor) {}

net::Task<> Eraser::run() {
  return rounds_.run(kErasureIntervalS, "Erasing conversations", [this] { return round(); });
}

net::Task<Erased> Eraser::erase(std::string voter) {
  Erased erased;
  for (const store::Texts texts : {store::Texts::kOfBattles, store::Texts::kOfFeedback}) {
    for (std::int64_t count = kErasedAtOnce; count == kErasedAtOnce;) {
      count = co_await database_.append(
          [&](store::Sql& sql) { return store::erase_texts_of(sql, texts, voter, kErasedAtOnce); });
      (texts == store::Texts::kOfBattles ? erased.battles : erased.feedback) += count;
      if (count > 0) owes_purge_ = true;
    }
  }
  // An app's tags may describe the person, so they go too.
  for (std::int64_t count = kErasedAtOnce; count == kErasedAtOnce;) {
    count = co_await database_.append(
        [&](store::Sql& sql) { return store::erase_tags_of(sql, voter, kErasedAtOnce); });
  }
  // Finding out takes a scan, which must not hold up the votes of an app that erases often.
  if (co_await database_.scan(
          [&](store::Sql& sql) { return store::has_imported_votes(sql, voter); })) {
    co_await database_.append([&](store::Sql& sql) { store::erase_imported_tags_of(sql, voter); });
  }
  // Even if none was found, the log may still hold a battle that was dropped for want of a vote.
  co_await purge();
  co_return erased;
}

net::Task<> Eraser::purge() {
  owes_purge_ = true;
  return rounds_.catch_up();
}

net::Task<> Eraser::round() {
  bool has_more = false;
  const auto note = [&](const store::Expiry& expiry) {
    if (expiry.erased > 0) owes_purge_ = true;
    if (expiry.has_more) has_more = true;
  };
  const double days = settings_.retention.conversation_days;
  const std::int64_t cutoff_ms = days > 0 ? now_ms() - std::llround(days * kDayMs) : 0;
  if (lease_.is_held()) {
    const auto expiries = co_await database_.append([&](store::Sql& sql) {
      const std::int64_t now = now_ms();
      return std::array{
          store::expire_keyless_battles(sql, now, kErasedAtOnce),
          store::expire_replay_inputs(sql, cutoff_ms, now - kUnusedUploadMs, kErasedAtOnce),
          store::expire_behaviour(sql, cutoff_ms, now, kErasedAtOnce)};
    });
    for (const store::Expiry& expiry : expiries) note(expiry);
  }
  if (days > 0 && lease_.is_held()) {
    for (const store::Texts texts : {store::Texts::kOfBattles, store::Texts::kOfFeedback}) {
      const store::Expiry expiry = co_await database_.append([&](store::Sql& sql) {
        return store::erase_texts_before(sql, texts, cutoff_ms, kErasedAtOnce);
      });
      note(expiry);
    }
  }
  if (!database_.is_shared() && !has_more && std::exchange(owes_purge_, false)) {
    bool is_purged = false;
    const boost::scope::scope_exit on_exit([&] { owes_purge_ |= !is_purged; });
    is_purged = co_await net::blocking([this] { return store::purge_deleted_text(sqlite_file_); });
  }
  if (!has_more) co_return;
  co_await net::sleep(kBetweenErasuresS);
  rounds_.wake();
}

}  // namespace corral::arena
