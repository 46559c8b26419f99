#include "arena/imports/overlap.h"

#include "support/support.h"

namespace corral::arena {
namespace {

// A file is a text in which each letter is a row, and a capital one is distinct.
class Imports : public testing::Test {
 protected:
  // Returns the rows that it adds.
  std::string add(const std::string& file, std::optional<Repeats> repeats = {}) {
    std::vector<PastVote> votes;
    for (const char row : file)
      votes.push_back(
          {.fingerprint = std::int64_t{1} << (row % 32 * 6 % 59), .is_distinct = row <= 'Z'});
    const std::int64_t id = std::ssize(imports_) + 1;
    Overlap overlap(votes, imports_, id, repeats);
    for (std::size_t i = 0; i < imports_.size(); ++i) {
      for (const PastVote& vote : stored_[i])
        overlap.note_stored(imports_[i], vote.fingerprint, vote.count);
    }
    overlap.subtract();
    std::string added;
    for (std::size_t i = 0; i < file.size(); ++i) added.append(votes[i].count, file[i]);
    imports_.push_back({.id = id, .digest = overlap.digest(), .series = overlap.series()});
    stored_.push_back(votes);
    return added;
  }

 private:
  std::vector<store::Import> imports_;
  std::vector<std::vector<PastVote>> stored_;
};

TEST_F(Imports, IdenticalRowsAreTwoVotesButAFileCountsOnceInAnyOrder) {
  EXPECT_EQ(add("aabCC"), "aabCC");
  EXPECT_EQ(add("aabCC"), "");
  EXPECT_EQ(add("CbaCa"), "");
  EXPECT_EQ(add("aabCC", Repeats::kAdd), "");
}

TEST_F(Imports, DistinctVotesAreKnownInAnyFile) {
  add("ABC");
  EXPECT_EQ(add("CDB"), "D");
  EXPECT_EQ(add("DDE"), "DE");
}

TEST_F(Imports, AFileThatHasGrownAddsOnlyItsNewRows) {
  add("aab");
  EXPECT_EQ(add("aabab"), "ab");
  EXPECT_EQ(add("aababa"), "a");
  EXPECT_EQ(add("aab"), "");
}

TEST_F(Imports, RowsThatOnlyLookAlikeNeedAChoiceWhichIsThenRemembered) {
  add("aab");
  EXPECT_EQ(add("cc"), "cc");
  EXPECT_TRUE(test::fails_with([&] { add("bba"); }, "2 of these votes look like"));
  EXPECT_EQ(add("bba", Repeats::kAdd), "bba");
  EXPECT_EQ(add("bba"), "");
  EXPECT_EQ(add("aabb"), "b");  // the first file has grown, whatever the other held
  EXPECT_EQ(add("cccd", Repeats::kSkip), "cd");
  EXPECT_EQ(add("cccd"), "");
}

}  // namespace
}  // namespace corral::arena
