#include "store/database.h"

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/log.h"
#include "store/migrations.h"
#include "store/sqlite.h"

namespace corral::store {

// A connection and its thread. All the jobs that are waiting run in one transaction.
class Database::Lane {
 public:
  struct Job {
    const std::function<void(Sql&)>& work;
    std::exception_ptr& failure;
    std::function<void()> done;
  };

  Lane(const std::filesystem::path& file, Access access) : sql_(file), access_(access) {
    if (access == Access::kWrite) {
      migrate(sql_);
      sql_.run_script(
          "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON");
    } else {
      sql_.run_script("PRAGMA query_only = ON");
    }
    thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
  }

  void push(Job job) {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(std::move(job));
    arrived_.notify_one();
  }

 private:
  void serve(const std::stop_token& stop) {
    while (true) {
      std::vector<Job> group;
      {
        std::unique_lock lock(mutex_);
        if (!arrived_.wait(lock, stop, [this] { return !waiting_.empty(); })) return;
        group.swap(waiting_);
      }
      commit(group);
      for (const Job& job : group) job.done();
    }
  }

  void commit(const std::vector<Job>& group) {
    try {
      sql_.query(access_ == Access::kWrite ? "BEGIN IMMEDIATE" : "BEGIN");
      for (const Job& job : group) attempt(job);
      sql_.query("COMMIT");
    } catch (...) {
      for (const Job& job : group) job.failure = std::current_exception();
      roll_back();
    }
  }

  void attempt(const Job& job) {
    sql_.query("SAVEPOINT job");
    try {
      job.work(sql_);
    } catch (...) {
      if (!sql_.in_transaction()) throw;
      job.failure = std::current_exception();
      sql_.query("ROLLBACK TO job");
    }
    sql_.query("RELEASE job");
  }

  void roll_back() {
    try {
      if (sql_.in_transaction()) sql_.query("ROLLBACK");
    } catch (const std::exception& error) {
      log_error(error.what());
    }
  }

  Sql sql_;
  Access access_;
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::vector<Job> waiting_;
  std::jthread thread_;
};

Database::Database(const std::filesystem::path& file) {
  for (const Access access : {Access::kWrite, Access::kRead, Access::kScan}) {
    lanes_.push_back(std::make_unique<Lane>(file, access));
  }
}

Database::~Database() = default;

net::Task<> Database::enqueue(Access access, std::function<void(Sql&)> work) {
  Lane& lane = *lanes_.at(static_cast<std::size_t>(access));
  std::exception_ptr failure;
  co_await net::until_called(
      [&](std::function<void()> done) { lane.push({work, failure, std::move(done)}); });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace corral::store
