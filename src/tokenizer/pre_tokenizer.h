#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/json.h"

namespace corral::tokenizer {

// A stretch of text that no token reaches out of.
struct Word {
  std::string text;
  bool starts_input = false;
};

// Cuts normalized text into words, spelt as the vocabulary spells them: ByteLevel, Metaspace, Split
// and Digits.
class PreTokenizer {
 public:
  // Appends what one word becomes.
  using Step = std::function<void(Word, std::vector<Word>&)>;

  explicit PreTokenizer(const Json& stage);

  [[nodiscard]] std::vector<Word> split(Word text) const;

 private:
  void add_byte_level(const Json& step);
  void add_metaspace(const Json& step);

  std::vector<Step> steps_;
};

// Where a Metaspace step, as a pre-tokenizer or a decoder, puts a space before text.
enum class PrependScheme { kAlways, kFirst, kNever };
PrependScheme prepend_scheme(const Json& metaspace);

}  // namespace corral::tokenizer
