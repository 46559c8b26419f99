// Typed reads of a JSON object that cannot be trusted. A field that is null counts as absent.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"

namespace corral {

// One sentence each.
using Problems = std::vector<std::string>;

// Throws one kInvalid Error that holds them all, if there are any.
void throw_if_any(const Problems& problems);

bool is_integer_within(const Json& value, std::int64_t min, std::int64_t max);
bool is_string_list(const Json& value);

// The object must outlive this. `name` is what messages call it.
class Fields {
 public:
  // Whether a message says "n_head in config.json", or only "top_k".
  enum class Names { kQualified, kBare };

  // Adds every fault to `problems`. `name` may be empty at the top level, and null counts as {}.
  Fields(const Json& object, const std::string& name, Problems& problems);
  // Throws a kInvalid Error at the first fault.
  Fields(const Json& object, const std::string& name, Names names = Names::kQualified);

  // The field's value, or null.
  const Json& take(const std::string& field);
  bool has(const std::string& field) { return !take(field).is_null(); }
  // A nested object, which throws at its first fault. An absent one is empty.
  Fields child(const std::string& field);

  // These leave `out` as it was when the field is absent or at fault.
  void read(const std::string& field, std::string& out, std::size_t max_bytes);
  void read(const std::string& field, bool& out);
  void read(const std::string& field, int& out, int min, int max);  // takes 4.0 for 4
  // `range` words the bounds for a person: "from 0 to 1".
  void read(const std::string& field, double& out, double min, double max, const char* range);

  // These return the value. The last two require the field if they are given no fallback.
  bool flag(const std::string& field, bool fallback);
  std::string text(const std::string& field, std::string fallback);
  float number(const std::string& field, double fallback);
  std::optional<std::int64_t> integer(const std::string& field, std::int64_t min, std::int64_t max);
  int count(const std::string& field, int max, std::optional<int> fallback = {});
  double positive(const std::string& field, std::optional<double> fallback = {});

  // The fault "<field> must be <rule>.", unless `holds`.
  void require(bool holds, const std::string& field, const std::string& rule);
  // The fault "<field> must be <rule>, not <its value>."
  void refuse(const std::string& field, const std::string& rule);
  // A fault for each field that was neither read nor `ignored`, so that a misspelt parameter does
  // not pass as its default. When throwing, a field that is null may have any name.
  void refuse_unknown(const std::vector<std::string>& ignored = {});

 private:
  void report(std::string_view field, const std::string& fault);

  const Json& object_;
  std::string prefix_;  // before and after a field's name in a message
  std::string suffix_;
  Problems* problems_ = nullptr;
  std::vector<std::string> known_;
};

}  // namespace corral
