#include "inference/tokenizer/tokenizer.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "base/file_limits.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "inference/tokenizer/added_tokens.h"
#include "inference/tokenizer/bpe.h"
#include "inference/tokenizer/component.h"
#include "inference/tokenizer/decoder.h"
#include "inference/tokenizer/normalizer.h"
#include "inference/tokenizer/post_processor.h"
#include "inference/tokenizer/pre_tokenizer.h"
#include "inference/tokenizer/settings.h"
#include "inference/tokenizer/unicode.h"

namespace corral::tokenizer {
namespace {

// A vocabulary of 262,144 tokens with twice as many merges has under half of this.
constexpr std::size_t kMaxTokenizerValues = 4'000'000;
constexpr std::size_t kMaxAddedTokens = 100'000;

using AddedTokens = std::map<std::string, AddedToken, std::less<>>;

// As in transformers, the settings can add tokens, and a token that has a role is special.
AddedTokens collect_added_tokens(const Json& file, const Settings& settings, const Bpe& bpe) {
  if (std::max(member(file, "added_tokens").size(), settings.added_tokens.size()) >
      kMaxAddedTokens) {
    throw unsupported(concat("over ", kMaxAddedTokens, " added tokens"));
  }
  AddedTokens tokens;
  for (const Json& entry : member(file, "added_tokens")) {
    const AddedToken token = parse_added_token(entry, parse_token_id(entry.at("id")));
    tokens[token.content] = token;
  }
  for (const AddedToken& token : settings.added_tokens) tokens.try_emplace(token.content, token);
  for (const std::string& text : settings.special_tokens) {
    if (const auto id = bpe.find(text)) tokens.try_emplace(text, AddedToken{*id, text});
    if (const auto found = tokens.find(text); found != tokens.end()) found->second.special = true;
  }
  tokens.erase("");
  return tokens;
}

MarkedText template_text(std::string_view text) {
  MarkedText marked;
  marked.append(text, true);
  return marked;
}

}  // namespace

struct Tokenizer::Tables {
  Bpe bpe;
  Normalizer normalizer;
  PreTokenizer pre_tokenizer;
  Frame frame;
  Decoder decoder;
  AddedTokens added;

  AddedTokenFinder in_raw_text;
  AddedTokenFinder in_normalized_text;
  TokenSet special_ids;
  TokenSet control_ids;
  std::vector<std::string> token_bytes;  // by id
  std::vector<TokenId> end_of_text_ids;
  std::optional<TokenId> beginning_id;  // which a prompt holds once at most

  Tables(const Json& file, const Settings& settings, Allowance allowance)
      : bpe(file.at("model"), allowance),
        normalizer(member(file, "normalizer")),
        pre_tokenizer(member(file, "pre_tokenizer")),
        frame(parse_post_processor(member(file, "post_processor"))),
        decoder(member(file, "decoder")),
        added(collect_added_tokens(file, settings, bpe)) {
    for (const auto& [token, id] : bpe.vocabulary()) set_spelling(id, token);
    for (const auto& [content, token] : added) index(token, allowance);
    assign_roles(settings);
  }

  void set_spelling(TokenId id, const std::string& token) {
    token_bytes.resize(std::max<std::size_t>(token_bytes.size(), id + 1));
    token_bytes[id] = decoder.bytes_of(token);
  }

  void index(const AddedToken& token, Allowance& allowance) {
    allowance.check_time();
    Allowance for_token = Allowance::for_text(token.content.size());
    const std::string spelling =
        token.normalized ? normalizer.apply(template_text(token.content), for_token).text()
                         : token.content;
    (token.normalized ? in_normalized_text : in_raw_text).add(token, spelling);
    set_spelling(token.id, spelling);
    if (token.special) special_ids.insert(token.id);
    if (token.is_control()) control_ids.insert(token.id);
  }

  [[nodiscard]] std::optional<TokenId> added_id(std::string_view text) const {
    const auto found = added.find(text);
    return found == added.end() ? std::nullopt : std::optional(found->second.id);
  }

  void assign_roles(const Settings& settings) {
    const auto ends_text = [&](TokenId id) { return std::ranges::count(end_of_text_ids, id) > 0; };
    for (const std::string& text : settings.end_of_text) {
      if (const auto id = added_id(text); id && !ends_text(*id)) end_of_text_ids.push_back(*id);
    }
    beginning_id = frame.before.empty() ? added_id(settings.beginning_of_text.value_or(""))
                                        : frame.before.front();
    // GPT-2 gives the role to its end-of-text token and SmolLM2 to ChatML's turn marker, and a
    // prompt needs each of those more than once.
    if (beginning_id && (ends_text(*beginning_id) || beginning_id == added_id("<|im_start|>"))) {
      beginning_id.reset();
    }
  }

  // The cache must always be used with the same `avoided`.
  [[nodiscard]] std::vector<TokenId> encode(const MarkedText& input, const TokenSet& avoided,
                                            EncodingCache& cache) const {
    if (!is_utf8(input.text())) throw invalid("The text is not valid UTF-8.");
    Allowance allowance = Allowance::for_text(input.text().size());
    std::vector<TokenId> ids;
    for (const auto& raw : in_raw_text.split(input, allowance)) {
      if (raw.id) {
        ids.push_back(*raw.id);
        continue;
      }
      MarkedText passage;
      passage.append(input, raw.begin, raw.end);
      const bool is_first = raw.begin == 0;
      std::string key = passage.key() + (is_first ? '^' : '-');
      auto known = cache.passages.find(key);
      if (known == cache.passages.end()) {
        auto found = encode_passage(std::move(passage), is_first, avoided, allowance, cache);
        known = cache.passages.emplace(std::move(key), std::move(found)).first;
      } else {
        allowance.take(known->second.size());
      }
      ids.insert(ids.end(), known->second.begin(), known->second.end());
    }
    return ids;
  }

