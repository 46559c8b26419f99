// Compares two models within each segment: the votes that share a tag. docs/segments.md gives the
// method.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "arena/rating/ratings.h"
#include "arena/rules/comparison.h"

namespace corral::rules {

inline constexpr std::size_t kMaxSegments = 100;
inline constexpr std::size_t kMaxSegmentsOfName = 50;

struct SegmentComparison {
  std::string tag;  // NAME:VALUE
  double votes = 0;
  Comparison comparison;  // all the segments' intervals hold together, at every look
};

struct Segments {
  std::vector<SegmentComparison> compared;  // those where the first is worse, then by tag
  std::size_t left_out = 0;                 // for want of room
};

// For one thread at a time.
class SegmentBook {
 public:
  // Past this many different tags, it forgets the half that have the fewest votes.
  static constexpr std::size_t kMaxTagsHeld = 20'000;

  void add(const rating::CastVotes& votes);
  // Gives the votes that were added last this tag, as NAME:VALUE.
  void tag_last(std::string_view tag);

  // Which segments are compared depends on who voted in them, and never on how.
  [[nodiscard]] Segments compare(const std::string& first, const std::string& second,
                                 std::optional<double> voter_cap) const;
  [[nodiscard]] std::size_t tags_held() const { return votes_by_tag_.size(); }

 private:
  template <typename Value>
  using ByName = boost::unordered_flat_map<std::string, Value, rating::NameHash, std::equal_to<>>;

  struct Row {
    std::uint32_t model_a = 0;
    std::uint32_t model_b = 0;
    std::uint32_t voter = 0;  // 0 if it is not known
    float count = 1;
    rating::Outcome outcome = rating::Outcome::kTie;
  };
  struct Candidate {
    std::string_view tag;
    double votes = 0;
    double voters = 0;
    std::size_t place = 0;  // among its name's values, most voters first
  };

  std::uint32_t number_of_model(std::string_view name);
  void forget_rare_tags();
  [[nodiscard]] double voters() const;
  [[nodiscard]] std::vector<Candidate> candidates() const;
  [[nodiscard]] rating::Ratings fit(std::string_view tag, std::optional<double> voter_cap) const;

  std::vector<std::string> models_;
  ByName<std::uint32_t> model_numbers_;
  ByName<std::uint32_t> voter_numbers_;
  double anonymous_votes_ = 0;
  std::deque<Row> rows_;
  ByName<std::vector<std::uint32_t>> votes_by_tag_;
};

}  // namespace corral::rules
