// A file that a person saved, read as UTF-8 a chunk at a time.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/files.h"

namespace corral::formats {

// Stands for bytes that were not valid in the file's encoding.
inline constexpr std::string_view kUndecodable = "\uFFFD";

// The encoding is the one that a byte-order mark names, else UTF-8. Pipes work too.
class TextFile {
 public:
  explicit TextFile(const fs::path& path);
  ~TextFile();

  // Empty at the end; valid until the next call. A chunk holds 32,000 characters or more, unless
  // it is the last. Throws an Error if the file is not text.
  std::string_view next_chunk();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The whole file. Refuses more than kMaxSmallFileBytes.
std::string read_small_text(const fs::path& path);

// In Unicode's composed form, NFC, so that "é" is the same however it was typed.
std::string composed(std::string_view text);

}  // namespace corral::formats
