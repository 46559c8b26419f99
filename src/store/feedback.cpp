#include "store/feedback.h"

#include <algorithm>
#include <limits>

#include "store/sql.h"

namespace corral::store {
namespace {

void add_thumbs(Sql& sql, const std::string& submission_id, bool is_up, std::int64_t change) {
  sql.query(is_up ? "UPDATE submissions SET thumbs_up = thumbs_up + ? WHERE id = ?"
                  : "UPDATE submissions SET thumbs_down = thumbs_down + ? WHERE id = ?",
            {change, submission_id});
}

}  // namespace

void save_feedback(Sql& sql, const Feedback& feedback) {
  sql.query("DELETE FROM feedback_texts WHERE feedback_id = ?", {feedback.id});
  for (const Row& replaced :
       sql.query("DELETE FROM feedback WHERE id = ? RETURNING submission_id, is_thumbs_up",
                 {feedback.id})) {
    add_thumbs(sql, replaced.text(0), replaced.integer(1) != 0, -1);
  }
  sql.query(
      "INSERT INTO feedback (id, submission_id, voter, is_thumbs_up, is_public, created_ms)"
      " VALUES (?, ?, ?, ?, ?, ?)",
      {feedback.id, feedback.submission_id, feedback.voter, std::int64_t{feedback.is_thumbs_up},
       std::int64_t{feedback.is_public}, feedback.created_ms});
  sql.query("INSERT INTO feedback_texts VALUES (?, ?, ?)",
            {feedback.id, feedback.comment, dump_json(feedback.messages)});
  add_thumbs(sql, feedback.submission_id, feedback.is_thumbs_up, 1);
}

FeedbackPage read_feedback(Sql& sql, const FeedbackQuery& query) {
  const std::int64_t before =
      query.before_sequence > 0 ? query.before_sequence : std::numeric_limits<std::int64_t>::max();
  const auto newest = [&](const std::string& columns, std::int64_t count) {
    return sql.query("SELECT " + columns +
                         " FROM feedback JOIN feedback_texts ON feedback_id = id"
                         " WHERE submission_id = ? AND sequence < ? AND is_public >= ?"
                         " ORDER BY sequence DESC LIMIT ?",
                     {query.submission_id, before, std::int64_t{query.only_public}, count});
  };
  // The sizes come first, so that no text is read that will not fit.
  const std::vector<Row> sizes =
      newest("octet_length(comment) + octet_length(messages)", query.limit + 1);
  std::int64_t count = 0;
  for (std::int64_t bytes = 0; count < std::min<std::int64_t>(std::ssize(sizes), query.limit);
       ++count) {
    bytes += sizes[count].integer(0);
    if (count > 0 && bytes > query.max_bytes) break;
  }
  FeedbackPage page{.has_more = count < std::ssize(sizes)};
  for (const Row& row : newest(
           "sequence, id, voter, is_thumbs_up, is_public, created_ms, comment, messages", count)) {
    page.entries.push_back(
        {row.integer(0), row.text(1), query.submission_id, row.text(2), row.integer(3) != 0,
         row.integer(4) != 0, row.integer(5), row.text(6),
         parse_json(row.text(7), "A stored conversation").get<std::vector<FeedbackMessage>>()});
  }
  return page;
}

}  // namespace corral::store
