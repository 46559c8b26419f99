// Typed reads of a stranger's JSON object, which throw a kInvalid Error at the first fault. A
// member that is null counts as absent.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"

namespace corral {

class JsonReader {
 public:
  // Whether a message says "n_head in config.json", or only "top_k".
  enum class Names { kQualified, kBare };

  // `object` must outlive this. `what` names it in messages.
  JsonReader(const Json& object, std::string what, Names names = Names::kQualified);

  // Null if it is absent.
  const Json& operator[](const std::string& name) const;
  [[nodiscard]] bool has(const std::string& name) const { return !(*this)[name].is_null(); }
  [[nodiscard]] bool is_set_to_null(const std::string& name) const;
  // An absent object is an empty one.
  [[nodiscard]] JsonReader child(const std::string& name) const;

  [[nodiscard]] bool flag(const std::string& name, bool fallback) const;
  [[nodiscard]] std::string text(const std::string& name, const std::string& fallback) const;
  [[nodiscard]] float number(const std::string& name, float fallback) const;
  [[nodiscard]] std::optional<std::int64_t> integer(const std::string& name, std::int64_t min,
                                                    std::int64_t max) const;
  // With no fallback, these two demand the member.
  [[nodiscard]] int count(const std::string& name, int max, std::optional<int> fallback = {}) const;
  [[nodiscard]] double positive(const std::string& name, std::optional<double> fallback = {}) const;

  // Throws "<name> must be <rule>." unless it holds.
  void require(bool holds, const std::string& name, const std::string& rule) const;

  // Refuses a member that was neither read nor `ignored`: a misspelt parameter must not pass as its
  // default.
  void refuse_others(std::vector<std::string> ignored = {}) const;

 private:
  const Json& object_;
  std::string what_;
  Names names_;
  mutable std::vector<std::string> asked_;
};

bool is_integer_within(const Json& value, std::int64_t min, std::int64_t max);

}  // namespace corral
