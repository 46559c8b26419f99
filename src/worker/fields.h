// Reading a request's JSON. Every refusal is a kInvalid Error that names the field.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "tokenizer/tokenizer.h"
#include "worker/model.h"

namespace corral::worker {

using TokenIds = std::vector<tokenizer::TokenId>;

// An object's members. A null member counts as absent.
class Fields {
 public:
  // `object` must outlive this. `what` names it if it is not an object.
  Fields(const Json& object, const std::string& what);

  // Null if it is absent.
  const Json& get(const char* name);
  bool flag(const char* name, bool fallback);
  float number(const char* name, float fallback);
  std::optional<std::int64_t> integer(const char* name, std::int64_t min, std::int64_t max);

  // Refuses a member that nobody asked for: a misspelt parameter must not pass as its default.
  void refuse_others() const;

 private:
  const Json& object_;
  std::vector<std::string> known_;
};

TokenIds parse_token_ids(const Json& list, const std::string& name);

// Reads `add_special_tokens`.
tokenizer::Specials specials_to_add(Fields& fields);

// A text, a list of token ids, or a list of those, as the engine's input. Tokenizing can take long.
std::vector<TokenIds> parse_sequences(const Json& value, const std::string& name,
                                      const Model& model, tokenizer::Specials specials);

}  // namespace corral::worker
