#include "cli/vote_file.h"

#include <algorithm>
#include <string>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/csv.h"
#include "cli/text_file.h"

namespace corral::cli {
namespace {

constexpr std::string_view kNeededColumns = "winner, and model_a and model_b or left and right";

Error at_line(const std::string& file_name, std::size_t line, std::string_view clause) {
  return invalid(concat(file_name, ", line ", line, ": ", clause));
}

// Leaves the reader on the header, past any title above it.
std::optional<VoteColumns> seek_header(CsvReader& reader) {
  while (reader.next_row()) {
    if (auto columns = find_vote_columns(reader.cells())) return columns;
  }
  return std::nullopt;
}

// The one that splits some line near the top into the header's names. Quotes are dropped, since
// under a wrong delimiter they would not pair.
char find_delimiter(std::string_view start) {
  std::string unquoted(start);
  std::erase(unquoted, '"');
  for (const char delimiter : {',', ';', '\t', '|'}) {
    CsvReader reader(unquoted, [] { return std::string_view(); }, delimiter);
    try {
      if (seek_header(reader)) return delimiter;
    } catch (const Error&) {
      return delimiter;  // a header with a fault, which reading it again reports with its line
    }
  }
  return ',';
}

void read_table(std::string_view start, TextFile& file, const std::string& name, VoteTally& tally) {
  CsvReader reader(start, [&] { return file.next_chunk(); }, find_delimiter(start));
  std::optional<VoteColumns> columns;
  try {
    columns = seek_header(reader);
    const std::vector<std::string> header(reader.cells().begin(), reader.cells().end());
    while (reader.next_row()) {
      auto cells = reader.cells();
      if (std::ranges::equal(cells, header)) continue;  // files joined end to end
      while (!cells.empty() && cells.back().empty()) cells = cells.first(cells.size() - 1);
      if (cells.size() > header.size()) {
        throw invalid(concat("the row has ", cells.size(), " cells but the header has ",
                             header.size(), "; quote a cell that holds the delimiter."));
      }
      if (!cells.empty()) tally.add(*columns, cells);
    }
  } catch (const Error& error) {
    throw at_line(name, reader.line(), error.what());
  }
  if (!columns) {
    throw invalid(
        concat(name, " is neither JSON nor a table whose header has ", kNeededColumns, "."));
  }
}

void add_json_vote(std::string_view text, VoteTally& tally) {
  const Json vote = parse_json(text, "the vote that starts here, on its own line 1,");
  std::vector<std::string_view> names;
  std::vector<const Json*> values;
  for (auto member = vote.begin(); member != vote.end(); ++member) {
    names.push_back(member.key());
    values.push_back(&member.value());
  }
  const auto columns = find_vote_columns(names);
  if (!columns) {
    throw invalid(concat("a vote needs ", kNeededColumns,
                         "; JSON must be an array of votes, or one vote a line."));
  }
  std::vector<std::string> cells(names.size());
  for (const auto index :
       {std::optional(columns->model_a), std::optional(columns->model_b),
        std::optional(columns->winner), columns->count, columns->voter, columns->timestamp,
        columns->style_length, columns->style_markdown, columns->rating_options}) {
    if (!index || values[*index]->is_null()) continue;
    const Json& value = *values[*index];
    if (value.is_structured()) {
      if (index == columns->timestamp) continue;  // as a database may write it, and seldom needed
      throw invalid(concat(names[*index], " must be one value; write one object for each vote."));
    }
    cells[*index] =
        value.is_string() ? trim(value.get_ref<const std::string&>()) : dump_json(value);
  }
  tally.add(*columns, std::vector<std::string_view>(cells.begin(), cells.end()));
}

// Cuts a stream into its outermost objects, so that an array is never in memory whole and JSON
// Lines needs no reader of its own.
class ObjectSplitter {
 public:
  // True if `c` completes an object.
  bool take(char c) {
    if (c == '\n') ++line_;
    if (depth_ == 0) {
      start_line_ = line_;
      object_.clear();
      if (c != '{') return take_between_objects(c);
    }
    object_ += c;
    if (object_.size() > CsvReader::kMaxRowBytes) {
      throw invalid(concat("a vote is longer than ", human_bytes(CsvReader::kMaxRowBytes), "."));
    }
    if (in_string_) {
      in_string_ = escaped_ || c != '"';
      escaped_ = !escaped_ && c == '\\';
      return false;
    }
    in_string_ = c == '"';
    if (c == '{') ++depth_;
    return c == '}' && --depth_ == 0;
  }

  void finish() const {
    if (depth_ > 0 || in_array_) throw invalid("the JSON is never closed; is the file cut short?");
  }

  [[nodiscard]] const std::string& object() const { return object_; }
  [[nodiscard]] std::size_t line() const { return start_line_; }

 private:
  bool take_between_objects(char c) {
    if (c == (in_array_ ? ']' : '[')) {
      in_array_ = !in_array_;
    } else if (std::string_view(", \t\r\n").find(c) == std::string_view::npos) {
      throw invalid(
          "this is not a JSON object; JSON must be an array of votes, or one vote a line.");
    }
    return false;
  }

  std::string object_;
  std::size_t line_ = 1;
  std::size_t start_line_ = 1;
  std::size_t depth_ = 0;
  bool in_array_ = false;
  bool in_string_ = false;
  bool escaped_ = false;
};

void read_objects(std::string_view start, TextFile& file, const std::string& name,
                  VoteTally& tally) {
  ObjectSplitter splitter;
  try {
    for (std::string_view chunk = start; !chunk.empty(); chunk = file.next_chunk()) {
      for (const char c : chunk) {
        if (splitter.take(c)) add_json_vote(splitter.object(), tally);
      }
    }
    splitter.finish();
  } catch (const Error& error) {
    throw at_line(name, splitter.line(), error.what());
  }
}

// A table's title may start with a bracket too, but not with one before a brace.
bool looks_like_json(std::string_view start) {
  const std::size_t first = start.find_first_not_of("[ \t\r\n");
  return first != std::string_view::npos && (start[first] == '{' || start[first] == ']');
}

}  // namespace

VoteFile read_vote_file(const fs::path& path, const VoteSelection& selection) {
  const std::string name = path.filename();
  TextFile file(path);
  const std::string_view start = file.next_chunk();
  if (start.empty()) throw invalid(name + " is empty.");
  VoteTally tally(selection);
  (looks_like_json(start) ? read_objects : read_table)(start, file, name, tally);
  return std::move(tally).finish();
}

}  // namespace corral::cli