  std::vector<TokenId> encode_passage(MarkedText passage, bool is_first, const TokenSet& avoided,
                                      Allowance& allowance, EncodingCache& cache) const {
    std::vector<TokenId> ids;
    const auto add_word = [&](const Word& word) {
      allowance.take(word.text.size());
      auto known = cache.words.find(word.text);
      if (known == cache.words.end()) {
        std::vector<TokenId> found;
        bpe.encode(word.text, avoided, allowance, found);
        known = cache.words.emplace(word.text, std::move(found)).first;
      }
      ids.insert(ids.end(), known->second.begin(), known->second.end());
    };
    passage = normalizer.apply(std::move(passage), allowance);
    for (const auto& [begin, end, id] : in_normalized_text.split(passage, allowance)) {
      if (id) {
        allowance.take(end - begin);
        ids.push_back(*id);
      } else {
        pre_tokenizer.split({passage.text().substr(begin, end - begin), is_first && begin == 0},
                            allowance, add_word);
      }
    }
    return ids;
  }
};

Tokenizer::Tokenizer(const fs::path& folder) {
  constexpr std::string_view kName = "tokenizer.json";
  if (!fs::is_regular_file(folder / kName)) {
    throw invalid(
        "The model has no tokenizer.json; saving its tokenizer with transformers makes one.");
  }
  try {
    tables_ = std::make_shared<const Tables>(
        parse_json(read_file(folder / kName, kMaxTokenizerBytes), kName, kMaxTokenizerValues),
        read_settings(folder), Allowance::for_loading());
  } catch (const Json::exception& error) {
    throw malformed(kName, error);
  }
}

Tokenizer Tokenizer::shared(const fs::path& folder) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<const Tables>> living;
  std::string contents;
  for (const char* name : {"tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"})
    contents += fs::is_regular_file(folder / name) ? sha256_file(folder / name) : "-";
  std::unique_lock lock(mutex);
  if (std::shared_ptr<const Tables> tables = living[contents].lock())
    return Tokenizer(std::move(tables));
  lock.unlock();
  Tokenizer loaded(folder);
  lock.lock();
  std::erase_if(living, [](const auto& entry) { return entry.second.expired(); });
  living[contents] = loaded.tables_;
  return loaded;
}

std::vector<TokenId> Tokenizer::encode(std::string_view text, Specials specials) const {
  EncodingCache cache;
  std::vector<TokenId> ids = tables_->encode(template_text(text), {}, cache);
  if (specials == Specials::kWith) {
    const Frame& frame = tables_->frame;
    ids.insert(ids.begin(), frame.before.begin(), frame.before.end());
    ids.insert(ids.end(), frame.after.begin(), frame.after.end());
  }
  return ids;
}

std::vector<TokenId> Tokenizer::encode(std::span<const Segment> segments, Specials specials,
                                       EncodingCache* cache) const {
  EncodingCache own;
  MarkedText text;
  for (const Segment& segment : segments) text.append(segment.text, segment.from_template);
  // A control token can be in the vocabulary too, where merges could build it from a user's text.
  std::vector<TokenId> ids =
      tables_->encode(text, tables_->control_ids, cache != nullptr ? *cache : own);
  if (specials == Specials::kWithout) return ids;

  const std::optional<TokenId> beginning = tables_->beginning_id;
  const std::vector<TokenId>& before = tables_->frame.before;
  if (const auto first = std::ranges::find(ids, beginning); first != ids.end()) {
    ids.erase(std::remove(first + 1, ids.end(), *beginning), ids.end());
  } else if (!before.empty() && (ids.empty() || ids.front() != before.front())) {
    ids.insert(ids.begin(), before.begin(), before.end());
  }
  return ids;
}

std::string Tokenizer::decode(std::span<const TokenId> ids, Specials specials) const {
  TextStream stream(*this, TextStream::Position::kStart);
  std::string text;
  for (const TokenId id : ids) {
    if (specials == Specials::kWith || !is_special(id)) text += stream.push(id);
  }
  return text + stream.flush();
}

std::optional<TokenId> Tokenizer::special_id(std::string_view text) const {
  return tables_->added_id(text);
}

bool Tokenizer::is_special(TokenId id) const { return tables_->special_ids.contains(id); }

const std::vector<TokenId>& Tokenizer::end_of_text_ids() const { return tables_->end_of_text_ids; }

std::size_t Tokenizer::vocabulary_size() const { return tables_->token_bytes.size(); }

TextStream::TextStream(Tokenizer tokenizer, Position position)
    : tokenizer_(std::move(tokenizer)), at_start_(position == Position::kStart) {}

std::string TextStream::push(TokenId id) {
  const Tokenizer::Tables& tables = *tokenizer_.tables_;
  if (id < 0 || static_cast<std::size_t>(id) >= tables.token_bytes.size()) return "";
  pending_ += tables.token_bytes[id];
  if (std::exchange(at_start_, false)) tables.decoder.strip_start(pending_);
  return tables.decoder.take_text(pending_, false);
}

std::string TextStream::flush() { return tokenizer_.tables_->decoder.take_text(pending_, true); }

}  // namespace corral::tokenizer
