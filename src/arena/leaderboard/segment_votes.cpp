#include "arena/leaderboard/segment_votes.h"

#include <algorithm>

#include "arena/leaderboard/vote_log.h"
#include "store/tags.h"

namespace corral::arena {

rules::SegmentBook read_segment_votes(store::Sql& sql, const Standings& standings,
                                      const std::string& id, const std::string& other,
                                      const Tags& filter) {
  rules::SegmentBook book;
  const std::vector<std::string> filtered = tag_texts(filter);
  const std::function<void(std::string_view)> take_tag = [&](std::string_view tag) {
    if (std::ranges::find(filtered, tag) == filtered.end()) book.tag_last(tag);
  };
  const auto take = [&](const store::RatedVote& vote, std::string_view tags,
                        std::string_view character) {
    book.add(cast_votes_of(vote));
    store::for_each_tag_text(tags, character, take_tag);
  };
  const auto read_pair = [&](const std::string& one, const std::string& another) {
    store::for_each_tagged_vote(sql, one, another, filter, take);
    store::for_each_tagged_vote(sql, another, one, filter, take);
  };
  read_pair(id, other);
  for (const auto& [opponent, standing] : standings.by_id) {
    if (standings.head_to_head(opponent, id).votes() == 0) continue;
    if (standings.head_to_head(opponent, other).votes() == 0) continue;
    read_pair(id, opponent);
    read_pair(other, opponent);
  }
  return book;
}

}  // namespace corral::arena
