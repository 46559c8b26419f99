#include "arena/imports/overlap.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace corral::arena {
namespace {

// The series of a file whose repeats are skipped, whichever import has them.
constexpr std::int64_t kEverySeries = 0;

}  // namespace

Overlap::Overlap(std::span<PastVote> votes, std::span<const store::Import> earlier, std::int64_t id,
                 std::optional<Repeats> repeats)
    : votes_(votes),
      series_(repeats == Repeats::kSkip ? kEverySeries : id),
      is_settled_(repeats.has_value()) {
  boost::unordered_flat_map<std::int64_t, std::int64_t> series_by_digest;
  for (const store::Import& import : earlier) series_by_digest[import.digest] = import.series;
  std::uint64_t sum = 0;
  std::optional<std::int64_t> continued;
  for (const PastVote& vote : votes) {
    sum += static_cast<std::uint64_t>(vote.fingerprint) * static_cast<std::uint64_t>(vote.count);
    digest_ = static_cast<std::int64_t>(sum);
    if (const auto found = series_by_digest.find(digest_); found != series_by_digest.end()) {
      continued = found->second;
    }
    if (!earlier.empty()) stored_.try_emplace(vote.fingerprint);
  }
  // The very same file adds nothing, whatever is asked.
  if (continued && (!repeats || series_by_digest.contains(digest_))) {
    if (repeats != Repeats::kSkip) series_ = *continued;
    is_settled_ = true;
  }
}

void Overlap::note_stored(const store::Import& import, std::int64_t fingerprint,
                          std::int64_t count) {
  const auto found = stored_.find(fingerprint);
  if (found == stored_.end()) return;
  found->second.anywhere += count;
  if (series_ == kEverySeries || series_ == import.series) found->second.in_series += count;
}

void Overlap::subtract() {
  std::int64_t doubtful = 0;
  for (PastVote& vote : votes_) {
    const auto found = stored_.find(vote.fingerprint);
    if (vote.is_verdict || found == stored_.end()) continue;
    const bool is_doubtful = !vote.is_distinct && !is_settled_;
    std::int64_t& left =
        vote.is_distinct || is_doubtful ? found->second.anywhere : found->second.in_series;
    const std::int64_t known = std::min(vote.count, left);
    left -= known;
    vote.count -= known;
    if (is_doubtful) doubtful += known;
  }
  if (doubtful == 0) return;
  throw invalid(concat(doubtful,
                       " of these votes look like ones that were imported before, but have no "
                       "exact time or battle_id to tell by."
                       " Set repeats (`--repeats`) to skip if they are the same votes, or to add "
                       "if they are others."));
}

}  // namespace corral::arena
