#include "store/database.h"

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/hash.h"
#include "base/log.h"
#include "store/connect.h"
#include "store/copy.h"
#include "store/facts.h"

namespace corral::store {

namespace {

// So that a fit on demand does not hold up the live one.
constexpr int kScanConnections = 2;

// Battles' ids are random, so their indexes need a cache, and a long log saves writing pages twice.
constexpr const char* kWriterPragmas =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
    " PRAGMA cache_size = -16000; PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 8000;"
    " PRAGMA journal_size_limit = 64000000; PRAGMA secure_delete = ON";

// Returns the arena's id.
std::string make_current(Sql& sql, const std::filesystem::path& backups) {
  if (!backups.empty()) back_up_if_old(sql, backups);
  migrate(sql);
  return settle_fact(sql, "arena", random_hex(6));
}

}  // namespace

// A queue, and connections that each have a thread. One that is free takes all the jobs that are
// waiting, and runs them in one transaction.
class Database::Lane {
 public:
  struct Job {
    const std::function<void(Sql&)>& work;
    std::exception_ptr& failure;
    std::function<void()> done;
  };

  Lane(bool writes, int connections, const std::function<std::unique_ptr<Sql>()>& connect)
      : writes_(writes) {
    for (int i = 0; i < connections; ++i) {
      Sql& sql = *connections_.emplace_back(connect());
      threads_.emplace_back([this, &sql](const std::stop_token& stop) { serve(sql, stop); });
    }
  }

  void push(Job job) {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(std::move(job));
    arrived_.notify_one();
  }

 private:
  void serve(Sql& sql, const std::stop_token& stop) {
    while (true) {
      std::vector<Job> group;
      {
        std::unique_lock lock(mutex_);
        if (!arrived_.wait(lock, stop, [this] { return !waiting_.empty(); })) return;
        group.swap(waiting_);
      }
      commit(sql, group);
      for (const Job& job : group) job.done();
    }
  }

  void commit(Sql& sql, const std::vector<Job>& group) {
    try {
      sql.begin(writes_);
      for (const Job& job : group) attempt(sql, job);
      sql.query("COMMIT");
    } catch (...) {
      for (const Job& job : group) job.failure = std::current_exception();
      roll_back(sql);
    }
  }

  static void attempt(Sql& sql, const Job& job) {
    sql.query("SAVEPOINT job");
    try {
      job.work(sql);
    } catch (...) {
      if (!sql.in_transaction()) throw;
      job.failure = std::current_exception();
      sql.query("ROLLBACK TO job");
    }
    sql.query("RELEASE job");
  }

  static void roll_back(Sql& sql) {
    try {
      if (sql.in_transaction()) sql.query("ROLLBACK");
    } catch (const std::exception& error) {
      log_error(error.what());
    }
  }

  bool writes_;
  std::vector<std::unique_ptr<Sql>> connections_;
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::vector<Job> waiting_;
  std::vector<std::jthread> threads_;
};

Database::Database(const std::filesystem::path& sqlite_file, const std::filesystem::path& backups) {
  // A connection that can write would fold the log into the file, even of a newer format.
  if (std::filesystem::exists(sqlite_file) &&
      std::filesystem::exists(sqlite_file.string() + "-wal"))
    format_of(*read_sqlite(sqlite_file));
  writes_ = std::make_unique<Lane>(true, 1, [&] {
    std::unique_ptr<Sql> sql = open_sqlite(sqlite_file);
    arena_id_ = make_current(*sql, backups);
    sql->run_script(kWriterPragmas);
    return sql;
  });
  const auto open_reader = [&] {
    std::unique_ptr<Sql> sql = open_sqlite(sqlite_file);
    sql->run_script("PRAGMA query_only = ON");
    return sql;
  };
  reads_ = std::make_unique<Lane>(false, 1, open_reader);
  scans_ = std::make_unique<Lane>(false, kScanConnections, open_reader);
}

Database::Database(const PostgresOptions& options, int connections,
                   const std::filesystem::path& backups)
    : is_shared_(true) {
  const auto connect = [&] { return connect_postgres(options); };
  arena_id_ = make_current(*connect(), backups);
  writes_ = std::make_unique<Lane>(true, 1, connect);
  reads_ = std::make_unique<Lane>(false, connections - 1 - kScanConnections, connect);
  scans_ = std::make_unique<Lane>(false, kScanConnections, connect);
}

Database::~Database() = default;

net::Task<> Database::enqueue(Access access, std::function<void(Sql&)> work) {
  Lane& lane = access == Access::kRead ? *reads_ : access == Access::kScan ? *scans_ : *writes_;
  std::exception_ptr failure;
  co_await net::until_called(
      [&](std::function<void()> done) { lane.push({work, failure, std::move(done)}); });
  if (access == Access::kWrite) ++revision_;
  if (failure) std::rethrow_exception(failure);
}

}  // namespace corral::store
