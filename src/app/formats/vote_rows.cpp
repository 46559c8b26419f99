#include "app/formats/vote_rows.h"

#include <algorithm>
#include <boost/unordered/unordered_node_map.hpp>
#include <cmath>
#include <cstring>
#include <deque>

#include "app/formats/text_file.h"
#include "app/formats/time_cell.h"
#include "app/formats/vote_layout.h"
#include "arena/rating/vote_book.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

namespace corral::formats {
namespace {

constexpr std::string_view kNeededColumns = "winner, and model_a and model_b or left and right";

// The time to rank them grows with the square of this. More is a sign of the wrong column.
constexpr std::size_t kMaxModels = 20'000;

// Spreadsheets write 3 as 3.0, 3,00 or 3E+00. Three digits after a mark could be thousands.
std::optional<double> read_whole_number(std::string_view text) {
  std::string number(text);
  std::ranges::replace(number, ',', '.');
  const auto value = parse_double(number);
  const bool ambiguous = number.size() > 4 && number[number.size() - 4] == '.';
  if (!value || ambiguous || !std::isfinite(*value) || *value != std::floor(*value))
    return std::nullopt;
  return value;
}

double read_count(std::string_view text) {
  if (text.empty()) return 1;
  const auto count = read_whole_number(text);
  if (!count || *count < 0) {
    throw invalid(concat("the count ", in_quotes(text),
                         " must be a whole number, 0 or more, with no thousands separator."));
  }
  return *count;
}

int read_style_steps(std::string_view text) {
  constexpr int kMost = rating::Style::kMaxSteps;
  if (text.empty()) return 0;
  const auto steps = read_whole_number(text);
  if (!steps || std::abs(*steps) > kMost) {
    throw invalid(concat("the style ", in_quotes(text), " must be a whole number of steps from ",
                         -kMost, " to ", kMost, "."));
  }
  return static_cast<int>(*steps);
}

// What cannot be seen in a name would split a model in two without a trace.
std::string read_name(std::string_view text) {
  if (text.empty()) throw invalid("a model's name is missing; each row must be one vote.");
  if (text.find(kUndecodable) != std::string_view::npos) {
    throw invalid(concat("the name ", in_quotes(text), " is not UTF-8; save the file as UTF-8."));
  }
  if (std::ranges::any_of(text, [](unsigned char c) { return c < ' '; })) {
    throw invalid(concat("the name ", in_quotes(text), " holds a control character; remove it."));
  }
  return composed(with_plain_spaces(text));
}

bool read_is_blind(std::string_view text) {
  const std::string word = ascii_lower(text);
  if (word.empty() || word == "true" || parse_double(word) == 1) return true;
  if (word == "false" || parse_double(word) == 0) return false;
  throw invalid(concat("anony is ", in_quotes(text), "; it must be true or false."));
}

std::string cell_text(const Json& value) {
  if (value.is_null()) return "";
  return value.is_string() ? std::string(trim(value.get_ref<const std::string&>()))
                           : dump_json(value);
}

// Other programs have a list of labels under this name, which is not Corral's tags.
void read_tags(std::string_view cell, std::map<std::string, std::string>& tags) {
  if (!cell.starts_with('{')) return;
  const Json object = parse_json(cell, "the tags");
  for (const auto& [name, value] : object.items()) {
    if (!value.is_null()) tags[name] = composed(cell_text(value));
  }
}

// All but the time. FastChat names its voters afresh for each export, but its times are exact
// enough to do without them. In Open WebUI a person can change a thumb.
void identify(VoteRow& row, const VoteColumns& columns, Cells cells, const std::string& time) {
  const std::string_view id = cell_at(cells, columns.row_id);
  const std::string_view question = cell_at(cells, columns.question);
  row.battle_id = cell_at(cells, columns.battle_id);
  const bool is_thumb = columns.layout == VoteColumns::Layout::kThumbs && !id.empty();
  const bool is_fastchat = time.find('.') != time.npos &&
                           columns.names[*columns.time] == "tstamp" &&
                           columns.voter == columns.judge;
  row.is_distinct = is_thumb || !row.battle_id.empty() || (!row.voter.empty() && !question.empty());
  row.identity = row.model_a + '\n' + row.model_b + '\n';
  if (!is_thumb) row.identity += std::to_string(static_cast<int>(row.outcome));
  if (row.is_verdict) row.identity.append("\nverdict of ").append(cell_at(cells, columns.judge));
  if (is_fastchat) {
    row.identity += '\n' + time.substr(time.find('.'), std::strlen(".000"));
    return;
  }
  for (const std::string_view part : {std::string_view(row.voter), std::string_view(row.battle_id),
                                      id, question, cell_at(cells, columns.turn)}) {
    (row.identity += '\n') += part;
  }
}

class VoteRowReader {
 public:
  VoteRowReader(const VoteParts& parts, const std::function<void(const VoteRow&)>& take)
      : parts_(parts), take_(take) {}

