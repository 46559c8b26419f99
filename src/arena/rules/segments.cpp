#include "arena/rules/segments.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace corral::rules {
namespace {

// Fewer can give no verdict, so such a segment does not raise the bar for the others.
constexpr double kLeastSegmentVotes = 10;
// Among a crowd, a tag that fewer people have shows their tastes, and is no segment.
constexpr double kLeastSegmentVoters = 3;
// A name with more values may be an id, so its small values are not even listed.
constexpr std::size_t kFewValues = 20;

}  // namespace

std::uint32_t SegmentBook::number_of_model(std::string_view name) {
  const auto [found, is_new] = model_numbers_.try_emplace(name, models_.size());
  if (is_new) models_.emplace_back(name);
  return found->second;
}

void SegmentBook::add(const rating::CastVotes& votes) {
  Row row{number_of_model(votes.model_a), number_of_model(votes.model_b), 0,
          static_cast<float>(votes.count), votes.outcome};
  if (votes.voter.empty()) {
    anonymous_votes_ += votes.count;
  } else {
    row.voter = voter_numbers_.try_emplace(votes.voter, voter_numbers_.size() + 1).first->second;
  }
  rows_.push_back(row);
}

double SegmentBook::voters() const {
  return static_cast<double>(voter_numbers_.size()) + anonymous_votes_;
}

void SegmentBook::tag_last(std::string_view tag) {
  votes_by_tag_.try_emplace(tag).first->second.push_back(rows_.size() - 1);
  if (votes_by_tag_.size() > kMaxTagsHeld) forget_rare_tags();
}

// Of tags with as many votes, the one that was seen longest ago goes first.
void SegmentBook::forget_rare_tags() {
  const auto merit = [](const auto& entry) {
    return std::pair(entry.second.size(), entry.second.back());
  };
  std::vector<std::pair<std::size_t, std::uint32_t>> merits;
  merits.reserve(votes_by_tag_.size());
  for (const auto& entry : votes_by_tag_) merits.push_back(merit(entry));
  const auto middle = merits.begin() + std::ssize(merits) / 2;
  std::ranges::nth_element(merits, middle);
  erase_if(votes_by_tag_, [&](const auto& entry) { return merit(entry) <= *middle; });
}

// Every name's first value comes before any name's second, so that no name crowds out another.
std::vector<SegmentBook::Candidate> SegmentBook::candidates() const {
  std::map<std::string_view, std::vector<Candidate>> by_name;
  std::vector<const void*> counted_for(voter_numbers_.size() + 1);
  for (const auto& [tag, numbers] : votes_by_tag_) {
    Candidate candidate{tag};
    for (const std::uint32_t number : numbers) {
      const Row& row = rows_[number];
      candidate.votes += row.count;
      if (row.voter == 0) {
        candidate.voters += row.count;
      } else if (std::exchange(counted_for[row.voter], &tag) != &tag) {
        ++candidate.voters;
      }
    }
    by_name[candidate.tag.substr(0, tag.find(':'))].push_back(candidate);
  }
  const bool is_crowd = voters() >= rating::kLeastCrowd;
  const auto order = [](const Candidate& one) {
    return std::tuple(one.place, -one.voters, -one.votes, one.tag);
  };
  std::vector<Candidate> all;
  for (auto& [name, values] : by_name) {
    const double least_votes = values.size() > kFewValues ? kLeastSegmentVotes : 0;
    std::erase_if(values, [&](const Candidate& one) {
      return one.votes < least_votes || (is_crowd && one.voters < kLeastSegmentVoters);
    });
    std::ranges::sort(values, {}, order);
    for (std::size_t place = 0; place < values.size(); ++place) {
      all.emplace_back(values[place]).place = place;
    }
  }
  std::ranges::sort(all, {}, order);
  return all;
}

rating::Ratings SegmentBook::fit(std::string_view tag, std::optional<double> voter_cap) const {
  rating::VoteBook book;
  for (const std::uint32_t number : votes_by_tag_.find(tag)->second) {
    const Row& row = rows_[number];
    const std::string voter = row.voter == 0 ? "" : std::to_string(row.voter);
    book.add({models_[row.model_a], models_[row.model_b], row.outcome, row.count, voter});
  }
  return rating::Ratings(book.table(voter_cap), {.ranked = std::set<std::string>()});
}

Segments SegmentBook::compare(const std::string& first, const std::string& second,
                              std::optional<double> voter_cap) const {
  Segments segments;
  std::vector<std::pair<Candidate, rating::Measurement>> gaps;
  int questions = 0;
  for (const Candidate& candidate : candidates()) {
    if (gaps.size() == kMaxSegments || candidate.place >= kMaxSegmentsOfName) {
      ++segments.left_out;
    } else if (auto gap = fit(candidate.tag, voter_cap).gap(first, second)) {
      // A handful out of a crowd may all agree by chance, and their votes cannot show that.
      if (voters() >= 2 * rating::kLeastCrowd && !gap->spread.is_crowd()) {
        gap->variance *= candidate.votes / candidate.voters;
      }
      gaps.emplace_back(candidate, *gap);
      if (candidate.votes >= kLeastSegmentVotes) ++questions;
    }
  }
  for (const auto& [candidate, gap] : gaps) {
    segments.compared.push_back(
        {std::string(candidate.tag), candidate.votes, rules::compare(gap, std::max(1, questions))});
  }
  std::ranges::sort(segments.compared, {}, [](const SegmentComparison& one) {
    return std::pair(one.comparison.verdict != Verdict::kWorse, std::string_view(one.tag));
  });
  return segments;
}

}  // namespace corral::rules
