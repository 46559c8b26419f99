// Thumbs and what came with them. A submission's row keeps their counts.
#pragma once

#include <string>
#include <vector>

#include "domain/feedback.h"

namespace corral::store {

class Sql;

// Takes the place of any with the same id, in the counts too.
void save_feedback(Sql& sql, const Feedback& feedback);

struct FeedbackQuery {
  std::string submission_id;
  bool only_public = true;
  std::int64_t before_sequence = 0;  // 0: from the newest
  std::int64_t limit = 0;
  std::int64_t max_bytes = 0;  // of text, though a page may always have one entry
};

struct FeedbackPage {
  std::vector<Feedback> entries;
  bool has_more = false;
};

// Newest first. One whose texts have been erased is left out, though it still counts.
FeedbackPage read_feedback(Sql& sql, const FeedbackQuery& query);

}  // namespace corral::store
