// A file of records that a person saved: a table with a header and any delimiter, a JSON array of
// objects, or JSON Lines. Only one record is in memory at a time.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "base/files.h"
#include "base/json.h"

namespace corral::formats {

using Cells = std::span<const std::string_view>;

struct RecordReader {
  // For messages: "vote", "votes", and the columns that a header must have.
  std::string one, many, needed_columns;
  // Says whether these are the columns' names. It is asked of titles too, and under wrong
  // delimiters; the last that it accepts is the header.
  std::function<bool(Cells)> take_header;
  std::function<void(Cells)> take_row;  // without the empty cells at its end
  std::function<void(const Json&)> take_object;
};

// An Error that the reader throws is given the file's name and the line.
void read_records(const fs::path& path, const RecordReader& reader);

// "Model A" and "model-a" are model_a.
std::string as_identifier(std::string_view text);

// Text pasted from a web page has no-break spaces, which look like any other.
std::string with_plain_spaces(std::string_view text);

}  // namespace corral::formats
