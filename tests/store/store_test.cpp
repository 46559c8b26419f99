#include "store/battles.h"
#include "store/database.h"
#include "store/submissions.h"
#include "support/support.h"

namespace corral::store {
namespace {

class Store : public testing::Test {
 protected:
  template <typename T>
  static T finish(net::Task<T> task) {
    T result;
    net::run([&](net::Executor) { return net::into(std::move(task), result); });
    return result;
  }

  std::string add(const std::string& name) {
    return finish(database_->write([&](Sql& sql) {
      Submission submission;
      insert_submission(sql, submission, name);
      return submission.id;
    }));
  }

  TempDir dir_;
  std::optional<Database> database_{dir_.path() / "test.db"};
};

TEST_F(Store, VersionsAreCountedPerSlugAndAcrossReopening) {
  EXPECT_EQ(add("Lab/Model"), "lab-model_v1");
  EXPECT_EQ(add("lab/other"), "lab-other_v1");
  database_.emplace(dir_.path() / "test.db");
  EXPECT_EQ(add("lab_model"), "lab-model_v2");
}

TEST_F(Store, AWriteThatFailsIsUndoneWithoutItsNeighbours) {
  const std::string id = add("a");
  int failures = 0;
  const auto write = [&](int number) -> net::Task<> {
    try {
      co_await database_->write([&](Sql& sql) {
        append_log(sql, id, number % 2 == 0 ? "kept" : "undone");
        if (number % 2 == 1) throw invalid("no");
      });
    } catch (const Error&) {
      ++failures;
    }
  };
  net::run([&](net::Executor) {
    std::vector<net::Task<>> writes(200);
    for (int i = 0; i < 200; ++i) writes[i] = write(i);
    return net::all(std::move(writes));
  });
  const auto log = finish(database_->read([&](Sql& sql) { return read_log(sql, id); }));
  EXPECT_EQ(failures, 100);
  EXPECT_EQ(log.size(), 100U);
  for (const LogEntry& line : log) EXPECT_EQ(line.entry, "kept");
}

TEST_F(Store, TheRunningTalliesEqualTheLogOfVotes) {
  const std::string a = add("a");
  const std::string b = add("b");
  const auto standing = finish(database_->write([&](Sql& sql) {
    Winner last = Winner::kA;
    for (int i = 0; i < 30; ++i) {
      const Battle battle{std::to_string(i), "", "", i % 3 == 0 ? a : b, i % 3 == 0 ? b : a};
      insert_battle(sql, battle, {}, "", "");
      record_vote(sql, battle, static_cast<Winner>(i % 4));
      last = record_vote(sql, battle, Winner::kTie);
    }
    return last;
  }));
  EXPECT_EQ(standing, Winner::kB);
  const auto replayed = finish(
      database_->read([](Sql& sql) { return tallies_between(sql, 0, std::int64_t{1} << 62); }));
  for (const std::vector<Tally>& tallies : {finish(database_->read(all_tallies)), replayed}) {
    ASSERT_EQ(tallies.size(), 2U);
    const Tally& first = tallies[0];
    EXPECT_EQ(std::tuple(first.model_a, first.wins_a, first.wins_b, first.ties, first.both_bad),
              std::tuple(a, 3, 2, 2, 3));
  }
}

}  // namespace
}  // namespace corral::store