  void add_row(const VoteColumns& columns, Cells cells) {
    // Any row may hold them, since a spreadsheet may have sorted the file.
    if (const auto options = cell_at(cells, columns.rating_options); !options.empty()) {
      if (!facts_.rating_options.empty() && facts_.rating_options != options) {
        throw invalid("these rating_options differ from an earlier row's; keep one.");
      }
      facts_.rating_options = options;
    }
    const std::string_view others = cell_at(cells, columns.model_b);
    if (columns.layout != VoteColumns::Layout::kThumbs) return add_vote(columns, cells, others);
    if (others.empty()) {
      ++left_out_["thumbs on a reply that no other model's was beside"];
      return;
    }
    for (const std::string& other : split(others, ';')) add_vote(columns, cells, trim(other));
  }

  void add_object(const Json& object) {
    const Json flattened = flattened_vote(object);
    if (flattened.is_object() && flattened.empty()) return;
    const Json& vote = flattened.is_null() ? object : flattened;
    std::vector<std::string> names;
    for (auto member = vote.begin(); member != vote.end(); ++member) names.push_back(member.key());
    if (!object_columns_ || names != object_names_) {
      object_columns_ =
          find_vote_columns(std::vector<std::string_view>(names.begin(), names.end()));
      object_names_ = std::move(names);
    }
    if (!object_columns_) {
      throw invalid(concat("a vote needs ", kNeededColumns,
                           "; JSON must be an array of votes, or one vote a line."));
    }
    const VoteColumns& columns = *object_columns_;
    std::vector<std::string> cells;
    for (const Json& value : vote) {
      const std::size_t index = cells.size();
      const bool may_be_nested =
          index == columns.time || index == columns.judge || index == columns.tags;
      const bool is_part = index == columns.model_a || index == columns.model_b ||
                           index == columns.count || index == columns.voter ||
                           index == columns.style_length || index == columns.style_markdown ||
                           index == columns.rating_options ||
                           std::ranges::count(columns.result, index) > 0;
      if (value.is_structured() && is_part && !may_be_nested) {
        throw invalid(object_names_[index] + " must be one value; write one object for each vote.");
      }
      cells.push_back(value.is_structured() && !may_be_nested ? "" : cell_text(value));
    }
    add_row(columns, std::vector<std::string_view>(cells.begin(), cells.end()));
  }

  VoteFileFacts finish(const std::string& file_name) && {
    if (!waiting_.empty()) {
      throw invalid(
          concat(file_name, ": the date ", in_quotes(waiting_.front().cell),
                 " is ambiguous, and no other row shows whether the day, the month or the "
                 "year comes first; write the dates as 2025-07-08."));
    }
    for (const auto& [what, count] : left_out_) {
      if (count > 0) facts_.notes.push_back(concat("Left out ", what, ": ", fixed(count, 0), "."));
    }
    return std::move(facts_);
  }

 private:
  // A vote whose date, or an earlier one's, is ambiguous so far.
  struct Waiting {
    VoteRow row;
    std::optional<TimeReadings> readings;
    std::string cell;
  };

