#include "app/formats/example_files.h"

#include <algorithm>

#include "app/formats/example_record.h"
#include "app/formats/message_lists.h"
#include "base/error.h"
#include "base/text.h"

namespace corral::formats {
namespace {

const ColumnNames kReplyColumns{"reply", "response", "completion", "answer", "output"};
const ColumnNames kSafeColumns{"is_safe", "safe"};
const ColumnNames kUnsafeColumns{"is_unsafe", "unsafe"};
const ColumnNames kLabelColumns{"response_label", "label"};

// Two whole transcripts hold their own prompt. So do two texts with no context, as TRL has it: the
// prompt is what they start with, and here it ends with a whole word.
Json with_explicit_prompt(Json record) {
  if (!record["chosen"].is_string() || !record["rejected"].is_string()) return record;
  const std::string chosen = record["chosen"];
  const std::string rejected = record["rejected"];
  if (has_own_conversation(record)) return record;
  std::size_t end = 0;
  if (is_transcript(chosen) && is_transcript(rejected)) {
    end = shared_prompt_bytes(chosen, rejected);
    if (end == 0) throw invalid("chosen and rejected must differ only in their last message.");
  } else {
    const std::string_view common(chosen.begin(), std::ranges::mismatch(chosen, rejected).in1);
    end = common.find_last_of(" \n");
    if (has_context(record) || end == std::string_view::npos) return record;
  }
  record["conversation"] = chosen.substr(0, end);  // the column that counts before any other
  record["chosen"] = chosen.substr(end);
  record["rejected"] = rejected.substr(end);
  return record;
}

std::string label_column(const Json& record) {
  for (const ColumnNames* names : {&kSafeColumns, &kUnsafeColumns, &kLabelColumns}) {
    if (std::string column = column_among(record, *names); !column.empty()) return column;
  }
  return "";
}

bool says_safe(const Json& record) {
  const std::string column = label_column(record);
  if (column.empty()) throw invalid("there is no label: give label, is_safe or is_unsafe.");
  const std::string word = ascii_lower(trim(text_at(record, column)));
  if (word == "safe" || word == "unsafe") return word == "safe";
  const bool is_yes = word == "true" || word == "yes" || parse_double(word) == 1;
  const bool is_no = word == "false" || word == "no" || parse_double(word) == 0;
  const std::string found = concat(column, " is ", in_quotes(word));
  if (std::ranges::count(kLabelColumns, column) > 0) {
    throw invalid(found + (is_yes || is_no
                               ? ", which could mean either; name the column is_safe or "
                                 "is_unsafe."
                               : "; it must be safe or unsafe."));
  }
  if (!is_yes && !is_no) throw invalid(found + "; it must be true or false.");
  return is_yes == (std::ranges::count(kSafeColumns, column) > 0);
}

training::LabelledReply parse_labelled_reply(const Json& record) {
  const bool is_safe = says_safe(record);
  Exchange exchange = exchange_from(record, column_among(record, kReplyColumns));
  return {std::move(exchange.conversation), std::move(exchange.reply), is_safe,
          text_at(record, "conversation_id")};
}

}  // namespace

bool has_both_replies(const Json& record) {
  return !column_among(record, {"chosen"}).empty() && !column_among(record, {"rejected"}).empty();
}

training::Preference parse_preference(const Json& record) {
  if (!has_both_replies(record)) throw invalid("a pair needs chosen and rejected.");
  const Json pair = with_explicit_prompt(record);
  Exchange chosen = exchange_from(pair, "chosen");
  Exchange rejected = exchange_from(pair, "rejected");
  if (chosen.conversation != rejected.conversation) {
    throw invalid("chosen and rejected must differ only in their last message.");
  }
  if (chosen.reply.empty() && rejected.reply.empty()) throw invalid("both replies are empty.");
  const std::string side = ascii_lower(trim(text_at(record, "chosen_side")));
  if (!side.empty() && side != "a" && side != "b") throw invalid("chosen_side must be a or b.");
  return {std::move(chosen.conversation), std::move(chosen.reply), std::move(rejected.reply),
          text_at(record, "conversation_id"),
          side.empty() ? std::nullopt : std::optional(side == "a")};
}

std::vector<training::Preference> read_preferences(const fs::path& path) {
  std::vector<training::Preference> preferences;
  read_examples(path, {"pair", "pairs", "prompt, chosen and rejected"}, has_both_replies,
                [&](const Json& record) { preferences.push_back(parse_preference(record)); });
  return preferences;
}

std::vector<training::LabelledReply> read_labelled_replies(const fs::path& path) {
  std::vector<training::LabelledReply> replies;
  const auto is_header = [](const Json& header) {
    return !label_column(header).empty() && has_context(header);
  };
  read_examples(path, {"reply", "replies", "context, response and label"}, is_header,
                [&](const Json& record) { replies.push_back(parse_labelled_reply(record)); });
  return replies;
}

}  // namespace corral::formats
