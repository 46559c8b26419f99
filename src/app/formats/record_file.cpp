#include "app/formats/record_file.h"

#include <algorithm>

#include "app/formats/csv.h"
#include "app/formats/text_file.h"
#include "base/error.h"
#include "base/text.h"

namespace corral::formats {
namespace {

Error at_line(const std::string& file_name, std::size_t line, std::string_view clause) {
  return invalid(concat(file_name, ", line ", line, ": ", clause));
}

// Leaves the reader on the header, past any title above it.
bool seek_header(CsvReader& reader, const RecordReader& records) {
  while (reader.next_row()) {
    if (records.take_header(reader.cells())) return true;
  }
  return false;
}

// The one that splits some line near the top into the header's names. Quotes are dropped, since
// under a wrong delimiter they would not pair.
char find_delimiter(std::string_view start, const RecordReader& records) {
  std::string unquoted(start);
  std::erase(unquoted, '"');
  for (const char delimiter : {',', ';', '\t', '|'}) {
    CsvReader reader(unquoted, [] { return std::string_view(); }, delimiter);
    try {
      if (seek_header(reader, records)) return delimiter;
    } catch (const Error&) {
      return delimiter;  // a header with a fault, which reading it again reports with its line
    }
  }
  return ',';
}

void read_table(std::string_view start, TextFile& file, const std::string& name,
                const RecordReader& records) {
  CsvReader reader(start, [&] { return file.next_chunk(); }, find_delimiter(start, records));
  bool has_header = false;
  try {
    has_header = seek_header(reader, records);
    const std::vector<std::string> header(reader.cells().begin(), reader.cells().end());
    while (reader.next_row()) {
      auto cells = reader.cells();
      if (std::ranges::equal(cells, header)) continue;  // files joined end to end
      while (!cells.empty() && cells.back().empty()) cells = cells.first(cells.size() - 1);
      if (cells.size() > header.size()) {
        throw invalid(concat("the row has ", cells.size(), " cells but the header has ",
                             header.size(), "; quote a cell that holds the delimiter."));
      }
      if (!cells.empty()) records.take_row(cells);
    }
  } catch (const Error& error) {
    throw at_line(name, reader.line(), error.what());
  }
  if (!has_header) {
    throw invalid(concat(name, " is neither JSON nor a table whose header has ",
                         records.needed_columns, "."));
  }
}

// Cuts a stream into its outermost objects, so that an array is never in memory whole and JSON
// Lines needs no reader of its own.
class ObjectSplitter {
 public:
  explicit ObjectSplitter(const RecordReader& records) : records_(records) {}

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
      throw invalid(concat("a ", records_.one, " is longer than ",
                           human_bytes(CsvReader::kMaxRowBytes), "."));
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
      throw invalid(concat("this is not a JSON object; JSON must be an array of ", records_.many,
                           ", or one ", records_.one, " a line."));
    }
    return false;
  }

  const RecordReader& records_;
  std::string object_;
  std::size_t line_ = 1;
  std::size_t start_line_ = 1;
  std::size_t depth_ = 0;
  bool in_array_ = false;
  bool in_string_ = false;
  bool escaped_ = false;
};

void read_objects(std::string_view start, TextFile& file, const std::string& name,
                  const RecordReader& records) {
  const std::string what = "the " + records.one + " that starts here, on its own line 1,";
  ObjectSplitter splitter(records);
  try {
    for (std::string_view chunk = start; !chunk.empty(); chunk = file.next_chunk()) {
      for (const char c : chunk) {
        if (splitter.take(c)) records.take_object(parse_json(splitter.object(), what));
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

void read_records(const fs::path& path, const RecordReader& reader) {
  const std::string name = path.filename();
  TextFile file(path);
  const std::string_view start = file.next_chunk();
  if (start.empty()) throw invalid(name + " is empty.");
  (looks_like_json(start) ? read_objects : read_table)(start, file, name, reader);
}

std::string as_identifier(std::string_view text) {
  std::string name = ascii_lower(composed(with_plain_spaces(text)));
  std::ranges::replace_if(name, [](char c) { return c == ' ' || c == '-'; }, '_');
  return name;
}

std::string with_plain_spaces(std::string_view text) {
  return replaced(std::string(text), "\u00A0", " ");
}

}  // namespace corral::formats
