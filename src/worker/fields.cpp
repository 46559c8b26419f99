#include "worker/fields.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "engine/engine.h"

namespace corral::worker {
namespace {

bool is_integer_within(const Json& value, std::int64_t min, std::int64_t max) {
  if (!value.is_number_integer()) return false;
  const auto number = value.get<std::int64_t>();
  const bool wrapped = value.is_number_unsigned() && number < 0;
  return !wrapped && number >= min && number <= max;
}

TokenIds encode_input(const std::string& text, const std::string& name, const Model& model,
                      tokenizer::Specials specials) {
  // Tokenizing megabytes takes seconds, and real text has about 4 bytes to a token.
  constexpr std::size_t kMaxBytesPerToken = 64;
  if (text.size() > kMaxBytesPerToken * model.summary.context_length) {
    throw invalid(concat(name, " is ", human_bytes(text.size()),
                         " of text, too long for the model's context of ",
                         model.summary.context_length, " tokens."));
  }
  return model.tokenizer.encode(text, specials);
}

}  // namespace

Fields::Fields(const Json& object, const std::string& what) : object_(object) {
  if (!object.is_object()) throw invalid(what + " must be a JSON object.");
}

const Json& Fields::get(const char* name) {
  static const Json kAbsent;
  known_.emplace_back(name);
  return object_.contains(name) ? object_[name] : kAbsent;
}

bool Fields::flag(const char* name, bool fallback) {
  const Json& value = get(name);
  if (value.is_null()) return fallback;
  if (!value.is_boolean()) throw invalid(concat(name, " must be true or false."));
  return value.get<bool>();
}

float Fields::number(const char* name, float fallback) {
  const Json& value = get(name);
  if (value.is_null()) return fallback;
  if (!value.is_number() || std::abs(value.get<double>()) > std::numeric_limits<float>::max()) {
    throw invalid(concat(name, " must be a finite number."));
  }
  return value.get<float>();
}

std::optional<std::int64_t> Fields::integer(const char* name, std::int64_t min, std::int64_t max) {
  const Json& value = get(name);
  if (value.is_null()) return std::nullopt;
  if (!is_integer_within(value, min, max)) {
    throw invalid(concat(name, " must be a whole number from ", min, " to ", max, "."));
  }
  return value.get<std::int64_t>();
}

void Fields::refuse_others() const {
  for (const auto& [name, value] : object_.get_ref<const Json::object_t&>()) {
    if (value.is_null() || std::ranges::count(known_, name) > 0) continue;
    throw invalid(concat("The field '", utf8_prefix(name, 64), "' is not known",
                         did_you_mean(name, known_), "."));
  }
}

TokenIds parse_token_ids(const Json& list, const std::string& name) {
  const auto is_id = [](const Json& id) {
    return is_integer_within(id, 0, std::numeric_limits<tokenizer::TokenId>::max());
  };
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_id)) {
    throw invalid(name + " must be a list of token ids, which are whole numbers from 0.");
  }
  return list.get<TokenIds>();
}

tokenizer::Specials specials_to_add(Fields& fields) {
  return fields.flag("add_special_tokens", true) ? tokenizer::Specials::kWith
                                                 : tokenizer::Specials::kWithout;
}

std::vector<TokenIds> parse_sequences(const Json& value, const std::string& name,
                                      const Model& model, tokenizer::Specials specials) {
  const auto parse_one = [&](const Json& one) {
    if (!one.is_string() && !one.is_array()) {
      throw invalid(name + " must be a text, a list of token ids, or a list of those.");
    }
    TokenIds ids = one.is_string()
                       ? encode_input(one.get_ref<const std::string&>(), name, model, specials)
                       : parse_token_ids(one, name);
    if (ids.empty()) throw invalid(name + " must not be empty.");
    return ids;
  };
  if (!value.is_array() || value.empty() || value.front().is_number()) return {parse_one(value)};

  if (value.size() > engine::Engine::kMaxCandidates) {
    throw invalid(concat(name, " holds ", value.size(), " items, and the limit is ",
                         engine::Engine::kMaxCandidates, "."));
  }
  std::vector<TokenIds> sequences;
  for (const Json& one : value) sequences.push_back(parse_one(one));
  return sequences;
}

}  // namespace corral::worker