  void add_vote(const VoteColumns& columns, Cells cells, std::string_view model_b) {
    row_.model_a = name_of(cell_at(cells, columns.model_a));
    row_.model_b = name_of(model_b);
    const auto outcome = read_outcome(columns, cells, row_.model_a, row_.model_b);
    row_.count = read_count(cell_at(cells, columns.count));
    const char* fault = nullptr;
    if (row_.model_a == row_.model_b) fault = "votes in which a model met itself";
    if (!outcome) fault = "rows with no result, such as a judge's errors";
    if (columns.is_blind && !read_is_blind(cell_at(cells, columns.is_blind))) {
      fault = "votes that were not anonymous, since the voter saw the models' names";
    }
    if (fault != nullptr) {
      left_out_[fault] += row_.count;
      return;
    }
    row_.outcome = outcome.value();
    row_.is_verdict = is_model_verdict(columns, cells);
    row_.voter = row_.is_verdict ? std::string_view() : cell_at(cells, columns.voter);
    row_.has = {columns.voter.has_value(), columns.style_length || columns.style_markdown,
                columns.time.has_value()};
    read_parts(columns, cells);
  }

  void read_parts(const VoteColumns& columns, Cells cells) {
    if (parts_.style) {
      row_.style = {read_style_steps(cell_at(cells, columns.style_length)),
                    read_style_steps(cell_at(cells, columns.style_markdown))};
    }
    row_.tags.clear();
    for (const std::string& name : parts_.tag_columns) {
      const std::string_view value = cell_at(cells, columns.find(as_identifier(name)));
      if (!value.empty()) row_.tags[name] = composed(value);
    }
    if (parts_.tags) read_tags(cell_at(cells, columns.tags), row_.tags);
    if (!parts_.time) return take_(row_);

    const std::string time(cell_at(cells, columns.time));
    if (parts_.identity) identify(row_, columns, cells, time);
    Waiting& added = waiting_.emplace_back(Waiting{row_, std::nullopt, time});
    if (!time.empty()) {
      added.readings = read_time_cell(time);
      order_.learn(*added.readings, time);
    }
    for (; !waiting_.empty(); waiting_.pop_front()) {
      Waiting& first = waiting_.front();
      if (first.readings) first.row.time_ms = order_.time_ms(*first.readings);
      if (first.readings && !first.row.time_ms) break;
      if (parts_.identity && first.row.time_ms) add_time_to_identity(first.row);
      take_(first.row);
    }
  }

  // Whole seconds, since a spreadsheet drops the rest. A day alone tells few votes apart.
  static void add_time_to_identity(VoteRow& row) {
    const std::int64_t time_s = row.time_ms.value() / 1000;
    row.identity += '\n' + std::to_string(time_s);
    row.is_distinct = row.is_distinct || !row.voter.empty() || time_s % (kDayMs / 1000) != 0;
  }

  const std::string& name_of(std::string_view cell) {
    if (const auto found = names_.find(cell); found != names_.end()) return found->second;
    if (names_.size() == kMaxModels) {
      throw invalid(
          concat("there are more than ", kMaxModels, " models; check the sides' columns."));
    }
    return names_.emplace(cell, read_name(cell)).first->second;
  }

  const VoteParts& parts_;
  const std::function<void(const VoteRow&)>& take_;
  VoteRow row_;  // kept for its strings' memory
  VoteFileFacts facts_;
  std::map<std::string, double> left_out_;  // by what they are
  DateOrder order_;
  std::deque<Waiting> waiting_;
  // Of the last JSON object, since the next seldom has other members.
  std::vector<std::string> object_names_;
  std::optional<VoteColumns> object_columns_;
  // By the cell's text.
  boost::unordered_node_map<std::string, std::string, rating::NameHash, std::equal_to<>> names_;
};

}  // namespace

VoteFileFacts read_vote_rows(const fs::path& path, const VoteParts& parts,
                             const std::function<void(const VoteRow&)>& take) {
  VoteRowReader reader(parts, take);
  std::optional<VoteColumns> columns;
  const auto take_header = [&](Cells names) {
    columns = find_vote_columns(names);
    return columns.has_value();
  };
  read_records(path, {"vote", "votes", std::string(kNeededColumns), take_header,
                      [&](Cells cells) { reader.add_row(*columns, cells); },
                      [&](const Json& vote) { reader.add_object(vote); }});
  return std::move(reader).finish(path.filename());
}

}  // namespace corral::formats
