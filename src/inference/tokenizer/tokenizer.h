// Text to token ids and back, for the BPE tokenizers of Hugging Face's tokenizer.json.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/segment.h"

namespace corral::tokenizer {

using TokenId = std::int32_t;

// Whether encoding adds the tokenizer's special tokens around the text, or decoding shows them.
enum class Specials { kWithout, kWith };

// The tokens of the texts that one tokenizer has met in prompts. For one thread at a time.
struct EncodingCache {
  std::unordered_map<std::string, std::vector<TokenId>> passages;  // between two added tokens
  std::unordered_map<std::string, std::vector<TokenId>> words;
};

// Immutable: any thread may call it, and copies share the tables. Encoding throws an Error for text
// that is not UTF-8, or on which the tokenizer passes one of the limits in docs/limits.md.
class Tokenizer {
 public:
  // Reads tokenizer.json and, where they exist, tokenizer_config.json and special_tokens_map.json.
  // Blocks. Throws an Error that names what is malformed or not supported.
  explicit Tokenizer(const std::filesystem::path& folder);
  // The same, but shares the tables of a living one that came this way from files with the same
  // contents. Many fine-tunes of one model then cost one tokenizer.
  static Tokenizer shared(const std::filesystem::path& folder);

  // As Hugging Face encodes it: a special token that is spelt out in the text becomes that token.
  [[nodiscard]] std::vector<TokenId> encode(std::string_view text, Specials specials) const;

  // A prompt. It gets the tokens of the joined text, except that a control token (a special token,
  // or an added one in brackets, such as <think>) comes only from template text. With
  // specials, there is one beginning-of-text token at most, added if the tokenizer adds one and the
  // template has none. Nothing is added at the end.
  [[nodiscard]] std::vector<TokenId> encode(std::span<const Segment> segments,
                                            Specials specials = Specials::kWith,
                                            EncodingCache* cache = nullptr) const;

  // Always valid UTF-8: stray bytes become U+FFFD. An id with no token gives no text.
  [[nodiscard]] std::string decode(std::span<const TokenId> ids, Specials specials) const;

  // The id of the special or otherwise added token with exactly this text.
  [[nodiscard]] std::optional<TokenId> special_id(std::string_view text) const;
  [[nodiscard]] bool is_special(TokenId id) const;

  // Those that the tokenizer's files name. The model's config files may name more.
  [[nodiscard]] const std::vector<TokenId>& end_of_text_ids() const;

  // One more than the highest id.
  [[nodiscard]] std::size_t vocabulary_size() const;

 private:
  friend class TextStream;
  struct Tables;
  explicit Tokenizer(std::shared_ptr<const Tables> tables) : tables_(std::move(tables)) {}

  std::shared_ptr<const Tables> tables_;
};

// Decodes token by token, showing special tokens. For one thread at a time.
class TextStream {
 public:
  // A text's first token loses the space that a SentencePiece-style encoder puts before it. The
  // first token of a continuation keeps its space.
  enum class Position { kStart, kContinuation };

  TextStream(Tokenizer tokenizer, Position position);

  // The whole characters that this token completes; possibly none.
  std::string push(TokenId id);
  // U+FFFD for a character that was left unfinished, else nothing.
  std::string flush();

 private:
  Tokenizer tokenizer_;
  bool at_start_;
  std::string pending_;
};

}  // namespace corral::tokenizer
