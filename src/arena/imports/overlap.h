// Which of a file's votes have been imported before. Nothing here touches the database.
//
// A distinct vote is known by its fingerprint. Rows with no time or id may look alike and still be
// other votes, so they are compared only within a series: the imports of files that each begin with
// all the votes of an earlier one.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <optional>
#include <span>

#include "arena/imports/vote_history.h"
#include "store/imports.h"

namespace corral::arena {

// What to do with rows that look like earlier ones, where nothing says whether they are.
enum class Repeats { kSkip, kAdd };

class Overlap {
 public:
  // `id` is the new import's. `votes` must outlive this.
  Overlap(std::span<PastVote> votes, std::span<const store::Import> earlier, std::int64_t id,
          std::optional<Repeats> repeats);

  // Of all the file's votes, in any order.
  [[nodiscard]] std::int64_t digest() const { return digest_; }
  [[nodiscard]] std::int64_t series() const { return series_; }

  // To be told of each vote that has been imported.
  void note_stored(const store::Import& import, std::int64_t fingerprint, std::int64_t count);

  // Lowers each vote's count to what is new. Throws an Error if that takes a choice of `Repeats`.
  void subtract();

 private:
  struct Stored {
    std::int64_t anywhere = 0;
    std::int64_t in_series = 0;
  };

  std::span<PastVote> votes_;
  std::int64_t digest_ = 0;
  std::int64_t series_ = 0;
  bool is_settled_ = false;  // whether it is known which series the file belongs to
  boost::unordered_flat_map<std::int64_t, Stored> stored_;  // by the file's fingerprints
};

}  // namespace corral::arena

template <>
struct corral::Names<corral::arena::Repeats> {
  static constexpr std::array kAll{"skip", "add"};
};
